import type { Clock, Timer } from "../base/clock.ts";

/** Holds a connection's requests back for as long as its broker has asked (KIP-219). */
export class ThrottleGate<Call> {
  readonly #clock: Clock;
  readonly #send: (call: Call, bytes: Uint8Array) => void;
  readonly #held: [Call, Uint8Array][] = [];
  #opensAtMs = -Infinity;
  #timer: Timer | undefined;

  constructor(clock: Clock, send: (call: Call, bytes: Uint8Array) => void) {
    this.#clock = clock;
    this.#send = send;
  }

  get heldCount(): number {
    return this.#held.length;
  }

  /** Takes note of a response's throttle time, if it has one. */
  heed({ throttleMs = 0 }: { throttleMs?: number }): void {
    if (throttleMs > 0) this.#opensAtMs = Math.max(this.#opensAtMs, this.#clock.elapsedMs() + throttleMs);
  }

  /** What is left of a time limit that starts when the last throttle ends. */
  leftMs(timeoutMs: number): number {
    return this.#opensAtMs + timeoutMs - this.#clock.elapsedMs();
  }

  /** Sends the request now, or a copy of it in its turn. */
  pass(call: Call, bytes: Uint8Array): void {
    if (this.#opensAtMs === -Infinity || (this.#held.length === 0 && this.leftMs(0) <= 0)) this.#send(call, bytes);
    else if (this.#held.push([call, Buffer.from(bytes)]) === 1) this.#release();
  }

  /** Returns the calls that were never sent. */
  close(): Call[] {
    this.#timer?.cancel();
    return this.#held.splice(0).map(([call]) => call);
  }

  /** They are taken off one by one, so that the connection does not look idle meanwhile. */
  readonly #release = (): void => {
    const leftMs = this.leftMs(0);
    if (leftMs > 0) this.#timer = this.#clock.after(leftMs, this.#release);
    else for (let next = this.#held.shift(); next !== undefined; next = this.#held.shift()) this.#send(...next);
  };
}
