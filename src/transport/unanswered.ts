import type { Clock } from "../base/clock.ts";
import { Queue } from "../base/queue.ts";
import { writeResponse } from "../protocol/framing.ts";
import type { Writer } from "../protocol/writer.ts";
import type { Route } from "./exchange.ts";
import { MAX_UNANSWERED_BYTES, MAX_UNANSWERED_REQUESTS } from "./limits.ts";
import type { Meters } from "./meters.ts";
import type { OpenExchange } from "./open-exchange.ts";

/** A connection's requests that have started and have no reply yet, in order. */
export class Unanswered {
  readonly #clock: Clock;
  readonly #meters: Meters;
  readonly #exchanges = new Queue<OpenExchange>();
  #requestBytes = 0;
  /** Whether they are of a kind that others may join. */
  #overlaps = false;

  constructor(clock: Clock, meters: Meters) {
    this.#clock = clock;
    this.#meters = meters;
  }

  get isEmpty(): boolean {
    return this.#exchanges.length === 0;
  }

  get first(): OpenExchange | undefined {
    return this.#exchanges.peek();
  }

  /** Whether any other request must wait. */
  get isBarrier(): boolean {
    return !this.isEmpty && !this.#overlaps;
  }

  admits(route: Route): boolean {
    if (this.isEmpty) return true;
    if (!route.overlaps || !this.#overlaps) return false;
    return this.#exchanges.length < MAX_UNANSWERED_REQUESTS && this.#requestBytes < MAX_UNANSWERED_BYTES;
  }

  add(exchange: OpenExchange, route: Route): void {
    this.#exchanges.push(exchange);
    this.#requestBytes += exchange.requestBytes;
    this.#overlaps = route.overlaps;
  }

  /** Takes off those at the front that have ended, and writes their replies if there is anyone to write to. */
  takeEnded(writer: Writer | undefined): void {
    const nowMs = this.#clock.elapsedMs();
    for (let it = this.first; it?.isEnded === true; it = this.first) {
      this.#exchanges.shift();
      this.#requestBytes -= it.requestBytes;
      const meter = this.#meters.of(it.api);
      meter.durations.add(nowMs - it.startedAtMs);
      if (it.response === undefined || writer === undefined) continue;
      writer.errorCounts = meter.errors;
      writer.borrowsEncoded = true;
      this.#encode(writer, it, it.response);
    }
  }

  #encode(writer: Writer, { api, version, correlationId, tab }: OpenExchange, response: object): void {
    if (tab === undefined) return writeResponse(writer, api, version, correlationId, response);
    const startMs = this.#clock.elapsedMs();
    writeResponse(writer, api, version, correlationId, tab.close(response));
    tab.encoded(this.#clock.elapsedMs() - startMs);
  }
}
