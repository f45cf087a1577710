import { type Address, formatAddress } from "../base/address.ts";
import { getInt16, INT32_MAX, MIB } from "../base/bytes.ts";
import type { Clock, Timer } from "../base/clock.ts";
import { assert, messageOf, systemCode, TlsError } from "../base/errors.ts";
import type { Network, Receiver, Socket } from "../base/network.ts";
import { Queue } from "../base/queue.ts";
import type { Api } from "../protocol/api.ts";
import { Errors } from "../protocol/errors.ts";
import { readResponse, writeRequest } from "../protocol/framing.ts";
import { ApiVersions } from "../protocol/messages/api-versions.ts";
import { Reader } from "../protocol/reader.ts";
import type { Read, Shape, Written } from "../protocol/schema.ts";
import { Writer } from "../protocol/writer.ts";
import { abortError, check, hasCode, TailraceError } from "./errors.ts";
import { ResponseFrames } from "./response-frames.ts";
import { type Ask, authenticate } from "./security/authenticate.ts";
import type { Login } from "./security/login.ts";
import type { Security } from "./security/security.ts";
import { SessionGate } from "./security/session.ts";
import { ThrottleGate } from "./throttle.ts";
import { abortable } from "./waiting.ts";

/** The first version that reports features. Kafka has it from 2.4. */
const HANDSHAKE_VERSION = 3;
const MAX_HANDSHAKE_BYTES = MIB;
const MAX_KEPT_WRITER_BYTES = 8 * MIB;
/** How a TLS alert begins. */
const TLS_ALERT = 0x1503;

export interface Wires {
  readonly network: Pick<Network, "connect">;
  readonly clock: Clock;
}

export interface ConnectionOptions {
  readonly clientId: string;
  /** For connecting, and again for the handshake. */
  readonly connectTimeoutMs: number;
  readonly security?: Security;
  /** Aborts the opening only. */
  readonly signal?: AbortSignal;
  /** Memory of at least that size for each response. Its `records` fields are windows on it. */
  readonly frameFor?: (sizeBytes: number) => Buffer;
  /** Lets the process exit while no call is under way. */
  readonly releasesProcess?: boolean;
  /** Told once, when a connection that had opened closes, for whatever reason. */
  readonly onClose?: (reason: TailraceError) => void;
}

export interface CallOptions {
  readonly timeoutMs: number;
  /** By default, the highest that both sides know. */
  readonly version?: number;
}

interface Call {
  /** A post gets no reply, and a step of the login never waits for a new session. */
  readonly kind: "call" | "post" | "login";
  readonly api: Api;
  readonly version: number;
  readonly correlationId: number;
  readonly resolve: (response: never) => void;
  readonly reject: (error: Error) => void;
  readonly timer: Timer;
}

/** A request is encoded and handed to its socket in one step, so all connections share this. */
let writer = new Writer();

/** An outgoing connection. Calls pipeline, and are answered in order. Every failure is a `TailraceError`. */
export class Connection {
  readonly address: Address;
  readonly #clock: Clock;
  readonly #options: ConnectionOptions;
  readonly #calls = new Queue<Call>();
  /** Requests that get no reply, and that the kernel has not taken yet. */
  readonly #unsent: Call[] = [];
  readonly #session: SessionGate<Call>;
  readonly #throttle: ThrottleGate<Call>;
  readonly #versions = new Map<number, { minVersion: number; maxVersion: number }>();
  readonly #features = new Map<string, number>();
  #socket: Socket | undefined;
  #nextCorrelationId = 0;
  #isOpen = false;
  #hasBeenServed = false;
  /** What was posted counts as sent once the kernel has it, so it must be left to arrive. */
  #hasPosted = false;
  #failure: TailraceError | undefined;

