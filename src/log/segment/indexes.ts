import { setInt32, setInt64 } from "../../base/bytes.ts";
import { type Column, IndexFile, type IndexLayout } from "./index-file.ts";
import type { Abort } from "../open-transactions.ts";
import type { SavedIndexes } from "../checkpoint/saved-state.ts";

const OFFSET: Column = { at: 0, bytes: 4 };
const POSITION: Column = { at: 4, bytes: 4 };
const OFFSETS: IndexLayout = { suffix: ".index", entryBytes: 8, key: OFFSET };

const TIMESTAMP: Column = { at: 0, bytes: 8 };
const TIMESTAMP_OFFSET: Column = { at: 8, bytes: 4 };
const TIMES: IndexLayout = { suffix: ".timeindex", entryBytes: 12, key: TIMESTAMP };

// An entry starts with a two-byte version, which is 0. Its offsets are absolute.
const PRODUCER_ID: Column = { at: 2, bytes: 8 };
const FIRST_OFFSET: Column = { at: 10, bytes: 8 };
const MARKER_OFFSET: Column = { at: 18, bytes: 8 };
const STABLE_OFFSET: Column = { at: 26, bytes: 8 };
const ABORTS: IndexLayout = { suffix: ".txnindex", entryBytes: 34, key: MARKER_OFFSET };

/** Each kind of index with its columns' names, for printing. `offset` is relative to the segment's base. */
export const INDEX_COLUMNS: readonly { layout: IndexLayout; columns: Record<string, Column> }[] = [
  { layout: OFFSETS, columns: { offset: OFFSET, position: POSITION } },
  { layout: TIMES, columns: { timestampMs: TIMESTAMP, offset: TIMESTAMP_OFFSET } },
  {
    layout: ABORTS,
    columns: {
      producerId: PRODUCER_ID,
      firstOffset: FIRST_OFFSET,
      markerOffset: MARKER_OFFSET,
      stableOffset: STABLE_OFFSET,
    },
  },
];

const offsetEntry = new Uint8Array(OFFSETS.entryBytes);
const timeEntry = new Uint8Array(TIMES.entryBytes);
const abortEntry = new Uint8Array(ABORTS.entryBytes);

export interface AbortedTransaction {
  readonly producerId: number;
  readonly firstOffset: number;
  readonly markerOffset: number;
}

/**
 * A segment's indexes, with offsets relative to its base. As in Kafka, a batch that starts more than an interval after
 * the last indexed one gets an offset entry, and a time entry if the greatest timestamp grew; and each abort marker gets
 * an entry. A lookup returns undefined if the indexes must first be loaded.
 */
export class Indexes {
  readonly offsets: IndexFile;
  readonly times: IndexFile;
  readonly aborts: IndexFile;
  maxTimestampMs: number;
  #maxTimestampAt: number;
  #indexedPosition: number;
  #indexedTimestampMs: number;
  /** What `isFull` goes by, or 0 if an entry has been added since. It spares most appends a look at the files. */
  #neededBytes = 0;

  constructor(saved?: SavedIndexes) {
    this.offsets = new IndexFile(OFFSETS, saved?.offsets);
    this.times = new IndexFile(TIMES, saved?.times);
    this.aborts = new IndexFile(ABORTS, saved?.aborts);
    this.maxTimestampMs = saved?.maxTimestampMs ?? -1;
    this.#maxTimestampAt = saved?.maxTimestampAt ?? 0;
    this.#indexedPosition = saved?.indexedPosition ?? 0;
    this.#indexedTimestampMs = saved?.indexedTimestampMs ?? -1;
  }

  get files(): IndexFile[] {
    return [this.offsets, this.times, this.aborts];
  }

  /** Of the larger of the two that `segment.index.bytes` limits. */
  get sizeBytes(): number {
    return Math.max(this.offsets.count * OFFSETS.entryBytes, this.times.count * TIMES.entryBytes);
  }

