import type { Clock } from "./clock.ts";

/** The order of the work that ends a turn. */
export const Phase = {
  /** Write what was appended. */
  STORE: 0,
  /** Answer the fetches that the new records woke. */
  WAKE: 1,
  /** Write each socket's replies. */
  SEND: 2,
  /** Reuse the buffers that requests were read into. */
  RELEASE: 3,
} as const;

export type Phase = (typeof Phase)[keyof typeof Phase];

const OVERLONG_MS = 5;

/** Gathers work until the event loop has delivered all ready I/O, so that each file and socket is written once. */
export class Turn {
  readonly #clock: Clock;
  readonly #tasks: (() => void)[][] = Object.values(Phase).map(() => []);
  #scheduled = false;
  #slowWorkFromMs: number | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** A task for a phase that has already begun runs in the next turn. */
  atEnd(phase: Phase, task: () => void): void {
    this.#tasks[phase]!.push(task);
    if (this.#scheduled) return;
    this.#scheduled = true;
    this.#clock.defer(this.#end);
  }

  /** Returns a function that asks for the task; it runs once however often it was asked for. */
  once(phase: Phase, task: () => void): () => void {
    let asked = false;
    const run = (): void => {
      asked = false;
      task();
    };
    return () => {
      if (asked) return;
      asked = true;
      this.atEnd(phase, run);
    };
  }

  /** Ask after each piece of slow work. It is true once this turn has had enough, and the rest should wait for the next. */
  isOverlong(): boolean {
    const nowMs = this.#clock.elapsedMs();
    if (this.#slowWorkFromMs === undefined) {
      this.#slowWorkFromMs = nowMs;
      this.atEnd(Phase.RELEASE, () => (this.#slowWorkFromMs = undefined));
    }
    return nowMs - this.#slowWorkFromMs > OVERLONG_MS;
  }

  readonly #end = (): void => {
    this.#run(Phase.STORE);
    this.#run(Phase.WAKE);
    this.#run(Phase.SEND);
    // Sending can let in requests that waited, and what they append is still in the buffers.
    this.#run(Phase.STORE);
    this.#run(Phase.RELEASE);
    this.#scheduled = this.#tasks.some((tasks) => tasks.length > 0);
    if (this.#scheduled) this.#clock.defer(this.#end);
  };

  #run(phase: Phase): void {
    const tasks = this.#tasks[phase]!;
    if (tasks.length === 0) return;
    this.#tasks[phase] = [];
    // Replies go newest first: a woken consumer hears of a record before its producer does.
    if (phase === Phase.SEND) tasks.reverse();
    for (const task of tasks) task();
  }
}
