import type { Producer } from "./checkpoint/saved-state.ts";

/** A run of the log, and the state that each producer with a batch in it had before. */
interface Stretch {
  readonly fromOffset: number;
  readonly before: Map<number, Producer>;
}

/**
 * The producers' state at an offset a little below the high watermark, from which a cut replays what it keeps. It
 * holds only what has changed since, and at most two copies of a producer however far the high watermark lags.
 */
export class ProducerHistory {
  fromOffset: number;
  /** The high watermark is in the first, and has not reached the second. */
  #reached: Stretch | undefined;
  #ahead: Stretch | undefined;
  /** No producer's batch starts after this. */
  #lastOffset: number;

  constructor(fromOffset: number, before: readonly Producer[], endOffset: number) {
    this.fromOffset = fromOffset;
    this.#lastOffset = endOffset - 1;
    if (before.length > 0) this.#reached = { fromOffset, before: new Map(before.map((it) => [it.id, it])) };
  }

  /** Call before the batch at that offset changes the producer. */
  keep(producer: Producer, offset: number): void {
    const { before } = (this.#ahead ??= { fromOffset: offset, before: new Map() });
    if (!before.has(producer.id)) before.set(producer.id, copyOf(producer));
    this.#lastOffset = offset;
  }

  settle(highWatermark: number): void {
    if (highWatermark > this.#lastOffset) {
      this.#reached = this.#ahead = undefined;
      this.fromOffset = Math.max(this.fromOffset, highWatermark);
    } else if (this.#ahead !== undefined && highWatermark >= this.#ahead.fromOffset) {
      this.#reached = this.#ahead;
      this.#ahead = undefined;
      this.fromOffset = this.#reached.fromOffset;
    }
  }

  /** Copies of the producers that have changed, as they were at `fromOffset`. */
  before(): Producer[] {
    return [...new Map([...(this.#ahead?.before ?? []), ...(this.#reached?.before ?? [])]).values()].map(copyOf);
  }
}

function copyOf(producer: Producer): Producer {
  return { ...producer, batches: producer.batches.slice() };
}