  add(position: number, lastOffset: number, maxTimestampMs: number, intervalBytes: number): void {
    if (maxTimestampMs > this.maxTimestampMs) {
      this.maxTimestampMs = maxTimestampMs;
      this.#maxTimestampAt = lastOffset;
    }
    if (position - this.#indexedPosition <= intervalBytes) return;
    this.#indexedPosition = position;
    setInt32(offsetEntry, OFFSET.at, lastOffset);
    setInt32(offsetEntry, POSITION.at, position);
    this.offsets.add(offsetEntry);
    this.#neededBytes = 0;
    this.indexMaxTimestamp();
  }

  addAbort(abort: Abort): void {
    setInt64(abortEntry, PRODUCER_ID.at, abort.producerId);
    setInt64(abortEntry, FIRST_OFFSET.at, abort.firstOffset);
    setInt64(abortEntry, MARKER_OFFSET.at, abort.markerOffset);
    setInt64(abortEntry, STABLE_OFFSET.at, abort.stableOffset);
    this.aborts.add(abortEntry);
  }

  /** Also called when a segment closes, so that its time index ends with its greatest timestamp. */
  indexMaxTimestamp(): void {
    if (this.maxTimestampMs <= this.#indexedTimestampMs) return;
    this.#indexedTimestampMs = this.maxTimestampMs;
    setInt64(timeEntry, TIMESTAMP.at, this.maxTimestampMs);
    setInt32(timeEntry, TIMESTAMP_OFFSET.at, this.#maxTimestampAt);
    this.times.add(timeEntry);
    this.#neededBytes = 0;
  }

  /**
   * A copy with the entries before an absolute offset. Its greatest timestamp is that of the entries, so the batches
   * after the last one must be added again.
   */
  before(offset: number, baseOffset: number): Indexes | undefined {
    if (!this.files.every((file) => file.isWhole)) return undefined;
    const copy = new Indexes();
    const { offsets, times, aborts } = copy;
    offsets.copyBelow(this.offsets, offset - baseOffset);
    times.copyBelow(this.times, offset - baseOffset, TIMESTAMP_OFFSET);
    aborts.copyBelow(this.aborts, offset);
    copy.#indexedPosition = copy.positionOfOffset(Infinity)!;
    if (times.count === 0) return copy;
    copy.maxTimestampMs = copy.#indexedTimestampMs = times.get(times.count - 1, TIMESTAMP);
    copy.#maxTimestampAt = times.get(times.count - 1, TIMESTAMP_OFFSET);
    return copy;
  }

  /** The time index keeps room for its closing entry. */
  isFull(maxBytes: number): boolean {
    const { offsets, times } = this;
    this.#neededBytes ||= Math.max((offsets.count + 1) * OFFSETS.entryBytes, (times.count + 2) * TIMES.entryBytes);
    return this.#neededBytes > maxBytes;
  }

  /** A position at or before the batch that holds the offset. */
  positionOfOffset(offset: number): number | undefined {
    const count = this.offsets.countBelow(offset + 1);
    if (count === undefined) return undefined;
    return count === 0 ? 0 : this.offsets.get(count - 1, POSITION);
  }

  /**
   * Likewise for the first batch that reaches the timestamp. The first time entry that reaches it names a batch in
   * the same interval, because at the offset entry before that one every timestamp was still lower.
   */
  positionOfTime(timestampMs: number): number | undefined {
    const { times } = this;
    const count = times.countBelow(timestampMs);
    if (count === undefined) return undefined;
    return this.positionOfOffset((count < times.count ? times.get(count, TIMESTAMP_OFFSET) : this.#maxTimestampAt) - 1);
  }

  /** An offset above those of all batches that start before the position; infinite past the last entry. */
  offsetAfterPosition(position: number): number | undefined {
    const count = this.offsets.countBelow(position, POSITION);
    if (count === undefined) return undefined;
    return count < this.offsets.count ? this.offsets.get(count, OFFSET) : Infinity;
  }

  /** The position of the last batch up to that position that has an entry, or 0. */
  listedPositionUpTo(position: number): number | undefined {
    const count = this.offsets.countBelow(position + 1, POSITION);
    return count && this.offsets.get(count - 1, POSITION);
  }

  /** The absolute last offset of the batch at that position, if an entry in memory lists it. */
  lastOffsetAt(position: number, baseOffset: number): number | undefined {
    const { offsets } = this;
    const count = offsets.countBelow(position + 1, POSITION);
    return count && offsets.get(count - 1, POSITION) === position
      ? baseOffset + offsets.get(count - 1, OFFSET)
      : undefined;
  }

  allAborts(): Abort[] | undefined {
    const { aborts } = this;
    if (!aborts.isWhole) return undefined;
    return Array.from({ length: aborts.count }, (_, i) => ({
      producerId: aborts.get(i, PRODUCER_ID),
      firstOffset: aborts.get(i, FIRST_OFFSET),
      markerOffset: aborts.get(i, MARKER_OFFSET),
      stableOffset: aborts.get(i, STABLE_OFFSET),
    }));
  }

  /** Adds the aborted transactions that overlap the absolute offsets. Returns whether no later segment can have any. */
  collectAborts(fromOffset: number, toOffset: number, into: AbortedTransaction[]): boolean | undefined {
    const { aborts } = this;
    const first = aborts.countBelow(fromOffset);
    if (first === undefined) return undefined;
    for (let i = first; i < aborts.count; i++) {
      const firstOffset = aborts.get(i, FIRST_OFFSET);
      if (firstOffset < toOffset) {
        into.push({ producerId: aborts.get(i, PRODUCER_ID), firstOffset, markerOffset: aborts.get(i, MARKER_OFFSET) });
      }
      if (aborts.get(i, STABLE_OFFSET) >= toOffset) return true;
    }
    return false;
  }

  summary(): SavedIndexes {
    return {
      offsets: this.offsets.saved,
      times: this.times.saved,
      aborts: this.aborts.saved,
      maxTimestampMs: this.maxTimestampMs,
      maxTimestampAt: this.#maxTimestampAt,
      indexedPosition: this.#indexedPosition,
      indexedTimestampMs: this.#indexedTimestampMs,
    };
  }
}
