import type { Logger } from "../base/logger.ts";
import { tally } from "../base/maps.ts";
import type { Place } from "./exchange.ts";
import type { Throttler } from "./throttler.ts";

/** Under Kafka's names. They are read again at each use, since they can change. */
export interface AdmissionConfig {
  readonly broker: {
    readonly "max.connections": number;
    readonly "max.connections.per.ip": number;
    /** Undefined where what is stored for it cannot be read. */
    readonly "max.connections.per.ip.overrides": ReadonlyMap<string, number> | undefined;
  };
  readonly listeners: readonly unknown[];
  readonly interBrokerListener: { readonly name: string };
  listenerValue(listenerName: string, setting: "max.connections"): number | undefined;
}

/** Counts the open connections against the limits on their number. */
export class Admissions {
  /** By the name of the limit, since the start. */
  readonly refusals = new Map<string, number>();
  readonly #unreported = new Map<string, { count: number; lastHost: string }>();
  readonly #config: AdmissionConfig;
  readonly #byListener = new Map<string, number>();
  readonly #byAddress = new Map<string, number>();
  #count = 0;

  constructor(config: AdmissionConfig) {
    this.#config = config;
  }

  /** Whether a protected listener has taken the broker past `max.connections`. */
  get isOverfull(): boolean {
    return this.#count > this.#config.broker["max.connections"];
  }

  /** Clients must not shut the other brokers out, where those have a listener of their own (KIP-402). */
  isProtected(listenerName: string): boolean {
    return this.#config.listeners.length > 1 && listenerName === this.#config.interBrokerListener.name;
  }

  /** Counts the connection in, or returns false. */
  admit(place: Place, throttler: Throttler | undefined): boolean {
    const { remoteHost, listenerName } = place;
    const limit = this.#limitReached(place) ?? throttler?.countConnection(place, this.isProtected(listenerName));
    if (limit === undefined) {
      this.#tally(place, 1);
      return true;
    }
    tally(this.refusals, limit, 1);
    this.#unreported.set(limit, { count: (this.#unreported.get(limit)?.count ?? 0) + 1, lastHost: remoteHost });
    return false;
  }

  release(place: Place): void {
    this.#tally(place, -1);
  }

  /** Logs the refusals since the last call. */
  report(logger: Logger): void {
    for (const [limit, { count, lastHost }] of this.#unreported) {
      logger.warn(`${count} connections were refused by ${limit}, the last from ${lastHost}.`);
    }
    this.#unreported.clear();
  }

  /** The setting that forbids one more such connection, if any. */
  #limitReached({ listenerName, remoteHost }: Place): string | undefined {
    const { broker } = this.#config;
    const ownLimit = broker["max.connections.per.ip.overrides"]?.get(remoteHost);
    if ((this.#byAddress.get(remoteHost) ?? 0) >= (ownLimit ?? broker["max.connections.per.ip"])) {
      return ownLimit === undefined ? "max.connections.per.ip" : "max.connections.per.ip.overrides";
    }
    const listenerLimit = this.#config.listenerValue(listenerName, "max.connections") ?? Infinity;
    if ((this.#byListener.get(listenerName) ?? 0) >= listenerLimit) {
      return `listener.name.${listenerName.toLowerCase()}.max.connections`;
    }
    return this.#count < broker["max.connections"] || this.isProtected(listenerName) ? undefined : "max.connections";
  }

  #tally({ listenerName, remoteHost }: Place, change: 1 | -1): void {
    this.#count += change;
    tally(this.#byListener, listenerName, change);
    tally(this.#byAddress, remoteHost, change);
  }
}
