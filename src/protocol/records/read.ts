import { asBuffer, view } from "../../base/bytes.ts";
import type { Compression } from "../compression/names.ts";
import { MalformedError } from "../reader.ts";
import * as layout from "./batch.ts";
import { Cursor } from "./cursor.ts";
import { storedRecords } from "./pack.ts";

export interface DecodedRecord {
  readonly offset: number;
  readonly timestampMs: number;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: { readonly key: string; readonly value: Buffer | null }[];
  /** How many there are, if they were over the limits and so are all left out. */
  readonly omittedHeaders?: number;
}

/** For one record. */
export interface HeaderLimits {
  readonly count: number;
  readonly sizeBytes: number;
}

export interface DecodedBatch {
  readonly baseOffset: number;
  readonly lastOffset: number;
  readonly leaderEpoch: number;
  readonly compression: Compression;
  readonly logAppendTime: boolean;
  readonly transactional: boolean;
  readonly control: boolean;
  readonly maxTimestampMs: number;
  readonly producerId: number;
  readonly producerEpoch: number;
  readonly baseSequence: number;
  readonly records: DecodedRecord[];
}

/** Windows on each of a run of batches. A fetch may end inside one, which is left out. Throws `MalformedError`. */
export function* batchesIn(bytes: Uint8Array): Generator<Uint8Array> {
  for (let at = 0; at + layout.LOG_OVERHEAD_BYTES <= bytes.length;) {
    const sizeBytes = layout.batchSizeOf(bytes, at);
    if (sizeBytes < layout.BATCH_HEADER_BYTES) throw new MalformedError("a batch is shorter than its header");
    if (at + sizeBytes > bytes.length) break;
    yield view(bytes, at, at + sizeBytes);
    at += sizeBytes;
  }
}

/** Decodes a run of batches into copies. Throws `MalformedError`. */
export function readBatches(bytes: Uint8Array): DecodedBatch[] {
  return Array.from(batchesIn(bytes), readBatch);
}

/** A batch's records, as copies, one at a time. Throws `MalformedError`, perhaps only after some of them. */
export function* checkedRecords(batch: Uint8Array): Generator<DecodedRecord> {
  if (layout.magicOf(batch) !== layout.MAGIC) throw new MalformedError("a batch is not in format 2");
  if (!layout.hasValidCrc(batch)) throw new MalformedError("a batch fails its checksum");
  const cursor = new Cursor(Buffer.from(storedRecords(batch)));
  let count = 0;
  for (; cursor.at < cursor.bytes.length; count++) yield readRecord(cursor, batch);
  if (count !== layout.recordCountOf(batch)) throw new MalformedError("a batch miscounts its records");
}

export function readBatch(batch: Uint8Array): DecodedBatch {
  const records = [...checkedRecords(batch)];
  return {
    baseOffset: layout.baseOffsetOf(batch),
    lastOffset: layout.lastOffsetOf(batch),
    leaderEpoch: layout.leaderEpochOf(batch),
    compression: layout.compressionOf(batch)!,
    logAppendTime: layout.isLogAppendTime(batch),
    transactional: layout.isTransactional(batch),
    control: layout.isControl(batch),
    maxTimestampMs: layout.maxTimestampOf(batch),
    producerId: layout.producerIdOf(batch),
    producerEpoch: layout.producerEpochOf(batch),
    baseSequence: layout.baseSequenceOf(batch),
    records,
  };
}

/** The record at the cursor, which moves past it. Throws `MalformedError`. */
export function readRecord(cursor: Cursor, batch: Uint8Array, limits?: HeaderLimits): DecodedRecord {
  const end = cursor.enterRecord();
  const timestampMs = layout.recordTimestampOf(batch, cursor.signed());
  const offset = layout.baseOffsetOf(batch) + cursor.signed();
  const key = readPayload(cursor);
  const value = readPayload(cursor);
  const headers: DecodedRecord["headers"] = [];
  const headerCount = cursor.signed();
  const isSound = cursor.at <= end && end <= cursor.bytes.length;
  if (limits !== undefined && isSound && (headerCount > limits.count || end - cursor.at > limits.sizeBytes)) {
    cursor.at = end;
    return { offset, timestampMs, key, value, headers, omittedHeaders: headerCount };
  }
  while (headers.length < headerCount) {
    const name = readPayload(cursor);
    if (name === null) throw new MalformedError("a record's header has no name");
    headers.push({ key: name.toString(), value: readPayload(cursor) });
  }
  if (headerCount < 0 || cursor.at !== end || end > cursor.bytes.length) {
    throw new MalformedError("a record's fields do not fill its length");
  }
  return { offset, timestampMs, key, value, headers };
}

function readPayload(cursor: Cursor): Buffer | null {
  const length = cursor.signed();
  if (length < 0) return null;
  const start = cursor.at;
  cursor.at += length;
  if (!(cursor.at <= cursor.bytes.length)) throw new MalformedError("a record runs past the end of its batch");
  return asBuffer(view(cursor.bytes, start, cursor.at));
}
