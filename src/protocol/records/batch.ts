// The header of a record batch (magic 2), read and written in place. Callers check that the header is all there.
import { getInt16, getInt32, getInt64, setInt32, setInt64 } from "../../base/bytes.ts";
import { crc32cOfRange } from "../../base/crc32c.ts";
import { type Compression, COMPRESSIONS } from "../compression/names.ts";

export const MAGIC = 2;
export const BATCH_HEADER_BYTES = 61;
/** The base offset and the length, which the length does not count. */
export const LOG_OVERHEAD_BYTES = 12;

// Where each field starts. The CRC covers all from the attributes on.
export const LENGTH_AT = 8;
export const LEADER_EPOCH_AT = 12;
export const MAGIC_AT = 16;
export const CRC_AT = 17;
export const ATTRIBUTES_AT = 21;
export const LAST_OFFSET_DELTA_AT = 23;
export const BASE_TIMESTAMP_AT = 27;
export const MAX_TIMESTAMP_AT = 35;
export const PRODUCER_ID_AT = 43;
export const PRODUCER_EPOCH_AT = 51;
export const BASE_SEQUENCE_AT = 53;
export const RECORD_COUNT_AT = 57;

// The bits of the attributes.
export const COMPRESSION_BITS = 0x07;
export const LOG_APPEND_TIME_BIT = 0x08;
export const TRANSACTIONAL_BIT = 0x10;
export const CONTROL_BIT = 0x20;
export const DELETE_HORIZON_BIT = 0x40;
export const KNOWN_ATTRIBUTE_BITS = 0x7f;

export const NO_TIMESTAMP = -1;

export function baseOffsetOf(bytes: Uint8Array, at = 0): number {
  return getInt64(bytes, at);
}

export function lastOffsetOf(bytes: Uint8Array, at = 0): number {
  return baseOffsetOf(bytes, at) + lastOffsetDeltaOf(bytes, at);
}

/** The size of the whole batch, as its header claims. */
export function batchSizeOf(bytes: Uint8Array, at = 0): number {
  return LOG_OVERHEAD_BYTES + getInt32(bytes, at + LENGTH_AT);
}

export function leaderEpochOf(bytes: Uint8Array, at = 0): number {
  return getInt32(bytes, at + LEADER_EPOCH_AT);
}

export function magicOf(bytes: Uint8Array, at = 0): number {
  return (bytes[at + MAGIC_AT]! << 24) >> 24;
}

/** The low byte, which holds every bit that has a meaning. */
export function attributesOf(bytes: Uint8Array, at = 0): number {
  return bytes[at + ATTRIBUTES_AT + 1]!;
}

export function lastOffsetDeltaOf(bytes: Uint8Array, at = 0): number {
  return getInt32(bytes, at + LAST_OFFSET_DELTA_AT);
}

export function baseTimestampOf(bytes: Uint8Array, at = 0): number {
  return getInt64(bytes, at + BASE_TIMESTAMP_AT);
}

export function maxTimestampOf(bytes: Uint8Array, at = 0): number {
  return getInt64(bytes, at + MAX_TIMESTAMP_AT);
}

export function producerIdOf(bytes: Uint8Array, at = 0): number {
  return getInt64(bytes, at + PRODUCER_ID_AT);
}

export function producerEpochOf(bytes: Uint8Array, at = 0): number {
  return getInt16(bytes, at + PRODUCER_EPOCH_AT);
}

export function baseSequenceOf(bytes: Uint8Array, at = 0): number {
  return getInt32(bytes, at + BASE_SEQUENCE_AT);
}

export function recordCountOf(bytes: Uint8Array, at = 0): number {
  return getInt32(bytes, at + RECORD_COUNT_AT);
}

/** Undefined for an id that names no codec; no stored batch has one. */
export function compressionOf(bytes: Uint8Array, at = 0): Compression | undefined {
  return COMPRESSIONS[attributesOf(bytes, at) & COMPRESSION_BITS];
}

/** Whether every record's timestamp is the batch's largest, which the broker set. */
export function isLogAppendTime(bytes: Uint8Array, at = 0): boolean {
  return (attributesOf(bytes, at) & LOG_APPEND_TIME_BIT) !== 0;
}

/** The timestamp that a consumer sees on a record of this batch. */
export function recordTimestampOf(batch: Uint8Array, timestampDeltaMs: number): number {
  return isLogAppendTime(batch) ? maxTimestampOf(batch) : baseTimestampOf(batch) + timestampDeltaMs;
}

export function isTransactional(bytes: Uint8Array, at = 0): boolean {
  return (attributesOf(bytes, at) & TRANSACTIONAL_BIT) !== 0;
}

export function isControl(bytes: Uint8Array, at = 0): boolean {
  return (attributesOf(bytes, at) & CONTROL_BIT) !== 0;
}

/** The whole batch must be there. */
export function hasValidCrc(bytes: Uint8Array, at = 0): boolean {
  return getInt32(bytes, at + CRC_AT) === checksum(bytes, at);
}

export function renewCrc(batch: Uint8Array): void {
  setInt32(batch, CRC_AT, checksum(batch, 0));
}

/** Sets the two fields that the leader owns. The CRC covers neither. */
export function stampBatch(batch: Uint8Array, baseOffset: number, leaderEpoch: number): void {
  setInt64(batch, 0, baseOffset);
  setInt32(batch, LEADER_EPOCH_AT, leaderEpoch);
}

function checksum(bytes: Uint8Array, at: number): number {
  return crc32cOfRange(bytes, at + ATTRIBUTES_AT, at + batchSizeOf(bytes, at));
}
