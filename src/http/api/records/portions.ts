import { KIB, MIB } from "../../../base/bytes.ts";
import * as layout from "../../../protocol/records/batch.ts";
import type { Lane } from "./lane.ts";

export const ROUND_BYTES = 2 * MIB;
const FIRST_BYTES = 16 * KIB;
const MOST_BYTES = MIB;
const GROWTH = 4;
/** A search going backward takes about this much of a partition at least, since few of its records will match. */
const SEARCH_WINDOW_BYTES = 32 * KIB;

/**
 * How much each round of a scan fetches for each lane. A fetch cannot be told where to stop, and going backward all that
 * follows a lane's window is wasted, so there the size is estimated from the batches seen so far.
 */
export class Portions {
  readonly #isSearch: boolean;
  #roundBytes = FIRST_BYTES;
  readonly #seen = { batches: 0, offsets: 0, sizeBytes: 0 };

  constructor(isSearch: boolean) {
    this.#isSearch = isSearch;
  }

  note(batch: Uint8Array): void {
    this.#seen.batches++;
    this.#seen.offsets += layout.lastOffsetOf(batch) - layout.baseOffsetOf(batch) + 1;
    this.#seen.sizeBytes += batch.length;
  }

  /** Bytes for each of the lanes, or for as many of the first as a round has room for. */
  next(lanes: readonly Lane[]): Map<Lane, number> {
    const portions = new Map<Lane, number>();
    let roomBytes = ROUND_BYTES;
    for (const lane of lanes) {
      const isEstimated = lane.isBackward && this.#seen.batches > 0;
      const sizeBytes = isEstimated ? this.#forWindow(lane) : this.#roundBytes;
      if (isEstimated && (roomBytes -= sizeBytes) < 0) break;
      portions.set(lane, sizeBytes);
    }
    this.#roundBytes = Math.min(MOST_BYTES, GROWTH * this.#roundBytes);
    return portions;
  }

  #forWindow(lane: Lane): number {
    const { batches, offsets, sizeBytes } = this.#seen;
    const bytesPerOffset = sizeBytes / offsets;
    if (this.#isSearch) lane.widen(Math.floor(SEARCH_WINDOW_BYTES / bytesPerOffset));
    // The window may begin inside a batch.
    const likelyBytes = (lane.untilOffset - lane.fetchOffset) * bytesPerOffset + sizeBytes / batches;
    return Math.min(MOST_BYTES, Math.ceil(likelyBytes * GROWTH ** lane.emptyFetches));
  }
}
