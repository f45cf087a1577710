// Long work that does no I/O, written as a generator that yields wherever it may be paused.
import { type Clock, yieldTurn } from "./clock.ts";
import type { MaybePromise } from "./maybe-promise.ts";

export type Steps<T> = Generator<void, T, void>;

/** Longer than a `pacer`'s, as others may be queued behind this work. */
const SLICE_MS = 3;
const STEPS_PER_LOOK_AT_CLOCK = 16;

export function* mapInSteps<T, R>(items: Iterable<T>, map: (item: T, index: number) => R): Steps<R[]> {
  const results: R[] = [];
  for (const item of items) {
    results.push(map(item, results.length));
    yield;
  }
  return results;
}

export function atOnce<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** Takes steps until they end, or have had their share of a turn. */
export function takeSlice<T>(clock: Clock, steps: Steps<T>): IteratorResult<void, T> {
  const endMs = clock.elapsedMs() + SLICE_MS;
  for (let count = 1; ; count++) {
    const step = steps.next();
    if (step.done || (count % STEPS_PER_LOOK_AT_CLOCK === 0 && clock.elapsedMs() >= endMs)) return step;
  }
}

/** A slice in each turn, the first at once. Gives undefined if the work is no longer wanted after a pause. */
export function inSlices<T>(clock: Clock, steps: Steps<T>): MaybePromise<T>;
export function inSlices<T>(clock: Clock, steps: Steps<T>, isWanted: () => boolean): MaybePromise<T | undefined>;
export function inSlices<T>(clock: Clock, steps: Steps<T>, isWanted = () => true): MaybePromise<T | undefined> {
  const first = takeSlice(clock, steps);
  return first.done ? first.value : laterSlices(clock, steps, isWanted);
}

async function laterSlices<T>(clock: Clock, steps: Steps<T>, isWanted: () => boolean): Promise<T | undefined> {
  for (;;) {
    await yieldTurn(clock);
    if (!isWanted()) return undefined;
    const step = takeSlice(clock, steps);
    if (step.done) return step.value;
  }
}
