import type { Clock } from "../../base/clock.ts";

/** The first request after this share of a session waits for a new one. */
const RENEWAL_SHARE = 0.85;

/** Holds a connection's requests back while its SASL session is renewed (KIP-368). An idle one is left to expire. */
export class SessionGate<Call> {
  readonly #clock: Clock;
  readonly #send: (call: Call, bytes: Uint8Array) => void;
  readonly #renew: () => void;
  readonly #held: [Call, Uint8Array][] = [];
  #renewAtMs = Infinity;

  /** `renew` must lead to `begin` or to `close`. */
  constructor(clock: Clock, send: (call: Call, bytes: Uint8Array) => void, renew: () => void) {
    this.#clock = clock;
    this.#send = send;
    this.#renew = renew;
  }

  get heldCount(): number {
    return this.#held.length;
  }

  /** A lifetime of 0 has no end. */
  begin(lifetimeMs: number): void {
    this.#renewAtMs = lifetimeMs > 0 ? this.#clock.elapsedMs() + lifetimeMs * RENEWAL_SHARE : Infinity;
    for (let next = this.#held.shift(); next !== undefined; next = this.#held.shift()) this.#send(...next);
  }

  /** Sends the request now, or a copy of it in the next session. */
  pass(call: Call, bytes: Uint8Array): void {
    if (this.#renewAtMs === Infinity || this.#clock.elapsedMs() < this.#renewAtMs) this.#send(call, bytes);
    else if (this.#held.push([call, Buffer.from(bytes)]) === 1) this.#renew();
  }

  /** Returns the calls that were never sent. */
  close(): Call[] {
    return this.#held.splice(0).map(([call]) => call);
  }
}
