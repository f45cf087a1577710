import { Queue } from "./queue.ts";

/**
 * Runs a task, such as a sync, one at a time for any number of callers. Each caller gets a run that started after
 * it asked, and all who ask during one run share the next.
 */
export class GroupedTask {
  readonly #task: () => Promise<void>;
  #running: Promise<void> | undefined;
  #next: Promise<void> | undefined;

  constructor(task: () => Promise<void>) {
    this.#task = task;
  }

  get busy(): boolean {
    return this.#running !== undefined || this.#next !== undefined;
  }

  run(): Promise<void> {
    if (this.#next !== undefined) return this.#next;
    if (this.#running === undefined) return this.#start();
    return (this.#next = this.#running.then(this.#start, this.#start));
  }

  /** Resolves once no run is under way, however the runs ended. */
  async idle(): Promise<void> {
    while (this.busy) await Promise.allSettled([this.#next ?? this.#running]);
  }

  readonly #start = (): Promise<void> => {
    this.#next = undefined;
    const running = (this.#running = this.#task());
    running.then(this.#finish, this.#finish);
    return running;
  };

  readonly #finish = (): void => {
    this.#running = undefined;
  };
}

export type Place = "first" | "in-turn";

/** Lets only so many tasks run at once; the rest wait in order. */
export class Slots {
  #free: number;
  readonly #waiting = { first: new Queue<() => void>(), "in-turn": new Queue<() => void>() };

  constructor(count: number) {
    this.#free = count;
  }

  async run<T>(task: () => Promise<T>, place: Place = "in-turn"): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting[place].push(resolve));
    try {
      return await task();
    } finally {
      const next = this.#waiting.first.shift() ?? this.#waiting["in-turn"].shift();
      if (next === undefined) this.#free++;
      else next();
    }
  }
}

/** Visits the items, `width` at a time. After a failure it starts no more, waits for those begun, and throws. */
export async function forEachLimited<T>(
  items: readonly T[],
  width: number,
  visit: (item: T) => Promise<void>,
): Promise<void> {
  const failures: unknown[] = [];
  let next = 0;
  const lane = async (): Promise<void> => {
    try {
      while (next < items.length && failures.length === 0) await visit(items[next++]!);
    } catch (error) {
      failures.push(error);
    }
  };
  await Promise.all(Array.from({ length: width }, lane));
  if (failures.length > 0) throw failures[0];
}
