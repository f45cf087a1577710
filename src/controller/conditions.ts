import type { Clock } from "../base/clock.ts";

/** Lets callers wait for conditions on something whose owner says when it has changed. */
export class Conditions {
  readonly #clock: Clock;
  readonly #waiting = new Map<() => boolean, () => void>();
  #isClosed = false;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Resolves once the condition holds, the time has passed or this is closed. */
  until(condition: () => boolean, timeoutMs: number): Promise<void> {
    if (this.#isClosed || timeoutMs <= 0 || condition()) return Promise.resolve();
    return new Promise((resolve) => {
      const end = (): void => {
        timer.cancel();
        this.#waiting.delete(condition);
        resolve();
      };
      const timer = this.#clock.after(timeoutMs, end);
      this.#waiting.set(condition, end);
    });
  }

  check(): void {
    for (const [condition, end] of this.#waiting) if (condition()) end();
  }

  close(): void {
    this.#isClosed = true;
    for (const end of this.#waiting.values()) end();
  }
}