  static async open(wires: Wires, address: Address, options: ConnectionOptions): Promise<Connection> {
    const { signal, connectTimeoutMs, security } = options;
    if (signal?.aborted) throw abortError(signal);
    const connection = new Connection(wires.clock, address, options);
    const attempt = new AbortController();
    const giveUp = (): void => {
      attempt.abort();
      connection.close();
    };
    signal?.addEventListener("abort", giveUp);
    const timer = wires.clock.after(connectTimeoutMs, giveUp);
    try {
      const attach = (socket: Socket): Receiver => connection.#attach(socket);
      await wires.network.connect(address.host, address.port, attempt.signal, attach, security?.tls?.());
      timer.cancel();
      await connection.#greet();
      if (security?.login) await abortable(connection.#logIn(security.login, connectTimeoutMs), signal);
      if (connection.#failure) throw connection.#failure;
      connection.#isOpen = true;
      return connection;
    } catch (cause) {
      connection.close();
      if (signal?.aborted) throw abortError(signal);
      if (cause instanceof TlsError) throw tlsFailure(address, cause);
      if (cause instanceof TailraceError && (!cause.retriable || hasCode(cause, "TOKEN_UNAVAILABLE"))) throw cause;
      const why = attempt.signal.aborted ? `no answer in ${connectTimeoutMs} ms` : whyNotOpen(cause);
      throw new TailraceError("CONNECTION_FAILED", `Cannot connect to ${formatAddress(address)} (${why}).`, { cause });
    } finally {
      timer.cancel();
      signal?.removeEventListener("abort", giveUp);
    }
  }

  private constructor(clock: Clock, address: Address, options: ConnectionOptions) {
    this.#clock = clock;
    this.address = address;
    this.#options = options;
    this.#session = new SessionGate(clock, this.#send.bind(this), () => void this.#renew());
    this.#throttle = new ThrottleGate(clock, (call, bytes) => this.#session.pass(call, bytes));
  }

  get isClosed(): boolean {
    return this.#failure !== undefined;
  }

  get pendingCalls(): number {
    return this.#calls.length + this.#unsent.length + this.#session.heldCount + this.#throttle.heldCount;
  }

  /** The highest version that both sides know, up to `atMost`. */
  versionOf(api: Api, atMost = api.maxVersion): number | undefined {
    const theirs = this.#versions.get(api.key);
    if (theirs === undefined) return undefined;
    const version = Math.min(theirs.maxVersion, api.maxVersion, atMost);
    return version >= Math.max(theirs.minVersion, api.minVersion) ? version : undefined;
  }

  /** As `versionOf`, but throws BROKER_TOO_OLD where there is none in the range. */
  requireVersion(api: Api, atLeast = api.minVersion, atMost = api.maxVersion): number {
    const version = this.versionOf(api, atMost);
    if (version !== undefined && version >= atLeast) return version;
    const theirs = this.#versions.get(api.key);
    const has = theirs ? `has versions ${theirs.minVersion} to ${theirs.maxVersion}` : "has none";
    throw new TailraceError(
      theirs && theirs.minVersion > atMost ? "UNSUPPORTED_VERSION" : "BROKER_TOO_OLD",
      `This needs ${api.name} at a version from ${atLeast} to ${atMost}, and the broker at ${this.#name} ${has}.`,
    );
  }

  /** A finalized feature's level when the connection opened, such as that of `transaction.version`; 0 if it has none. */
  featureLevel(name: string): number {
    return this.#features.get(name) ?? 0;
  }

  /** The body is encoded before this returns. A timeout closes the connection, since replies come in order. */
  call<Q extends Shape, R extends Shape>(api: Api<Q, R>, body: Written<Q>, options: CallOptions): Promise<Read<R>> {
    return this.#request(api, body, options, "call");
  }

  /** Sends a request that gets no reply, and resolves when the kernel has taken it. */
  post<Q extends Shape>(api: Api<Q>, body: Written<Q>, options: CallOptions): Promise<void> {
    return this.#request(api, body, options, "post") as Promise<never>;
  }

  /** Calls under way fail with CONNECTION_LOST. */
  close(): void {
    this.#lose("was closed");
  }

  get #name(): string {
    return formatAddress(this.address);
  }

  async #greet(): Promise<void> {
    const response = await this.#request(
      ApiVersions,
      { clientSoftwareName: "tailrace", clientSoftwareVersion: "0" },
      { timeoutMs: this.#options.connectTimeoutMs, version: HANDSHAKE_VERSION },
      "login",
    );
    if (response.error === Errors.UNSUPPORTED_VERSION) {
      throw new TailraceError("BROKER_TOO_OLD", `The broker at ${this.#name} is older than Kafka 2.4.`);
    }
    check(response.error, `The broker at ${this.#name} did not list its versions`);
    for (const range of response.apiKeys) this.#versions.set(range.apiKey, range);
    for (const { name, maxVersionLevel } of response.finalizedFeatures) this.#features.set(name, maxVersionLevel);
  }

