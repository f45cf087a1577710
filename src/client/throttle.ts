import type { Clock, Timer } from "../base/clock.ts";

/** Holds a connection's requests back for as long as its broker has asked (KIP-219). */
export class ThrottleGate {
  readonly #clock: Clock;
  readonly #send: (frames: readonly Uint8Array[]) => void;
  readonly #held: Uint8Array[] = [];
  #opensAtMs = -Infinity;
  #timer: Timer | undefined;

  /** `send` gets the frames that were held, in order, when the time is up. */
  constructor(clock: Clock, send: (frames: readonly Uint8Array[]) => void) {
    this.#clock = clock;
    this.#send = send;
  }

  /** Takes note of a response's throttle time, if it has one. */
  heed({ throttleMs = 0 }: { throttleMs?: number }): void {
    if (throttleMs > 0) this.#opensAtMs = Math.max(this.#opensAtMs, this.#clock.elapsedMs() + throttleMs);
  }

  /** What is left of a time limit that starts anew when the throttle ends. It is positive only if there was one. */
  leftMs(timeoutMs: number): number {
    return this.#opensAtMs + timeoutMs - this.#clock.elapsedMs();
  }

  /** Keeps a copy of the frame, or returns false if it may go now. */
  holds(frame: Uint8Array): boolean {
    if (this.#opensAtMs === -Infinity || (this.#held.length === 0 && this.leftMs(0) <= 0)) return false;
    if (this.#held.push(frame.slice()) === 1) this.#release();
    return true;
  }

  get isHolding(): boolean {
    return this.#held.length > 0;
  }

  close(): void {
    this.#timer?.cancel();
    this.#held.length = 0;
  }

  readonly #release = (): void => {
    const leftMs = this.leftMs(0);
    if (leftMs > 0) this.#timer = this.#clock.after(leftMs, this.#release);
    else this.#send(this.#held.splice(0));
  };
}
