// Reads a segment's file from one batch to the next, off the event loop, trusting nothing in it.
import { getInt32, MIB, view } from "../../base/bytes.ts";
import { crc32c } from "../../base/crc32c.ts";
import {
  ATTRIBUTES_AT,
  BATCH_HEADER_BYTES,
  baseOffsetOf,
  batchSizeOf,
  CRC_AT,
  hasValidCrc,
  magicOf,
} from "../../protocol/records/batch.ts";

const WINDOW_BYTES = MIB;
/** A fresh window for each scan would set off a full garbage collection every few dozen fetches. */
const spareWindows: Buffer[] = [];
const MAX_SPARE_WINDOWS = 4;
/** A larger length may be damage, and gets no memory until the checksum has borne it out. */
const BELIEVED_BYTES = 8 * MIB;

export interface BatchSource {
  /** Returns fewer bytes only where the file ends. */
  readAsync(into: Uint8Array, position: number): Promise<Uint8Array>;
}

/** Whether a header at `at` could begin a batch that fits in `roomBytes`. */
export function looksLikeBatch(bytes: Uint8Array, at: number, roomBytes: number): boolean {
  const sizeBytes = batchSizeOf(bytes, at);
  return magicOf(bytes, at) === 2 && sizeBytes >= BATCH_HEADER_BYTES && sizeBytes <= roomBytes;
}

/** Returns whether it accepts the batch at `at`, which lies at `position` of its file. */
export type BatchVisitor = (bytes: Uint8Array, at: number, position: number) => boolean;

/** A scan without its I/O: until it has ended, read from `position`, and pass the bytes to `take`. */
export class BatchScan {
  /** Of the first batch that has not been accepted. */
  position: number;
  readonly #to: number;
  readonly #visit: BatchVisitor;
  #isStuck = false;

  constructor(from: number, to: number, visit: BatchVisitor) {
    this.position = from;
    this.#to = to;
    this.#visit = visit;
  }

  get hasEnded(): boolean {
    return this.#isStuck || this.#to - this.position < BATCH_HEADER_BYTES;
  }

  /** Returns the size of the next batch if a read of `askedBytes` cannot hold it, and otherwise 0. */
  take(bytes: Uint8Array, askedBytes: number): number {
    let at = 0;
    while (!this.hasEnded && at + BATCH_HEADER_BYTES <= bytes.length) {
      const sizeBytes = batchSizeOf(bytes, at);
      const isPlausible = looksLikeBatch(bytes, at, this.#to - this.position);
      if (isPlausible && at + sizeBytes > bytes.length) break;
      this.#isStuck = !(isPlausible && hasValidCrc(bytes, at) && this.#visit(bytes, at, this.position));
      if (this.#isStuck) return 0;
      at += sizeBytes;
      this.position += sizeBytes;
    }
    if (at > 0) return 0;
    this.#isStuck = bytes.length < askedBytes;
    return this.#isStuck ? 0 : batchSizeOf(bytes, 0);
  }
}

/**
 * Visits each whole, correctly checksummed batch between two positions, while `visit` returns true. Returns the
 * position of the first batch that was not accepted.
 */
export async function scanBatches(file: BatchSource, from: number, to: number, visit: BatchVisitor): Promise<number> {
  const scan = new BatchScan(from, to, visit);
  if (scan.hasEnded) return scan.position;
  const reused = spareWindows.pop() ?? Buffer.allocUnsafeSlow(WINDOW_BYTES);
  let window = reused.subarray(0, to - from);
  while (!scan.hasEnded) {
    const neededBytes = scan.take(await file.readAsync(window, scan.position), window.length);
    if (neededBytes > BELIEVED_BYTES && !(await passesChecksum(file, scan.position, window))) break;
    if (neededBytes > 0) window = Buffer.allocUnsafe(neededBytes);
  }
  if (spareWindows.length < MAX_SPARE_WINDOWS) spareWindows.push(reused);
  return scan.position;
}

/** For a batch that is larger than the window, which holds its start and is then overwritten. */
async function passesChecksum(file: BatchSource, position: number, window: Uint8Array): Promise<boolean> {
  const [end, dueCrc] = [position + batchSizeOf(window), getInt32(window, CRC_AT)];
  let crc = 0;
  for (let from = position + ATTRIBUTES_AT; from < end; from += window.length) {
    crc = crc32c(await file.readAsync(view(window, 0, Math.min(window.length, end - from)), from), crc);
  }
  return crc === dueCrc;
}

export interface BatchStart {
  readonly position: number;
  readonly baseOffset: number;
}

/** The first sound batch after the damaged one at `damagedAt` whose base offset is one that `expected` allows. */
export async function findBatchAfterDamage(
  file: BatchSource,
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
    if (bytes.length === 0) break;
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
