import type { Clock, Timer } from "../base/clock.ts";

/** While it is on, a connection starts no request (KIP-219). */
export class Mute {
  readonly #clock: Clock;
  readonly #onEnd: () => void;
  #timer: Timer | undefined;
  #untilMs = -Infinity;

  constructor(clock: Clock, onEnd: () => void) {
    this.#clock = clock;
    this.#onEnd = onEnd;
  }

  get isOn(): boolean {
    return this.#timer !== undefined;
  }

  /** It ends no sooner than that from now. */
  keepFor(delayMs: number): void {
    const untilMs = this.#clock.elapsedMs() + delayMs;
    if (untilMs <= this.#untilMs) return;
    this.#untilMs = untilMs;
    this.#timer?.cancel();
    this.#timer = this.#clock.after(delayMs, () => {
      this.#timer = undefined;
      this.#onEnd();
    });
  }

  /** For good, and without a call. */
  lift(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
    this.#untilMs = Infinity;
  }
}
