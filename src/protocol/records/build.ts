import { view } from "../../base/bytes.ts";
import type { Compression } from "../compression/names.ts";
import { Writer } from "../writer.ts";
import * as layout from "./batch.ts";
import { packRecords } from "./pack.ts";

/** Text is written as UTF-8. */
export type Payload = Uint8Array | string | null;

export interface NewRecord {
  readonly key?: Payload;
  readonly value?: Payload;
  readonly headers?: readonly { readonly key: string; readonly value: Payload }[];
  /** By default, the batch's. */
  readonly timestampMs?: number;
  /** By default, the record's place in the batch. Only compaction leaves gaps. */
  readonly offsetDelta?: number;
}

export interface BatchOptions {
  readonly compression?: Compression;
  readonly compressionLevel?: number;
  readonly baseOffset?: number;
  readonly leaderEpoch?: number;
  /** For records that have none of their own. By default they have no timestamp. */
  readonly timestampMs?: number;
  readonly producerId?: number;
  readonly producerEpoch?: number;
  readonly baseSequence?: number;
  readonly transactional?: boolean;
  readonly control?: boolean;
}

const NO_HEADERS: NonNullable<NewRecord["headers"]> = [];

/** Coordinators build a batch for each request, so it is measured first and then written once, in its place. */
export function buildBatch(records: readonly NewRecord[], options: BatchOptions = {}): Buffer {
  const { timestampMs: defaultTimestampMs = layout.NO_TIMESTAMP, compression = "none" } = options;
  const baseTimestampMs = records[0]?.timestampMs ?? defaultTimestampMs;
  let maxTimestampMs = layout.NO_TIMESTAMP;
  let lastOffsetDelta = -1;
  let batchBytes = layout.BATCH_HEADER_BYTES;
  const sizesBytes = records.map((record, index) => {
    const timestampMs = record.timestampMs ?? defaultTimestampMs;
    maxTimestampMs = Math.max(maxTimestampMs, timestampMs);
    lastOffsetDelta = record.offsetDelta ?? index;
    const sizeBytes = sizeOfFields(record, timestampMs - baseTimestampMs, lastOffsetDelta);
    batchBytes += sizeOfSigned(sizeBytes) + sizeBytes;
    return sizeBytes;
  });

  const writer = new Writer(batchBytes);
  writer.int64(options.baseOffset ?? 0);
  writer.int32(batchBytes - layout.LOG_OVERHEAD_BYTES);
  writer.int32(options.leaderEpoch ?? -1);
  writer.int8(layout.MAGIC);
  // The place of the CRC.
  writer.int32(0);
  writer.int16((options.transactional ? layout.TRANSACTIONAL_BIT : 0) | (options.control ? layout.CONTROL_BIT : 0));
  writer.int32(lastOffsetDelta);
  writer.int64(baseTimestampMs);
  writer.int64(maxTimestampMs);
  writer.int64(options.producerId ?? -1);
  writer.int16(options.producerEpoch ?? -1);
  writer.int32(options.baseSequence ?? -1);
  writer.int32(records.length);
  for (let index = 0; index < records.length; index++) {
    const record = records[index]!;
    writeSigned(writer, sizesBytes[index]!);
    const timestampDeltaMs = (record.timestampMs ?? defaultTimestampMs) - baseTimestampMs;
    writeFields(writer, record, timestampDeltaMs, record.offsetDelta ?? index);
  }

  const batch = writer.written();
  if (compression !== "none") {
    return packRecords(
      batch,
      view(batch, layout.BATCH_HEADER_BYTES, batchBytes),
      compression,
      options.compressionLevel,
    );
  }
  layout.renewCrc(batch);
  return batch;
}

function sizeOfFields(record: NewRecord, timestampDeltaMs: number, offsetDelta: number): number {
  const { key = null, value = null, headers = NO_HEADERS } = record;
  let sizeBytes = 1 + sizeOfSigned(timestampDeltaMs) + sizeOfSigned(offsetDelta) + sizeOfSigned(headers.length);
  for (const header of headers) sizeBytes += sizeOfPayload(header.key) + sizeOfPayload(header.value);
  return sizeBytes + sizeOfPayload(key) + sizeOfPayload(value);
}

function sizeOfPayload(payload: Payload): number {
  if (payload === null) return sizeOfSigned(-1);
  const sizeBytes = typeof payload === "string" ? Buffer.byteLength(payload) : payload.length;
  return sizeOfSigned(sizeBytes) + sizeBytes;
}

export function sizeOfSigned(value: number): number {
  let sizeBytes = 1;
  for (let limit = 64; value >= limit || value < -limit; limit *= 128) sizeBytes++;
  return sizeBytes;
}

function writeFields(writer: Writer, record: NewRecord, timestampDeltaMs: number, offsetDelta: number): void {
  const { key = null, value = null, headers = NO_HEADERS } = record;
  writer.int8(0);
  writeSigned(writer, timestampDeltaMs);
  writeSigned(writer, offsetDelta);
  writePayload(writer, key);
  writePayload(writer, value);
  writeSigned(writer, headers.length);
  for (const header of headers) {
    writePayload(writer, header.key);
    writePayload(writer, header.value);
  }
}

function writePayload(writer: Writer, payload: Payload): void {
  const bytes = typeof payload === "string" ? Buffer.from(payload) : payload;
  writeSigned(writer, bytes?.length ?? -1);
  if (bytes !== null) writer.raw(bytes);
}

/** A zigzag varint: the sign is the lowest bit. It is kept apart, so that all 53 bits of a number stay exact. */
export function writeSigned(writer: Writer, value: number): void {
  if (value >= 0 && value < 64) return writer.int8(value * 2);
  const magnitude = value < 0 ? -value - 1 : value;
  let byte = (magnitude % 64) * 2 + (value < 0 ? 1 : 0);
  for (let rest = Math.floor(magnitude / 64); rest > 0; rest = Math.floor(rest / 128)) {
    writer.int8(byte | 0x80);
    byte = rest % 128;
  }
  writer.int8(byte);
}
