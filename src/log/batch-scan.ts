// Reads a segment's file from one batch to the next, off the event loop, trusting nothing in it.
import { MIB } from "../base/bytes.ts";
import { BATCH_HEADER_BYTES, baseOffsetOf, batchSizeOf, hasValidCrc, magicOf } from "../protocol/records/batch.ts";
import type { SegmentFile } from "./segment-file.ts";

const WINDOW_BYTES = MIB;

/** Whether a header at `at` could begin a batch that fits in `roomBytes`. */
export function looksLikeBatch(bytes: Uint8Array, at: number, roomBytes: number): boolean {
  const sizeBytes = batchSizeOf(bytes, at);
  return magicOf(bytes, at) === 2 && sizeBytes >= BATCH_HEADER_BYTES && sizeBytes <= roomBytes;
}

/**
 * Visits each whole, correctly checksummed batch between two positions, while `visit` returns true. Returns the
 * position of the first batch that was not accepted.
 */
export async function scanBatches(
  file: SegmentFile,
  from: number,
  to: number,
  visit: (bytes: Uint8Array, at: number, position: number) => boolean,
): Promise<number> {
  let position = from;
  let window = Buffer.allocUnsafe(Math.max(0, Math.min(WINDOW_BYTES, to - from)));
  while (to - position >= BATCH_HEADER_BYTES) {
    const bytes = await file.readAsync(window, position);
    let at = 0;
    while (position < to && at + BATCH_HEADER_BYTES <= bytes.length) {
      if (!looksLikeBatch(bytes, at, to - position)) return position;
      const sizeBytes = batchSizeOf(bytes, at);
      if (at + sizeBytes > bytes.length) break;
      if (!hasValidCrc(bytes, at) || !visit(bytes, at, position)) return position;
      at += sizeBytes;
      position += sizeBytes;
    }
    if (at > 0) continue;
    if (bytes.length < window.length) break;
    window = Buffer.allocUnsafe(batchSizeOf(bytes, 0));
  }
  return position;
}

export interface BatchStart {
  readonly position: number;
  readonly baseOffset: number;
}

/** The first sound batch after the damaged one at `damagedAt` whose base offset is one that `expected` allows. */
export async function findBatchAfterDamage(
  file: SegmentFile,
  damagedAt: number,
  to: number,
  expected: (baseOffset: number) => boolean,
): Promise<BatchStart | undefined> {
  const soundAt = async (position: number): Promise<BatchStart | undefined> => {
    let start: BatchStart | undefined;
    await scanBatches(file, position, to, (bytes, at) => {
      const baseOffset = baseOffsetOf(bytes, at);
      if (expected(baseOffset)) start = { position, baseOffset };
      return false;
    });
    return start;
  };
  const window = Buffer.allocUnsafe(WINDOW_BYTES);
  for (let from = damagedAt; from < to; from += WINDOW_BYTES - BATCH_HEADER_BYTES) {
    const bytes = await file.readAsync(window, from);
    for (let at = 0; at + BATCH_HEADER_BYTES <= bytes.length; at++) {
      if (!looksLikeBatch(bytes, at, to - from - at)) continue;
      // The damaged batch's own length is tried first, since a record's value may itself look like a batch.
      const isDamaged = from + at === damagedAt;
      if (!isDamaged && !expected(baseOffsetOf(bytes, at))) continue;
      const start = await soundAt(isDamaged ? damagedAt + batchSizeOf(bytes, at) : from + at);
      if (start !== undefined) return start;
    }
  }
  return undefined;
}
