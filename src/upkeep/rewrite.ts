// Makes a batch of some of another's records. Its offsets, its producer and its sequence numbers stay as they were.
import { NO_BYTES, setInt32, setInt64, view } from "../base/bytes.ts";
import * as layout from "../protocol/records/batch.ts";
import { writeSigned } from "../protocol/records/build.ts";
import { Cursor } from "../protocol/records/cursor.ts";
import { packRecords } from "../protocol/records/pack.ts";
import { type BatchPolicy, compressionLevel } from "../protocol/records/policy.ts";
import { Writer } from "../protocol/writer.ts";

/** Numbers up to this can be added and subtracted exactly. */
export const EXACT_MS = 2 ** 51;

/** The records that stay. They have been moved to the front of the batch's plain records. */
export interface Survivors {
  readonly records: Uint8Array;
  readonly count: number;
  readonly maxTimestampDeltaMs: number;
}

/** When the batch's tombstones, or its marker, may go; undefined until compaction has first kept them (KIP-534). */
export function deleteHorizonOf(batch: Uint8Array): number | undefined {
  return layout.attributesOf(batch) & layout.DELETE_HORIZON_BIT ? layout.baseTimestampOf(batch) : undefined;
}

/** It overwrites the batch. With no record it has no timestamp, so that no search by time ends at it. */
export function emptied(batch: Uint8Array): Uint8Array {
  batch[layout.ATTRIBUTES_AT + 1]! &= ~layout.DELETE_HORIZON_BIT;
  setInt64(batch, layout.BASE_TIMESTAMP_AT, layout.NO_TIMESTAMP);
  setInt64(batch, layout.MAX_TIMESTAMP_AT, layout.NO_TIMESTAMP);
  setInt32(batch, layout.RECORD_COUNT_AT, 0);
  return packRecords(batch, NO_BYTES, "none");
}

/** It overwrites the batch, and may be a window on it. */
export function rewritten(
  batch: Uint8Array,
  { records, count, maxTimestampDeltaMs }: Survivors,
  newHorizonMs: number | undefined,
  policy: BatchPolicy,
): Uint8Array {
  const compression = layout.compressionOf(batch)!;
  const baseTimestampMs = layout.baseTimestampOf(batch);
  setInt32(batch, layout.RECORD_COUNT_AT, count);
  if (!layout.isLogAppendTime(batch) && isExact(baseTimestampMs, maxTimestampDeltaMs)) {
    setInt64(batch, layout.MAX_TIMESTAMP_AT, baseTimestampMs + maxTimestampDeltaMs);
  }
  if (compression !== "none" || newHorizonMs !== undefined) {
    const body = newHorizonMs === undefined ? records : setHorizon(batch, records, newHorizonMs);
    return packRecords(batch, body, compression, compressionLevel(policy, compression));
  }
  const shorter = view(batch, 0, layout.BATCH_HEADER_BYTES + records.length);
  setInt32(shorter, layout.LENGTH_AT, shorter.length - layout.LOG_OVERHEAD_BYTES);
  layout.renewCrc(shorter);
  return shorter;
}

function isExact(aMs: number, bMs: number): boolean {
  return Math.abs(aMs) <= EXACT_MS && Math.abs(bMs) <= EXACT_MS;
}

/** The horizon takes the place of the base timestamp. Returns the records with their deltas counted from it. */
function setHorizon(batch: Uint8Array, records: Uint8Array, horizonMs: number): Uint8Array {
  const header = new DataView(batch.buffer, batch.byteOffset);
  const exactShiftMs = header.getBigInt64(layout.BASE_TIMESTAMP_AT) - BigInt(horizonMs);
  const shiftMs = Number(exactShiftMs);
  batch[layout.ATTRIBUTES_AT + 1]! |= layout.DELETE_HORIZON_BIT;
  setInt64(batch, layout.BASE_TIMESTAMP_AT, horizonMs);
  const body = new Writer(2 * records.length);
  const delta = new Writer();
  for (const cursor = new Cursor(records); cursor.at < records.length;) {
    const end = cursor.enterRecord();
    const deltaAt = cursor.at;
    const deltaMs = cursor.signed();
    delta.reset();
    if (isExact(deltaMs, shiftMs)) {
      writeSigned(delta, deltaMs + shiftMs);
    } else {
      cursor.at = deltaAt;
      writeExactSigned(delta, cursor.exactSigned() + exactShiftMs);
    }
    writeSigned(body, 1 + delta.length + end - cursor.at);
    body.int8(records[deltaAt - 1]!);
    body.raw(delta.written());
    body.raw(view(records, cursor.at, end));
    cursor.at = end;
  }
  return body.written();
}

/** It wraps at 64 bits, as a reader's sum does. */
function writeExactSigned(writer: Writer, value: bigint): void {
  const wrapped = BigInt.asIntN(64, value);
  let zigzag = (wrapped << 1n) ^ (wrapped >> 63n);
  for (; zigzag > 0x7fn; zigzag >>= 7n) writer.int8(Number(zigzag & 0x7fn) | 0x80);
  writer.int8(Number(zigzag));
}
