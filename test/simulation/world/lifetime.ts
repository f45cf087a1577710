import type { Timer } from "../../../src/base/clock.ts";
import type { Scheduler } from "./scheduler.ts";

/**
 * One run of a process. It can end in the middle of any call. JavaScript cannot be stopped there, so the code goes on
 * to the end of its turn, cut off from the world, and is never woken again.
 */
export class Lifetime {
  readonly scheduler: Scheduler;
  alive = true;
  readonly #cleanups: (() => void)[] = [];

  constructor(scheduler: Scheduler) {
    this.scheduler = scheduler;
  }

  at(atMs: number, task: () => void): Timer {
    return this.scheduler.at(atMs, () => this.alive && task());
  }

  after(delayMs: number, task: () => void): Timer {
    return this.at(this.scheduler.nowMs + delayMs, task);
  }

  /** Does the work later, as another thread would. */
  later<T>(delayMs: number, work: () => T): Promise<T> {
    return new Promise((resolve, reject) =>
      this.after(delayMs, () => {
        try {
          const result = work();
          if (this.alive) resolve(result);
        } catch (error) {
          if (this.alive) reject(error);
        }
      }),
    );
  }

  /** An error for a misuse of the host, which also fails the simulation. */
  violation(message: string): Error {
    return this.alive ? this.scheduler.fail(message) : new Error(message);
  }

  onEnd(cleanup: () => void): void {
    this.#cleanups.push(cleanup);
  }

  end(): void {
    this.alive = false;
    for (const cleanup of this.#cleanups.splice(0)) cleanup();
  }
}
