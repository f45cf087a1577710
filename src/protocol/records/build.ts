import { KIB, setInt16, setInt32, setInt64 } from "../../base/bytes.ts";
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

/** Coordinators build a batch for each request, so the writers are kept unless they have grown large. */
const MAX_SCRATCH_BYTES = 64 * KIB;
let scratch: { body: Writer; fields: Writer } | undefined;

export function buildBatch(records: readonly NewRecord[], options: BatchOptions = {}): Buffer {
  const defaultTimestampMs = options.timestampMs ?? layout.NO_TIMESTAMP;
  const baseTimestampMs = records[0]?.timestampMs ?? defaultTimestampMs;
  let maxTimestampMs = layout.NO_TIMESTAMP;
  let offsetDelta = -1;
  const { body, fields } = scratch ?? { body: new Writer(), fields: new Writer() };
  body.reset();
  for (const [index, record] of records.entries()) {
    const timestampMs = record.timestampMs ?? defaultTimestampMs;
    maxTimestampMs = Math.max(maxTimestampMs, timestampMs);
    offsetDelta = record.offsetDelta ?? index;
    fields.reset();
    writeFields(fields, record, timestampMs - baseTimestampMs, offsetDelta);
    writePayload(body, fields.view(0, fields.length));
  }

  scratch = body.length <= MAX_SCRATCH_BYTES ? { body, fields } : undefined;

  const header = Buffer.allocUnsafe(layout.BATCH_HEADER_BYTES).fill(0);
  layout.stampBatch(header, options.baseOffset ?? 0, options.leaderEpoch ?? -1);
  header[layout.MAGIC_AT] = layout.MAGIC;
  const attributes =
    (options.transactional ? layout.TRANSACTIONAL_BIT : 0) | (options.control ? layout.CONTROL_BIT : 0);
  setInt16(header, layout.ATTRIBUTES_AT, attributes);
  setInt32(header, layout.LAST_OFFSET_DELTA_AT, offsetDelta);
  setInt64(header, layout.BASE_TIMESTAMP_AT, baseTimestampMs);
  setInt64(header, layout.MAX_TIMESTAMP_AT, maxTimestampMs);
  setInt64(header, layout.PRODUCER_ID_AT, options.producerId ?? -1);
  setInt16(header, layout.PRODUCER_EPOCH_AT, options.producerEpoch ?? -1);
  setInt32(header, layout.BASE_SEQUENCE_AT, options.baseSequence ?? -1);
  setInt32(header, layout.RECORD_COUNT_AT, records.length);
  return packRecords(header, body.view(0, body.length), options.compression ?? "none", options.compressionLevel);
}

function writeFields(writer: Writer, record: NewRecord, timestampDeltaMs: number, offsetDelta: number): void {
  const { key = null, value = null, headers = [] } = record;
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
  const magnitude = value < 0 ? -value - 1 : value;
  let byte = (magnitude % 64) * 2 + (value < 0 ? 1 : 0);
  for (let rest = Math.floor(magnitude / 64); rest > 0; rest = Math.floor(rest / 128)) {
    writer.int8(byte | 0x80);
    byte = rest % 128;
  }
  writer.int8(byte);
}
