import { type Address, formatAddress } from "../base/address.ts";
import type { Timer } from "../base/clock.ts";
import { entryOf } from "../base/maps.ts";
import type { Api } from "../protocol/api.ts";
import type { Read, Shape, Written } from "../protocol/schema.ts";
import { Connection, type ConnectionOptions } from "./connection.ts";
import { diagnostic } from "./diagnostics.ts";
import { abortError, hasCode, TailraceError } from "./errors.ts";
import { isSecurityFailure } from "./security/security.ts";
import { type ClientHost, type ClientSettings, lookupTimeoutOf } from "./settings.ts";
import { backoffMs } from "./waiting.ts";

/** An address that has not answered by then is not waited for alone: the next is tried beside it. */
const STAGGER_MS = 250;
/** Likewise for a look-up, since a broker that hangs would otherwise hide its own successor. */
const HEDGE_MS = 1000;

const opened = diagnostic("tailrace:connection:open");
const failed = diagnostic("tailrace:connection:fail");
const closed = diagnostic("tailrace:connection:close");

/** Where the brokers are, as far as is known. */
export interface BrokerBook {
  readonly brokers: ReadonlyMap<number, Address>;
  /** The address that last told us of them. */
  readonly source: Address | undefined;
}

export type PoolOptions = Pick<ConnectionOptions, "frameFor">;

interface Slot {
  connection?: Connection;
  opening?: Promise<Connection>;
  attempt?: AbortController;
  failure?: TailraceError;
  failures: number;
  retryAtMs: number;
}

/** At most one connection to each address, opened at need. An address that failed is refused for a while. */
export class ConnectionPool {
  readonly #host: ClientHost;
  readonly #settings: ClientSettings;
  readonly #book: BrokerBook;
  readonly #options: PoolOptions;
  readonly #slots = new Map<string, Slot>();
  readonly #slotsByAddress = new WeakMap<Address, Slot>();
  #turn: number | undefined;
  #closure: TailraceError | undefined;

  constructor(host: ClientHost, settings: ClientSettings, book: BrokerBook, options: PoolOptions = {}) {
    this.#host = host;
    this.#settings = settings;
    this.#book = book;
    this.#options = options;
  }

  /** The connection to that broker, if it is open now. */
  ready(nodeId: number): Connection | undefined {
    const address = this.#book.brokers.get(nodeId);
    return address && this.#slotOf(address).connection;
  }

  /** One attempt. */
  async get(nodeId: number): Promise<Connection> {
    const address = this.#book.brokers.get(nodeId);
    if (address === undefined) {
      throw new TailraceError("BROKER_NOT_AVAILABLE", `Broker ${nodeId} is not among the cluster's live brokers.`);
    }
    try {
      return await this.#connect(address);
    } catch (error) {
      throw this.#explain(error, nodeId, address);
    }
  }

