import type { Timer } from "../../../src/base/clock.ts";

/** Decides, when an event is due, whether it runs now. */
export interface Gate {
  admits(event: Event): boolean;
}

export class Event implements Timer {
  atMs = 0;
  order = 0;
  /** Whether a process's own timer set it, and not its I/O. */
  isTimer = false;
  task: (() => void) | undefined;
  readonly gate: Gate | undefined;

  constructor(task: () => void, gate?: Gate) {
    this.task = task;
    this.gate = gate;
  }

  cancel(): void {
    this.task = undefined;
  }
}

const DEFAULT_PATIENCE_MS = 3_600_000;
const EVENTS_PER_REAL_TURN = 256;

const precedes = (a: Event, b: Event) => a.atMs < b.atMs || (a.atMs === b.atMs && a.order < b.order);

/** Virtual time. Events run one at a time, and every promise that can settle does so before the next. */
export class Scheduler {
  nowMs = 0;
  readonly #heap: Event[] = [];
  #scheduled = 0;
  failure: Error | undefined;

  /** Events due at the same time run in the order in which they were scheduled. */
  at(atMs: number, task: () => void, gate?: Gate): Event {
    return this.schedule(atMs, new Event(task, gate));
  }

  schedule(atMs: number, event: Event): Event {
    event.atMs = Math.max(atMs, this.nowMs);
    event.order = this.#scheduled++;
    const heap = this.#heap;
    let index = heap.length;
    for (; index > 0 && precedes(event, heap[(index - 1) >> 1]!); index = (index - 1) >> 1) {
      heap[index] = heap[(index - 1) >> 1]!;
    }
    heap[index] = event;
    return event;
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.at(this.nowMs + delayMs, resolve));
  }

  /** Ends the run with this error, even if the code under test catches it. */
  fail(cause: string | Error): Error {
    const error = cause instanceof Error ? cause : new Error(cause);
    this.failure ??= error;
    return error;
  }

  /** Runs events until the work settles. Work that outlasts `patienceMs` of virtual time is stuck, and fails. */
  async run<T>(work: Promise<T>, patienceMs = DEFAULT_PATIENCE_MS): Promise<T> {
    const deadlineMs = this.nowMs + patienceMs;
    let settled = false;
    const settle = () => void (settled = true);
    work.then(settle, settle);
    await Promise.resolve();
    for (let count = 1; ; count++) {
      // A tick queued from a microtask runs once no microtask is left.
      await new Promise(count % EVENTS_PER_REAL_TURN === 0 ? setImmediate : nextTick);
      if (this.failure) throw this.failure;
      if (settled) return work;
      this.#nextTask(deadlineMs)();
    }
  }

  #nextTask(deadlineMs: number): () => void {
    for (;;) {
      const event = this.#takeFirst();
      if (!event || event.atMs > deadlineMs) throw new Error(`The simulation is stuck at ${this.nowMs} ms`);
      this.nowMs = event.atMs;
      if (event.task && (event.gate?.admits(event) ?? true)) return event.task;
    }
  }

  #takeFirst(): Event | undefined {
    const heap = this.#heap;
    const first = heap[0];
    const last = heap.pop();
    if (first === last) return first;
    let index = 0;
    for (let child = 1; child < heap.length; index = child, child = 2 * index + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1]!, heap[child]!)) child++;
      if (!precedes(heap[child]!, last!)) break;
      heap[index] = heap[child]!;
    }
    heap[index] = last!;
    return first;
  }
}

function nextTick(resolve: (value?: unknown) => void): void {
  process.nextTick(resolve);
}
