import type { Clock } from "../base/clock.ts";

/** Requests that wait, by transactional id, for its markers to be written. */
export class Waiting {
  readonly #clock: Clock;
  readonly #byId = new Map<string, Set<() => void>>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Calls `resume` once: when the id is woken, or after the delay. */
  add(transactionalId: string, delayMs: number, resume: () => void): void {
    const waiters = this.#byId.get(transactionalId) ?? new Set();
    const end = (): void => {
      timer.cancel();
      waiters.delete(end);
      if (waiters.size === 0) this.#byId.delete(transactionalId);
      resume();
    };
    const timer = this.#clock.after(delayMs, end);
    this.#byId.set(transactionalId, waiters.add(end));
  }

  wake(transactionalId: string): void {
    const waiters = this.#byId.get(transactionalId);
    // Some may begin to wait again.
    if (waiters !== undefined) for (const end of Array.from(waiters)) end();
  }

  wakeAll(): void {
    for (const transactionalId of Array.from(this.#byId.keys())) this.wake(transactionalId);
  }
}