  async #logIn(login: Login, timeoutMs: number): Promise<void> {
    const conversation = await login.begin(this.#options.connectTimeoutMs);
    const ask: Ask = (api, body) => this.#request(api, body, { timeoutMs }, "login");
    this.#session.begin(await authenticate(ask, this.#name, login.mechanism, conversation));
  }

  /** It queues behind the calls under way, and is bounded by the timeouts of those that wait for it. */
  async #renew(): Promise<void> {
    try {
      await this.#logIn(this.#options.security!.login!, INT32_MAX);
    } catch {
      // Calls under way may have been served. The next connection finds out whether the failure lasts.
      this.#lose("could not authenticate again");
    }
  }

  #attach(socket: Socket): Receiver {
    this.#socket = socket;
    if (this.#failure) socket.close();
    const frames = new ResponseFrames({
      begin: (correlationId, sizeBytes) => this.#frameFor(correlationId, sizeBytes),
      end: (frame, sizeBytes) => this.#deliver(frame, sizeBytes),
    });
    return {
      space: () => frames.space(),
      received: (sizeBytes) => frames.received(sizeBytes),
      drained: () => {
        for (const { resolve, timer } of this.#unsent.splice(0)) resolve(timer.cancel() as never);
        this.#releaseIfIdle();
      },
      closed: () => {
        if (socket.failure && !this.#isOpen) return this.#fail(tlsFailure(this.address, socket.failure));
        const isSuspect =
          this.#isOpen && !this.#hasBeenServed && this.#calls.length > 0 && !this.#options.security?.login;
        const hint = isSuspect ? " at the first request, as happens where a listener needs SASL" : "";
        this.#lose(`was closed by the other side${hint}`);
      },
    };
  }

  #request<Q extends Shape, R extends Shape>(
    api: Api<Q, R>,
    body: Written<Q>,
    options: CallOptions,
    kind: Call["kind"],
  ): Promise<Read<R>> {
    return new Promise((resolve, reject) => {
      const version = options.version ?? this.requireVersion(api);
      const correlationId = this.#nextCorrelationId;
      const bytes = this.#encode(api, version, body);
      if (this.#options.releasesProcess && this.pendingCalls === 0) this.#socket!.holdProcess?.(true);
      const call = { kind, api, version, correlationId, resolve, reject, timer: this.#limit(api, options.timeoutMs) };
      if (kind === "login") this.#send(call, bytes);
      else this.#throttle.pass(call, bytes);
    });
  }

  /** The bytes are valid until the next request is encoded. */
  #encode<Q extends Shape>(api: Api<Q>, version: number, body: Written<Q>): Uint8Array {
    if (this.#failure) throw this.#failure;
    const correlationId = this.#nextCorrelationId;
    this.#nextCorrelationId = (correlationId + 1) & INT32_MAX;
    writer.reset();
    try {
      writeRequest(writer, api, { version, correlationId, clientId: this.#options.clientId }, body);
    } catch (cause) {
      throw new TailraceError("INVALID_ARGUMENT", `${api.name} cannot be sent: ${messageOf(cause)}`, { cause });
    }
    assert(writer.splices.length === 0, "a request holds no file slices");
    const bytes = writer.view(0, writer.length);
    if (writer.length > MAX_KEPT_WRITER_BYTES) writer = new Writer();
    return bytes;
  }

  #send(call: Call, bytes: Uint8Array): void {
    this.#socket!.write(bytes);
    if (call.kind !== "post") return this.#calls.push(call);
    this.#hasPosted = true;
    if (this.#socket!.congested) return void this.#unsent.push(call);
    call.resolve(call.timer.cancel() as never);
    this.#releaseIfIdle();
  }

  /** If our own loop was held up, the reply may be waiting in the kernel: that is read before the call is given up. */
  #limit(api: Api, timeoutMs: number): Timer {
    let isCancelled = false;
    const expire = (): void =>
      this.#clock.defer(() => {
        if (isCancelled) return;
        const leftMs = this.#throttle.leftMs(timeoutMs);
        if (leftMs > 0) return void (timer = this.#clock.after(leftMs, expire));
        const message = `The broker at ${this.#name} did not answer ${api.name} in ${timeoutMs} ms.`;
        this.#fail(new TailraceError("REQUEST_TIMED_OUT", message));
      });
    let timer = this.#clock.after(timeoutMs, expire);
    return {
      cancel() {
        isCancelled = true;
        timer.cancel();
      },
    };
  }

  #frameFor(correlationId: number, sizeBytes: number): Buffer | undefined {
    const isSane = sizeBytes >= 0 && (this.#isOpen || sizeBytes <= MAX_HANDSHAKE_BYTES);
    const call = this.#calls.peek();
    if (isSane && call?.correlationId === correlationId) {
      return (call.kind === "call" ? this.#options.frameFor?.(sizeBytes) : undefined) ?? Buffer.allocUnsafe(sizeBytes);
    }
    if (!this.#isOpen && (sizeBytes + 4) >>> 16 === TLS_ALERT) {
      this.#fail(tlsFailure(this.address, new Error("it speaks TLS, and this client was not told to")));
      return undefined;
    }
    const message = `What listens at ${this.#name} does not answer in Kafka's protocol.`;
    this.#fail(new TailraceError("MALFORMED_RESPONSE", message));
    return undefined;
  }

  #deliver(frame: Buffer, sizeBytes: number): void {
    const call = this.#calls.peek();
    if (call === undefined) return;
    // A broker that lacks the handshake's version refuses it in version 0.
    const isRefusal =
      call.kind === "login" && call.api === ApiVersions && getInt16(frame, 0) === Errors.UNSUPPORTED_VERSION;
    try {
      const response = readResponse(new Reader(frame, 0, sizeBytes), call.api, isRefusal ? 0 : call.version);
      this.#throttle.heed(response);
      call.resolve(response as never);
    } catch (cause) {
      const message = `The broker at ${this.#name} sent a malformed ${call.api.name} response: ${messageOf(cause)}.`;
      return this.#fail(new TailraceError("MALFORMED_RESPONSE", message, { cause }));
    }
    this.#calls.shift();
    this.#hasBeenServed = this.#isOpen;
    call.timer.cancel();
    this.#releaseIfIdle();
  }

  #releaseIfIdle(): void {
    if (this.#options.releasesProcess && this.pendingCalls === 0) this.#socket!.holdProcess?.(false);
  }

  #lose(how: string): void {
    if (!this.#failure) this.#fail(new TailraceError("CONNECTION_LOST", `The connection to ${this.#name} ${how}.`));
  }

  #fail(failure: TailraceError): void {
    if (this.#failure) return;
    this.#failure = failure;
    // A request that is given up must not arrive after its retry: a late marker or EndTxn would end the next transaction.
    if (this.#calls.length > 0 && !this.#hasPosted && this.#socket?.abort !== undefined) this.#socket.abort();
    else this.#socket?.close();
    const calls = [...this.#unsent.splice(0), ...this.#session.close(), ...this.#throttle.close()];
    while (this.#calls.length > 0) calls.push(this.#calls.shift()!);
    for (const { timer, reject } of calls) {
      timer.cancel();
      reject(failure);
    }
    if (this.#isOpen) this.#options.onClose?.(failure);
  }
}

function tlsFailure(address: Address, cause: Error): TailraceError {
  return new TailraceError("TLS_FAILED", `Cannot connect to ${formatAddress(address)}: ${cause.message}.`, { cause });
}

function whyNotOpen(cause: unknown): string {
  if (!(cause instanceof TailraceError)) return systemCode(cause) ?? messageOf(cause);
  return cause.code === "CONNECTION_LOST" ? "it closed the connection at the handshake" : "no answer to the handshake";
}