  /**
   * A connection to any broker: a known one, or else a bootstrap address (KIP-899). With `isInTurn` it moves on to the
   * next broker even if another is connected, since one that is cut off from the rest repeats its old news for ever.
   */
  any(isInTurn = false): Promise<Connection> {
    const { bootstrap } = this.#settings;
    const turn = (this.#turn = (this.#turn ?? this.#host.randomBytes(1)[0]!) + 1);
    const candidates = [[...this.#book.brokers.values()], bootstrap].flatMap((list) =>
      list.map((_, index) => list[(index + turn) % list.length]!),
    );
    const open = isInTurn ? [] : candidates.flatMap((address) => this.#slotOf(address).connection ?? []);
    const idlest = open.sort((a, b) => a.pendingCalls - b.pendingCalls)[0];
    return idlest ? Promise.resolve(idlest) : this.#first(candidates);
  }

  /** One attempt at a request that any broker can answer at once, and that does no harm if several get it. */
  lookUp<Q extends Shape, R extends Shape>(
    api: Api<Q, R>,
    body: Written<Q>,
    isInTurn: boolean,
  ): Promise<{ response: Read<R>; connection: Connection }> {
    const timeoutMs = lookupTimeoutOf(this.#settings);
    let timer: Timer | undefined;
    return new Promise<{ response: Read<R>; connection: Connection }>((resolve, reject) => {
      const ask = (isNext: boolean): void => {
        if (this.#book.brokers.size > 1) timer = this.#host.clock.after(HEDGE_MS, () => ask(true));
        this.any(isNext)
          .then(async (connection) => ({ response: await connection.call(api, body, { timeoutMs }), connection }))
          .then(resolve, reject);
      };
      ask(isInTurn);
    }).finally(() => timer?.cancel());
  }

  close(): void {
    this.#closure ??= new TailraceError("CLOSED", "The client is closed.");
    for (const slot of this.#slots.values()) {
      slot.attempt?.abort(this.#closure);
      slot.connection?.close();
    }
  }

  #first(candidates: readonly Address[]): Promise<Connection> {
    return new Promise((resolve, reject) => {
      const errors = new Set<TailraceError>();
      let started = 0;
      let left = candidates.length;
      let cancelStagger = (): void => {};
      const startNext = (): void => {
        cancelStagger();
        const address = candidates[started++];
        if (address === undefined) return;
        const timer = this.#host.clock.after(STAGGER_MS, startNext);
        cancelStagger = () => timer.cancel();
        this.#connect(address).then(
          (connection) => {
            started = candidates.length;
            cancelStagger();
            resolve(connection);
          },
          (error: TailraceError) => {
            errors.add(error);
            startNext();
            if (--left === 0) reject(summarize([...errors]));
          },
        );
      };
      startNext();
    });
  }

  #connect(address: Address): Promise<Connection> {
    if (this.#closure) return Promise.reject(this.#closure);
    const slot = this.#slotOf(address);
    if (slot.connection) return Promise.resolve(slot.connection);
    if (this.#host.clock.elapsedMs() < slot.retryAtMs) return Promise.reject(slot.failure);
    return (slot.opening ??= this.#open(address, slot));
  }

  async #open(address: Address, slot: Slot): Promise<Connection> {
    const { clientId, connectTimeoutMs, security } = this.#settings;
    const event = { clientId, address: formatAddress(address) };
    const { signal } = (slot.attempt = new AbortController());
    const onClose = (error: TailraceError): void => {
      slot.connection = undefined;
      closed.publish({ ...event, error });
    };
    try {
      const options = {
        ...this.#options,
        clientId,
        connectTimeoutMs,
        security,
        signal,
        onClose,
        releasesProcess: true,
      };
      const connection = await (this.#host.open?.(address, options) ?? Connection.open(this.#host, address, options));
      if (signal.aborted) {
        connection.close();
        throw abortError(signal);
      }
      slot.failures = 0;
      if (!connection.isClosed) slot.connection = connection;
      opened.publish(event);
      return connection;
    } catch (error) {
      slot.failure = error as TailraceError;
      slot.retryAtMs = this.#host.clock.elapsedMs() + backoffMs(this.#host, ++slot.failures);
      if (!signal.aborted) failed.publish({ ...event, error: slot.failure });
      throw error;
    } finally {
      slot.opening = slot.attempt = undefined;
    }
  }

  #slotOf(address: Address): Slot {
    let slot = this.#slotsByAddress.get(address);
    if (slot === undefined) {
      slot = entryOf(this.#slots, formatAddress(address), () => ({ failures: 0, retryAtMs: 0 }));
      this.#slotsByAddress.set(address, slot);
    }
    return slot;
  }

  /** The commonest fault in a new set-up: the bootstrap address works, and the one that it hands out does not. */
  #explain(error: unknown, nodeId: number, address: Address): unknown {
    const { source, brokers } = this.#book;
    if (!hasCode(error, "CONNECTION_FAILED") || source === undefined) return error;
    const via = formatAddress(source);
    if ([...brokers.values()].some((broker) => formatAddress(broker) === via)) return error;
    return new TailraceError(
      "ADVERTISED_ADDRESS_UNREACHABLE",
      `${error.message} The cluster answered at ${via}, and advertises ${formatAddress(address)} for broker ${nodeId}. ` +
        "Unless that broker is down, set its advertised.listeners to an address that this client can reach.",
      { cause: error },
    );
  }
}

function summarize(errors: readonly TailraceError[]): TailraceError {
  const refusal = errors.find(isSecurityFailure);
  if (refusal !== undefined) return refusal;
  if (errors.length === 1 || !errors.some((error) => error.retriable)) return errors.at(-1)!;
  const message = `No broker can be reached. ${errors.map((error) => error.message).join(" ")}`;
  return new TailraceError("CONNECTION_FAILED", message, { cause: new AggregateError(errors) });
}
