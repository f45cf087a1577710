// What a checkpoint stores of each log: all that start-up would otherwise have to scan the segments for.
import { Codec } from "../../protocol/codec.ts";
import { array, bool, int16, int32, int64, type Read, struct, uuid } from "../../protocol/schema.ts";

const indexSummary = struct({ count: int32, crc: int32 });

const indexes = {
  offsets: indexSummary,
  times: indexSummary,
  aborts: indexSummary,
  maxTimestampMs: int64,
  /** The last offset of the first batch that has that timestamp, less the segment's base offset. */
  maxTimestampAt: int32,
  indexedPosition: int32,
  indexedTimestampMs: int64,
};

const damage = { fromPosition: int32, toPosition: int32, nextOffset: int64 };

/** `position` is that of its first batch, in the segment that holds `firstOffset`. */
const transaction = { producerId: int64, firstOffset: int64, position: int32 };

const ending = { ...transaction, markerOffset: int64 };

const segment = {
  baseOffset: int64,
  /** How often compaction has rewritten it. */
  revision: int32,
  /** Whether a batch may start after where the one before it ended, as compaction leaves them. */
  hasGaps: bool,
  sizeBytes: int32,
  /** The time that `segment.ms` counts from. */
  startedAtMs: int64,
  /** When it was last appended to, by the broker's clock. */
  modifiedAtMs: int64,
  /** What the index of aborts needs to be rebuilt from this segment alone. */
  openAtStart: array(transaction),
  indexes: struct(indexes),
  damages: array(damage),
};

const batch = { firstSequence: int32, lastOffsetDelta: int32, baseOffset: int64, timestampMs: int64 };

const producer = {
  id: int64,
  epoch: int16,
  /** Of its last marker, or -1. */
  coordinatorEpoch: int32,
  seenAtMs: int64,
  /** Of its last batch or marker, or -1 before the first. */
  lastOffset: int64,
  lastTimestampMs: int64,
  batches: array(batch),
};

const stretch = { fromOffset: int64, before: array(producer) };

const epoch = { epoch: int32, startOffset: int64 };

const log = {
  topicId: uuid,
  partition: int32,
  generation: int32,
  startOffset: int64,
  endOffset: int64,
  cleanOffset: int64,
  deletesDueAtMs: int64,
  segments: array(segment),
  epochs: array(epoch),
  producers: array(producer),
  transactions: array(transaction),
  /** -1 is the end offset. */
  highWatermark: int64.default(-1).tagged(0),
  /** In the segment that holds that offset, unless it starts there. */
  highWatermarkPosition: int32.tagged(1),
  /** Those whose markers are not below the high watermark, in the order of their markers. */
  endingTransactions: array(ending).tagged(2),
  /** Empty for a log that has no other replica. */
  producerHistory: array(stretch).tagged(3),
  /** Whether the files may still hold what was cut: all from the last segment on, and the tail of the one before. */
  hasUncutFiles: bool.tagged(4),
  isInDoubt: bool.tagged(5),
};

export const savedLogCodec = new Codec(log, 0);
export const producersCodec = new Codec({ producers: array(producer) }, 0);

export type SavedLog = Read<typeof log>;
export type SavedSegment = Read<typeof segment>;
export type SavedIndexes = Read<typeof indexes>;
/** Bytes of a segment that cannot be served. The records after them start at `nextOffset`. */
export type Damage = Read<typeof damage>;
export type Producer = Read<typeof producer>;
export type ProducedBatch = Read<typeof batch>;
export type OpenTransaction = Read<typeof transaction>;
export type EndingTransaction = Read<typeof ending>;
export type SavedStretch = Read<typeof stretch>;
export type EpochStart = Read<typeof epoch>;

/** Whether the log's directory was durable by then. A log that was cut before its first write may have had none. */
export function hadFiles(saved: SavedLog | undefined): boolean {
  return saved !== undefined && saved.endOffset > 0 && (saved.segments.length > 1 || !saved.hasUncutFiles);
}
