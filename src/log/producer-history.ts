import type { Producer, SavedStretch } from "./checkpoint/saved-state.ts";

/** The log from an offset to the next stretch, and the state that each producer with a batch in it had before. */
interface Stretch {
  fromOffset: number;
  readonly before: Map<number, Producer>;
}

/**
 * The producers' state at an offset a little below the high watermark, from which a cut replays what it keeps. That
 * offset is in the high watermark's own segment, where neither retention nor compaction reaches. It holds only the
 * producers that have changed since: two copies of each, and one more for each further segment.
 */
export class ProducerHistory {
  /** Ascending, and never empty. The high watermark is in the first. */
  readonly #stretches: Stretch[];
  /** No producer's batch ends after this. */
  #lastOffset: number;

  constructor(endOffset: number, saved: readonly SavedStretch[] = [{ fromOffset: endOffset, before: [] }]) {
    this.#stretches = saved.map(({ fromOffset, before }) => ({
      fromOffset,
      before: new Map(before.map((it) => [it.id, it])),
    }));
    this.#lastOffset = endOffset - 1;
  }

  /** Call before the batch that ends at that offset changes the producer. */
  keep(producer: Producer, lastOffset: number): void {
    const { before } = this.#stretches.at(-1)!;
    if (!before.has(producer.id)) before.set(producer.id, copyOf(producer));
    this.#lastOffset = lastOffset;
  }

  /** Call at the end of the log, when a segment starts there. */
  divideAt(offset: number): void {
    if (offset > this.#stretches.at(-1)!.fromOffset) this.#stretches.push({ fromOffset: offset, before: new Map() });
  }

  settle(highWatermark: number): void {
    const stretches = this.#stretches;
    while (stretches.length > 1 && stretches[1]!.fromOffset <= highWatermark) stretches.shift();
    const first = stretches[0]!;
    if (highWatermark <= this.#lastOffset) {
      if (stretches.length === 1) this.divideAt(this.#lastOffset + 1);
      return;
    }
    if (first.before.size > 0) first.before.clear();
    first.fromOffset = Math.max(first.fromOffset, highWatermark);
  }

  /** Copies, of the stretches that start at or before the offset. The last one takes in those after it. */
  upTo(offset: number): SavedStretch[] {
    const stretches = this.#stretches;
    const count = stretches.filter((it) => it.fromOffset <= offset).length;
    return stretches.slice(0, count).map(({ fromOffset }, i) => {
      const merged = stretches.slice(i, i + 1 < count ? i + 1 : Infinity).toReversed();
      return { fromOffset, before: [...new Map(merged.flatMap((it) => [...it.before])).values()].map(copyOf) };
    });
  }
}

function copyOf(producer: Producer): Producer {
  return { ...producer, batches: producer.batches.slice() };
}
