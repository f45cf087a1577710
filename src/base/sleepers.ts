import type { Clock } from "./clock.ts";

/** Delays that their owner can cut short, as when it closes. */
export class Sleepers {
  readonly #clock: Clock;
  readonly #wakers = new Set<() => void>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        timer.cancel();
        this.#wakers.delete(wake);
        resolve();
      };
      const timer = this.#clock.after(delayMs, wake);
      this.#wakers.add(wake);
    });
  }

  /** Ends the delays that are running. Later ones take their full time. */
  wakeAll(): void {
    for (const wake of this.#wakers) wake();
  }
}
