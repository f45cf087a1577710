import { IndexFile } from "./index-file.ts";
import type { SavedIndexes } from "./saved-state.ts";

/**
 * A segment's offset index and time index, with offsets relative to its base. As in Kafka, a batch that starts more
 * than an interval after the last indexed one gets an offset entry, and a time entry if the greatest timestamp grew.
 */
export class Indexes {
  readonly offsets: IndexFile;
  readonly times: IndexFile;
  maxTimestampMs: number;
  #maxTimestampAt: number;
  #indexedPosition: number;
  #indexedTimestampMs: number;

  constructor(saved?: SavedIndexes) {
    this.offsets = new IndexFile(4, saved?.offsets);
    this.times = new IndexFile(8, saved?.times);
    this.maxTimestampMs = saved?.maxTimestampMs ?? -1;
    this.#maxTimestampAt = saved?.maxTimestampAt ?? 0;
    this.#indexedPosition = saved?.indexedPosition ?? 0;
    this.#indexedTimestampMs = saved?.indexedTimestampMs ?? -1;
  }

  add(position: number, lastOffset: number, maxTimestampMs: number, intervalBytes: number): void {
    if (maxTimestampMs > this.maxTimestampMs) {
      this.maxTimestampMs = maxTimestampMs;
      this.#maxTimestampAt = lastOffset;
    }
    if (position - this.#indexedPosition <= intervalBytes) return;
    this.#indexedPosition = position;
    this.offsets.add(lastOffset, position);
    this.indexMaxTimestamp();
  }

  /** Also called when a segment closes, so that its time index ends with its greatest timestamp. */
  indexMaxTimestamp(): void {
    if (this.maxTimestampMs <= this.#indexedTimestampMs) return;
    this.#indexedTimestampMs = this.maxTimestampMs;
    this.times.add(this.maxTimestampMs, this.#maxTimestampAt);
  }

  /** The time index keeps room for its closing entry. */
  isFull(maxBytes: number): boolean {
    const { offsets, times } = this;
    return (offsets.count + 1) * offsets.entryBytes > maxBytes || (times.count + 2) * times.entryBytes > maxBytes;
  }

  /** A position at or before the batch that holds the offset, or undefined if the indexes must be loaded. */
  positionOfOffset(offset: number): number | undefined {
    const count = this.offsets.countBelow(offset + 1);
    if (count === undefined) return undefined;
    return count === 0 ? 0 : this.offsets.valueAt(count - 1);
  }

  /**
   * Likewise for the first batch that reaches the timestamp. The first time entry that reaches it names a batch in
   * the same interval, because at the offset entry before that one every timestamp was still lower.
   */
  positionOfTime(timestampMs: number): number | undefined {
    const count = this.times.countBelow(timestampMs);
    if (count === undefined) return undefined;
    return this.positionOfOffset((count < this.times.count ? this.times.valueAt(count) : this.#maxTimestampAt) - 1);
  }

  summary(): SavedIndexes {
    return {
      offsets: this.offsets.saved,
      times: this.times.saved,
      maxTimestampMs: this.maxTimestampMs,
      maxTimestampAt: this.#maxTimestampAt,
      indexedPosition: this.#indexedPosition,
      indexedTimestampMs: this.#indexedTimestampMs,
    };
  }
}
