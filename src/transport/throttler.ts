import type { Api } from "../protocol/api.ts";
import type { Origin, Place } from "./exchange.ts";
import type { Mute } from "./mute.ts";

/** What a throttler sees of a request's exchange. */
export interface Throttled {
  readonly api: Api;
  readonly version: number;
  readonly clientId: string | null;
  readonly origin: Origin;
  readonly requestBytes: number;
}

/** What one request has used. */
export interface Tab {
  /** Set where the request is answered with this, and not served. */
  readonly earlyResponse: object | undefined;
  /** Counts the time that it took to decode the request and start its handler. */
  started(timeMs: number): void;
  /** Counts the response, and returns the one to send. */
  close(response: object): object;
  /** Counts the time that it took to encode the response. The next request waits for it. */
  encoded(timeMs: number): void;
}

/** Holds connections and requests to their quotas. */
export interface Throttler {
  /** Counts a new connection, or names the rate that it would exceed. Only its listener's applies to a protected one. */
  countConnection(place: Place, isProtected: boolean): string | undefined;
  /** False while no request can be subject to a quota. */
  readonly isActive: boolean;
  /** Called before the request is served, which it may narrow. Returns undefined if it is exempt. */
  open(request: object, exchange: Throttled, mute: Mute): Tab | undefined;
}
