export interface Timer {
  cancel(): void;
}

export interface Clock {
  /** Wall-clock time, for timestamps. It can jump. */
  nowMs(): number;
  /** Time that only moves forward, for deadlines. */
  elapsedMs(): number;
  after(delayMs: number, task: () => void): Timer;
  /** Runs the task once the event loop has delivered all the I/O that is ready. */
  defer(task: () => void): void;
}

/** Runs the task again and again, `periodMs` apart. */
export function every(clock: Clock, periodMs: number, task: () => void): Timer {
  const tick = (): void => {
    timer = clock.after(periodMs, tick);
    task();
  };
  let timer = clock.after(periodMs, tick);
  return { cancel: () => timer.cancel() };
}

export function delay(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve));
}

/** Lets the event loop serve others before a long job goes on. */
export function yieldTurn(clock: Clock): Promise<void> {
  return new Promise((resolve) => clock.defer(resolve));
}

const SLICE_MS = 1;

/** For a long loop on the event loop: await the returned function after each step, and it yields now and then. */
export function pacer(clock: Clock): () => Promise<void> | undefined {
  let sliceEndMs = clock.elapsedMs() + SLICE_MS;
  return () => {
    if (clock.elapsedMs() < sliceEndMs) return undefined;
    return yieldTurn(clock).then(() => {
      sliceEndMs = clock.elapsedMs() + SLICE_MS;
    });
  };
}

/** As `Promise.all` over a map, but it yields now and then while it starts the tasks. */
export async function mapPaced<T, R>(clock: Clock, items: Iterable<T>, start: (item: T) => Promise<R>): Promise<R[]> {
  const pace = pacer(clock);
  const slices: Promise<R[]>[] = [];
  let started: Promise<R>[] = [];
  for (const item of items) {
    started.push(start(item));
    const pause = pace();
    if (pause === undefined) continue;
    const slice = Promise.all(started);
    slices.push(slice);
    started = [];
    // The race ends the call at a failure, which would otherwise go unhandled during the pause.
    await Promise.race([pause, slice.then(() => pause)]);
  }
  return ([] as R[]).concat(...(await Promise.all([...slices, Promise.all(started)])));
}

/** The promise's outcome, or undefined if that takes too long. The work itself goes on. */
export function within<T>(clock: Clock, waitMs: number, promise: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = clock.after(waitMs, () => resolve(undefined));
    void promise.then(resolve, reject).finally(() => timer.cancel());
  });
}

const ITEMS_PER_LOOK_AT_CLOCK = 32;

/** For a long loop of small steps that never wait. It yields now and then. */
export async function forEachPaced<T>(clock: Clock, items: Iterable<T>, visit: (item: T) => void): Promise<void> {
  const pace = pacer(clock);
  let count = 0;
  for (const item of items) {
    visit(item);
    if (++count % ITEMS_PER_LOOK_AT_CLOCK === 0) await pace();
  }
}
