import { MIB } from "../../base/bytes.ts";
import { baseOffsetOf, batchSizeOf, lastOffsetOf } from "../../protocol/records/batch.ts";
import { type BatchSource, scanBatches } from "../segment/batch-scan.ts";
import { type BadRange, headersFrom } from "../damage/survey.ts";

const SECTOR_BYTES = 512;
/** More than any batch's header has. */
const ZEROS_IN_A_ROW = 24;

/**
 * Whether a crash could have left these bad bytes, which have more of the log after them. A write that never reached
 * the disk reads as zeros, or leaves its file short; and a gap counts only from the checkpoint that follows it.
 * Anything else was written whole, and has changed since.
 */
export async function mayBeTorn(
  source: BatchSource,
  range: Omit<BadRange, "reason">,
  sizeBytes: number,
): Promise<boolean> {
  const { fromPosition: from, toPosition: to } = range;
  // A follower's batch after a gap fits between its neighbours. One whose base offset has changed overlaps one of them.
  const fits = (bytes: Uint8Array, at: number): boolean =>
    baseOffsetOf(bytes, at) > range.fromOffset && lastOffsetOf(bytes, at) < range.nextOffset;
  if ((await scanBatches(source, from, to, fits)) > from) return true;
  if (to === sizeBytes) {
    const [header] = await headersFrom(source, from, to, 1);
    if (header === undefined || batchSizeOf(header) !== to - from) return true;
  }
  const window = new Uint8Array(Math.min(MIB, to - from));
  let zeros = 0;
  let sectorStart = from;
  for (let position = from; position < to;) {
    const bytes = await source.readAsync(window.subarray(0, to - position), position);
    if (bytes.length === 0) return true;
    for (const byte of bytes) {
      zeros = byte === 0 ? zeros + 1 : 0;
      if (zeros === ZEROS_IN_A_ROW) return true;
      if (++position % SECTOR_BYTES !== 0 && position < to) continue;
      if (zeros >= position - sectorStart) return true;
      sectorStart = position;
    }
  }
  return false;
}
