import type { Host } from "../../base/host.ts";
import { BATCH_HEADER_BYTES, batchSizeOf, lastOffsetDeltaOf } from "../../protocol/records/batch.ts";
import type { Indexes } from "../segment/indexes.ts";
import type { OpenTransactions } from "../open-transactions.ts";
import type { Damage } from "../checkpoint/saved-state.ts";
import type { SegmentFile } from "../segment/segment-file.ts";

/** A batch header, and one record with a four-byte key and a six-byte value. */
const MARKER_BYTES = 78;

/**
 * Aborts the open transactions if damage that starts at that offset may have taken a marker. Left open, one would hold
 * up consumers for ever, or be committed by the marker of its producer's next transaction.
 */
export async function abortInDoubt(
  host: Host,
  file: Pick<SegmentFile, "path" | "readAsync">,
  damage: Damage,
  fromOffset: number,
  transactions: OpenTransactions | undefined,
  indexes: Indexes,
): Promise<void> {
  if (!transactions?.all().length || damage.nextOffset <= fromOffset) return;
  const isThere = host.disk.sizeOf(file.path) !== undefined;
  const header = isThere ? await file.readAsync(new Uint8Array(BATCH_HEADER_BYTES), damage.fromPosition) : undefined;
  if (header?.length === BATCH_HEADER_BYTES && isOneDataBatch(header, damage, fromOffset)) return;
  for (const abort of transactions.abandon(damage.nextOffset - 1)) {
    indexes.addAbort(abort);
    host.logger.error(
      `Damage in ${file.path} may have taken the marker of producer ${abort.producerId}'s transaction, so its ` +
        `records from offset ${abort.firstOffset} to ${abort.markerOffset} count as aborted.`,
    );
  }
}

/** It shows in a header that accounts for all the lost offsets, or for all the lost bytes. */
function isOneDataBatch(header: Uint8Array, damage: Damage, fromOffset: number): boolean {
  const sizeBytes = damage.toPosition - damage.fromPosition;
  const fits = lastOffsetDeltaOf(header) + 1 === damage.nextOffset - fromOffset || batchSizeOf(header) === sizeBytes;
  return fits && sizeBytes > MARKER_BYTES;
}
