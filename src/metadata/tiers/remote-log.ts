import { getInt32, getInt64, NO_BYTES, setInt32, setInt64 } from "../../base/bytes.ts";
import { countBefore } from "../../base/search.ts";

/** What tells one upload from every other. It makes up the names of its objects. */
export interface SegmentName {
  readonly baseOffset: number;
  readonly endOffset: number;
  /** Of the leader that uploaded it. */
  readonly leaderEpoch: number;
  /** Random, so that no upload ever replaces an object. */
  readonly nonce: number;
}

/** A stretch of a partition in the object store. One with no bytes stands for offsets that have no records. */
export interface RemoteSegment extends SegmentName {
  readonly sizeBytes: number;
  readonly indexBytes: number;
  readonly maxTimestampMs: number;
  /** What its age goes by. */
  readonly newestAtMs: number;
}

export interface RemoteEpoch {
  readonly epoch: number;
  readonly startOffset: number;
}

const ROW_BYTES = 48;
const END_AT = 8;
const SIZE_AT = 24;
const MAX_TIMESTAMP_AT = 32;

export function rowOf(segment: RemoteSegment): Uint8Array {
  const row = new Uint8Array(ROW_BYTES);
  setInt64(row, 0, segment.baseOffset);
  setInt64(row, END_AT, segment.endOffset);
  setInt32(row, 16, segment.leaderEpoch);
  setInt32(row, 20, segment.nonce);
  setInt32(row, SIZE_AT, segment.sizeBytes);
  setInt32(row, 28, segment.indexBytes);
  setInt64(row, MAX_TIMESTAMP_AT, segment.maxTimestampMs);
  setInt64(row, 40, segment.newestAtMs);
  return row;
}

export type RemoteLog = Readonly<Omit<WritableRemoteLog, "append" | "startAt">>;

/**
 * The part of a partition that the object store has: segments that follow each other without a gap. It only grows at
 * its end and shrinks at its start. The segments are packed rows, so that a snapshot of years of them is one copy.
 */
export class WritableRemoteLog {
  /** All before it has been deleted, from both tiers. It may lie inside the first segment. */
  startOffset = 0;
  sizeBytes = 0;
  count = 0;
  /** Ascending in both fields. */
  readonly epochs: RemoteEpoch[] = [];
  /** It begins with the first row, and may have room after the last. */
  #rows: Buffer = NO_BYTES;

  /** Where the next segment must begin or, if it is the only one, what it must reach past. */
  get endOffset(): number {
    return this.count === 0 ? this.startOffset : this.#endOf(this.count - 1);
  }

  get rows(): Uint8Array {
    return this.#rows.subarray(0, this.count * ROW_BYTES);
  }

  segment(index: number): RemoteSegment {
    const rows = this.#rows;
    const at = index * ROW_BYTES;
    return {
      baseOffset: getInt64(rows, at),
      endOffset: getInt64(rows, at + END_AT),
      leaderEpoch: getInt32(rows, at + 16),
      nonce: getInt32(rows, at + 20),
      sizeBytes: getInt32(rows, at + SIZE_AT),
      indexBytes: getInt32(rows, at + 28),
      maxTimestampMs: getInt64(rows, at + MAX_TIMESTAMP_AT),
      newestAtMs: getInt64(rows, at + 40),
    };
  }

  /** The first segment that ends after the offset. */
  segmentFrom(offset: number): RemoteSegment | undefined {
    const index = this.#countUpTo(offset);
    return index < this.count ? this.segment(index) : undefined;
  }

  /** The first such segment that has a record from that time or later. */
  segmentFromTime(offset: number, timestampMs: number): RemoteSegment | undefined {
    for (let index = this.#countUpTo(offset); index < this.count; index++) {
      if (this.#maxTimestampOf(index) >= timestampMs) return this.segment(index);
    }
    return undefined;
  }

  /** Of the segments that end after the offset. */
  maxTimestampFrom(offset: number): number {
    let greatestMs = -1;
    for (let index = this.#countUpTo(offset); index < this.count; index++) {
      greatestMs = Math.max(greatestMs, this.#maxTimestampOf(index));
    }
    return greatestMs;
  }

  has({ baseOffset, endOffset, leaderEpoch, nonce }: SegmentName): boolean {
    const found = this.segmentFrom(endOffset - 1);
    return (
      found?.baseOffset === baseOffset &&
      found.endOffset === endOffset &&
      found.leaderEpoch === leaderEpoch &&
      found.nonce === nonce
    );
  }

  epochAt(offset: number): number | undefined {
    return this.epochs.findLast((start) => start.startOffset <= offset)?.epoch;
  }

  append(rows: Uint8Array, epochs: readonly RemoteEpoch[]): void {
    const usedBytes = this.count * ROW_BYTES;
    if (usedBytes + rows.length > this.#rows.length) {
      this.#rows = Buffer.concat([this.rows], rows.length + Math.ceil(usedBytes * 1.25));
    }
    this.#rows.set(rows, usedBytes);
    if (this.count === 0) this.startOffset = Math.max(this.startOffset, getInt64(rows, 0));
    this.count += rows.length / ROW_BYTES;
    for (let at = 0; at < rows.length; at += ROW_BYTES) this.sizeBytes += getInt32(rows, at + SIZE_AT);
    for (const start of epochs) if (start.epoch > (this.epochs.at(-1)?.epoch ?? -1)) this.epochs.push(start);
  }

  startAt(startOffset: number): void {
    const goneCount = this.#countUpTo(startOffset);
    for (let i = 0; i < goneCount; i++) this.sizeBytes -= getInt32(this.#rows, i * ROW_BYTES + SIZE_AT);
    this.startOffset = startOffset;
    this.count -= goneCount;
    this.#rows = this.count === 0 ? NO_BYTES : this.#rows.subarray(goneCount * ROW_BYTES);
    const current = this.epochs.findLastIndex((start) => start.startOffset <= startOffset);
    this.epochs.splice(0, this.count === 0 ? Infinity : Math.max(0, current));
  }

  #countUpTo(offset: number): number {
    return countBefore(this.count, (index) => this.#endOf(index) <= offset);
  }

  #endOf(index: number): number {
    return getInt64(this.#rows, index * ROW_BYTES + END_AT);
  }

  #maxTimestampOf(index: number): number {
    return getInt64(this.#rows, index * ROW_BYTES + MAX_TIMESTAMP_AT);
  }
}
