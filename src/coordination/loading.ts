import { KIB } from "../base/bytes.ts";
import { FileGoneError } from "../log/directory/descriptors.ts";
import { isControl } from "../protocol/records/batch.ts";
import { markerIn } from "../protocol/records/marker.ts";
import { batchesIn, readBatch } from "../protocol/records/read.ts";
import type { Partition } from "../replication/partition.ts";
import type { CoordinatorKind, Machine } from "./machine.ts";

/** Small enough to apply within a few milliseconds. */
const READ_BYTES = 128 * KIB;

export interface Loader {
  isWanted(): boolean;
  nextTurn(): Promise<void>;
  /** Called in the same tick as no more records are found. */
  done(): void;
}

/**
 * Applies a partition's records, one read in each turn that it is given. It reads past the high watermark: a leader's
 * log is never cut, and no one hears of a state before it is committed.
 */
export async function load<Record>(
  partition: Partition,
  kind: CoordinatorKind<Record, Machine<Record>>,
  machine: Machine<Record>,
  loader: Loader,
): Promise<void> {
  const { log, reader } = partition;
  let offset = log.startOffset;
  while (offset < log.endOffset && loader.isWanted()) {
    await loader.nextTurn();
    if (offset >= log.progress.written.offset) await partition.durable(kind.commitTimeoutMs());
    const upTo = log.progress.written;
    if (offset >= upTo.offset || !loader.isWanted()) continue;
    try {
      const slice = await reader.read(offset, READ_BYTES, true, upTo);
      const bytes = Buffer.allocUnsafe(slice.length);
      slice.copyTo(bytes, 0, 0, slice.length);
      // A machine that has been unloaded has given back its share of the broker's limits, and must take no more.
      if (!loader.isWanted()) return;
      for (const batch of batchesIn(bytes)) offset = applyBatch(batch, offset, kind, machine);
      if (slice.reachesEnd) offset = upTo.offset;
    } catch (error) {
      // Compaction may replace the segment during a wait for the disk.
      if (!(error instanceof FileGoneError) || log.retired) throw error;
    }
  }
  if (loader.isWanted()) loader.done();
}

/** Returns the next offset. */
function applyBatch<Record>(
  batch: Uint8Array,
  fromOffset: number,
  kind: CoordinatorKind<Record, Machine<Record>>,
  machine: Machine<Record>,
): number {
  const { records, lastOffset, producerId } = readBatch(batch);
  if (isControl(batch)) {
    const marker = markerIn(batch);
    if (marker !== undefined) machine.applyMarker?.(marker);
    return lastOffset + 1;
  }
  for (const { key, value, offset, timestampMs } of records) {
    const record = key === null || offset < fromOffset ? undefined : kind.decode(key, value);
    if (record !== undefined) machine.apply(record, { offset, timestampMs, producerId });
  }
  return lastOffset + 1;
}
