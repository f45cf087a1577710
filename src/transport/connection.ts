import { getInt16, MIB } from "../base/bytes.ts";
import type { Clock } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import type { Receiver, Socket } from "../base/network.ts";
import { Phase, type Turn } from "../base/turn.ts";
import { readRequestHeader } from "../protocol/framing.ts";
import { MalformedError, Reader } from "../protocol/reader.ts";
import { Writer } from "../protocol/writer.ts";
import { ANONYMOUS, type Origin, type Route, type Routes } from "./exchange.ts";
import type { Gate, OpenGate } from "./gate.ts";
import { Inbox } from "./inbox.ts";
import { MAX_REQUEST_ELEMENTS, OWN_BUFFER_BYTES, OWN_SLAB_BYTES } from "./limits.ts";
import type { Meters } from "./meters.ts";
import { Mute } from "./mute.ts";
import { OpenExchange } from "./open-exchange.ts";
import { Outbox } from "./outbox.ts";
import type { SlabPool } from "./slab-pool.ts";
import type { Tab, Throttler } from "./throttler.ts";
import { Unanswered } from "./unanswered.ts";

/** An API key, a version and a correlation id. */
const SMALLEST_REQUEST_BYTES = 8;
/** How a TLS handshake begins. */
const TLS_HELLO = 0x1603;

/** Shared: it is filled and handed to the outbox within one call. */
let writer = new Writer();

/** What the connections of a broker share. */
export interface ConnectionHost {
  readonly logger: Logger;
  readonly turn: Turn;
  readonly clock: Clock;
  readonly meters: Meters;
  readonly pool: SlabPool;
  readonly maxRequestBytes: number;
  /** Undefined while the broker starts or stops, when requests wait. */
  readonly routes: Routes | undefined;
  readonly openGate: OpenGate | undefined;
  readonly throttler: Throttler | undefined;
  forget(connection: Connection): void;
}

/** Starts a client's requests in order, and sends their replies in the same order. */
export class Connection implements Receiver {
  readonly origin: Origin;
  /** Rises with every request begun and every time the client takes replies. */
  activity = 0;
  isClosed = false;
  readonly #host: ConnectionHost;
  readonly #socket: Socket;
  readonly #inbox: Inbox;
  readonly #outbox: Outbox;
  readonly #gate: Gate | undefined;
  readonly #unanswered: Unanswered;
  readonly sendSoon: () => void;
  /** Made when a quota first applies. */
  #mute: Mute | undefined;
  /** Set while a handler still needs its request's bytes. */
  #waitsForHandler = false;
  #hangingUp = false;
  #paused = false;
  /** Requests that start together share one look at the clock. */
  #startingAtMs = 0;

