import type { Event, Gate, Scheduler } from "./scheduler.ts";

/**
 * One run of a process. It can end in the middle of any call. JavaScript cannot be stopped there, so the code goes on
 * to the end of its turn, cut off from the world, and is never woken again.
 */
export class Lifetime implements Gate {
  readonly scheduler: Scheduler;
  alive = true;
  readonly #cleanups: (() => void)[] = [];
  /** While it is paused, the events that have come due. */
  #held: Event[] | undefined;

  constructor(scheduler: Scheduler) {
    this.scheduler = scheduler;
  }

  at(atMs: number, task: () => void): Event {
    return this.scheduler.at(atMs, task, this);
  }

  after(delayMs: number, task: () => void): Event {
    return this.at(this.scheduler.nowMs + delayMs, task);
  }

  admits(event: Event): boolean {
    this.#held?.push(event);
    return this.alive && !this.#held;
  }

  get isPaused(): boolean {
    return this.alive && this.#held !== undefined;
  }

  /** As SIGSTOP. The kernel still accepts connections, and takes their bytes. */
  pause(): void {
    this.#held ??= [];
  }

  /** Which comes first depends on where in its loop the process stopped. */
  resume(first: "timers" | "io"): void {
    const goesFirst = (event: Event) => event.isTimer === (first === "timers");
    const held = (this.#held ?? []).sort((a, b) => Number(goesFirst(b)) - Number(goesFirst(a)));
    this.#held = undefined;
    for (const event of held) this.scheduler.schedule(0, event);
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