  /** With a `principal`, it comes from within the process, and is not asked to authenticate. */
  constructor(host: ConnectionHost, socket: Socket, listenerName: string, principal?: string) {
    this.#host = host;
    this.#socket = socket;
    const { localHost, remoteHost } = socket;
    this.origin = { listenerName, localHost, remoteHost, principal: principal ?? ANONYMOUS, isAuthenticated: true };
    this.#inbox = new Inbox(host.pool);
    this.#unanswered = new Unanswered(host.clock, host.meters);
    this.#outbox = new Outbox(socket);
    this.sendSoon = host.turn.once(Phase.SEND, () => this.#send());
    if (principal === undefined) this.#gate = host.openGate?.(this);
  }

  /** Whether the client is waiting for us, and so is not idle. */
  get isBeingServed(): boolean {
    return (!this.#unanswered.isEmpty || this.#isMuted) && !this.#socket.congested;
  }

  /** Whether it holds shared memory for a request that has not all arrived, or that waits for the client to read. */
  get holdsMemoryUnused(): boolean {
    const inbox = this.#inbox;
    return inbox.bytes.length > OWN_SLAB_BYTES && (this.#socket.congested || (!this.#paused && !inbox.hasFrame));
  }

  /** The memory in replies that wait for the client to read. */
  get unsentBytes(): number {
    return this.#outbox.heldBytes;
  }

  space(): Uint8Array {
    return this.#inbox.space();
  }

  received(sizeBytes: number): void {
    if (this.#hangingUp) return;
    if (this.activity === 0) this.#takeCertificate();
    this.#inbox.received(sizeBytes);
    this.proceed();
  }

  drained(): void {
    this.activity++;
    this.sendSoon();
  }

  /** Requests that have arrived whole are still served: a client that wants no replies may close at once. */
  closed(): void {
    this.isClosed = true;
    this.#host.forget(this);
    this.#mute?.lift();
    this.#gate?.closed();
    this.#host.pool.stopWaiting(this.proceed);
    this.#unanswered.first?.abandon();
    this.sendSoon();
  }

  close(): void {
    this.#hangingUp = true;
    this.#socket.close();
  }

  /** Takes no more requests, ends a long poll, and closes once the replies have gone. */
  finish(): void {
    this.#hangingUp = true;
    this.#unanswered.first?.abandon();
    this.sendSoon();
  }

  hangUp(reason: string): void {
    if (this.#hangingUp) return;
    this.#host.logger.info(`Closing the connection from ${this.origin.remoteHost}: ${reason}.`);
    this.finish();
  }

  countLogin(isSuccess: boolean): void {
    this.#host.meters.authenticated(this.origin.listenerName, isSuccess);
  }

  sendBareToken(token: Uint8Array): void {
    const size = Buffer.allocUnsafe(4);
    size.writeInt32BE(token.length);
    if (!this.isClosed) this.#socket.write(Buffer.concat([size, token]));
  }

  /** Starts the requests that may start, and reads on if there is room. */
  readonly proceed = (): void => {
    const inbox = this.#inbox;
    if (inbox.hasFrame) this.#startingAtMs = this.#host.clock.elapsedMs();
    while (!this.#hangingUp && !this.#awaitsVerdict && this.#hasValidSize() && inbox.hasFrame && this.#tryStart())
      inbox.consume();
    if (this.isClosed) {
      // The server has forgotten it, and will not call again when it begins to serve.
      if (this.#hangingUp || !inbox.hasFrame || this.#host.routes === undefined) inbox.clear();
    } else if (this.#hangingUp || this.#awaitsVerdict || inbox.hasFrame || this.#isHeldUp) {
      // Reading a little ahead lets us see the client close during a long poll.
      this.#setPaused(this.#hangingUp || inbox.bufferedBytes >= OWN_BUFFER_BYTES);
    } else {
      const hasRoom = inbox.reserve();
      if (!hasRoom) this.#host.pool.wait(this.proceed);
      this.#setPaused(!hasRoom);
    }
  };

  /** The next frame's limit depends on whether the SASL step under way succeeds. */
  get #awaitsVerdict(): boolean {
    return this.#waitsForHandler && !this.origin.isAuthenticated;
  }

  /** The TLS handshake is over by the first bytes. On a SASL listener the certificate names nobody. */
  #takeCertificate(): void {
    const { peerPrincipal } = this.#socket;
    if (peerPrincipal !== undefined && this.#gate === undefined) this.origin.principal = `User:${peerPrincipal}`;
  }

  get #isMuted(): boolean {
    return this.#mute?.isOn === true;
  }

  /** Whether the next request may have long to wait, in which case it gets no shared memory yet. */
  get #isHeldUp(): boolean {
    return this.#isMuted || this.#socket.congested || this.#unanswered.isBarrier;
  }

  #hasValidSize(): boolean {
    const sizeBytes = this.#inbox.declaredBytes;
    const gate = this.origin.isAuthenticated ? undefined : this.#gate;
    const minBytes = gate?.expectsBareToken ? 0 : SMALLEST_REQUEST_BYTES;
    const maxBytes = gate?.maxUnauthenticatedBytes ?? this.#host.maxRequestBytes;
    if (sizeBytes === undefined || (sizeBytes >= minBytes && sizeBytes <= maxBytes)) return true;
    const setting = gate === undefined ? "socket.request.max.bytes" : "sasl.server.max.receive.size";
    if (sizeBytes >>> 16 === TLS_HELLO) this.hangUp("it speaks TLS, and this listener does not");
    else this.hangUp(`it announced a request of ${sizeBytes} bytes, and ${setting} is ${maxBytes}`);
    return false;
  }

  #tryStart(): boolean {
    const { routes } = this.#host;
    if (routes === undefined || this.#waitsForHandler) return false;
    const { bytes, start, declaredBytes } = this.#inbox;
    const gate = this.#gate;
    if (gate?.expectsBareToken) return this.#tryBareToken(gate, bytes.subarray(start + 4, start + 4 + declaredBytes!));
    const key = getInt16(bytes, start + 4);
    const route = routes[key];
    if (route === undefined) {
      this.hangUp(`it asked for API ${key}, which this broker does not serve`);
      return false;
    }
    if (!this.#mayStart(route)) {
      this.#unanswered.first?.followUp();
      return false;
    }
    const admitted = gate === undefined ? route : gate.admit(route);
    if (typeof admitted === "string") {
      this.hangUp(admitted);
      return false;
    }
    this.activity++;
    try {
      this.#start(admitted, new Reader(bytes, start + 6, start + 4 + declaredBytes!, MAX_REQUEST_ELEMENTS));
    } catch (error) {
      if (!(error instanceof MalformedError)) throw error;
      this.hangUp(`its ${route.api.name} request is malformed (${error.message})`);
    }
    return true;
  }

  #tryBareToken(gate: Gate, token: Buffer): boolean {
    if (!this.#unanswered.isEmpty || !this.#outbox.isEmpty) return false;
    this.#waitFor(gate.takeBareToken(token));
    return true;
  }

  #mayStart(route: Route): boolean {
    if (!this.isClosed && (this.#socket.congested || !this.#outbox.isEmpty || this.#isMuted)) return false;
    return this.#unanswered.admits(route);
  }

  #start(route: Route, reader: Reader): void {
    const { api } = route;
    const sizeBytes = reader.remaining;
    const header = readRequestHeader(reader, api);
    if (header.version < api.minVersion || header.version > api.maxVersion) {
      if (route.unknownVersionResponse === undefined) {
        return this.hangUp(`it sent ${api.name} version ${header.version}, which this broker does not serve`);
      }
      return this.#open(new OpenExchange(this, api, { ...header, version: 0 }, 0), route).respond(
        route.unknownVersionResponse,
      );
    }
    const startMs = this.#host.throttler?.isActive === true ? this.#host.clock.elapsedMs() : 0;
    const request = api.request.read(reader, header.version);
    const exchange = this.#open(new OpenExchange(this, api, header, sizeBytes), route);
    try {
      const tab = (exchange.tab = this.#openTab(request, exchange));
      const early = tab?.earlyResponse;
      const pending = early === undefined ? route.start(request as never, exchange) : exchange.respond(early);
      if (pending !== undefined) this.#waitFor(pending.catch((error: unknown) => this.#handlerFailed(exchange, error)));
      tab?.started(this.#host.clock.elapsedMs() - startMs);
    } catch (error) {
      this.#handlerFailed(exchange, error);
    }
  }

  #openTab(request: object, exchange: OpenExchange): Tab | undefined {
    const { throttler, clock } = this.#host;
    if (throttler?.isActive !== true) return undefined;
    this.#mute ??= new Mute(clock, this.proceed);
    if (this.isClosed) this.#mute.lift();
    return throttler.open(request, exchange, this.#mute);
  }

  #open(exchange: OpenExchange, route: Route): OpenExchange {
    exchange.startedAtMs = this.#startingAtMs;
    this.#unanswered.add(exchange, route);
    return exchange;
  }

  /** The promise must not reject. */
  #waitFor(pending: Promise<void>): void {
    const release = this.#inbox.keepFrame();
    this.#waitsForHandler = true;
    void pending.then(() => {
      release();
      this.#waitsForHandler = false;
      this.proceed();
    });
  }

  /** A fault of ours costs only this connection. */
  #handlerFailed(exchange: OpenExchange, error: unknown): void {
    const detail = error instanceof Error ? error.stack : String(error);
    this.#host.logger.error(`A ${exchange.api.name} request failed: ${detail}`);
    exchange.hangUp("its request could not be served");
  }

  #send(): void {
    const outbox = this.#outbox;
    try {
      this.#unanswered.takeEnded(this.isClosed ? undefined : writer);
      if (!this.isClosed) {
        outbox.add(writer);
        outbox.pump();
      }
    } catch (error) {
      this.#host.logger.warn(`A reply to ${this.origin.remoteHost} was broken off: ${messageOf(error)}`);
      return this.close();
    } finally {
      if (writer.length > MIB) writer = new Writer();
      else writer.reset();
    }
    if (!this.isClosed && !this.#socket.congested) {
      if (!outbox.isEmpty) this.sendSoon();
      else if (this.#hangingUp && this.#unanswered.isEmpty) this.close();
    }
    this.proceed();
  }

  #setPaused(paused: boolean): void {
    if (paused === this.#paused) return;
    this.#paused = paused;
    if (paused) this.#socket.pause();
    else this.#socket.resume();
  }
}
