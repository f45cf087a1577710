import { KIB } from "../base/bytes.ts";
import { pacer } from "../base/clock.ts";
import { isControl } from "../protocol/records/batch.ts";
import { markerIn } from "../protocol/records/marker.ts";
import { batchesIn, readBatch } from "../protocol/records/read.ts";
import type { Partition } from "../replication/partition.ts";
import type { CoordinatorKind, Machine } from "./machine.ts";

/** Small enough to apply within about a millisecond. */
const READ_BYTES = 64 * KIB;

/** Applies a partition's records, and calls `done` in the same tick as it finds no more. */
export async function load<Record>(
  partition: Partition,
  kind: CoordinatorKind<Record, Machine<Record>>,
  machine: Machine<Record>,
  isWanted: () => boolean,
  done: () => void,
): Promise<void> {
  const { log, reader } = partition;
  const { clock } = log.storage.host;
  const pace = pacer(clock);
  let offset = log.startOffset;
  while (offset < log.endOffset && isWanted()) {
    const upTo = partition.highWatermark;
    if (offset >= upTo.offset) {
      await partition.committed(log.endOffset, clock.nowMs() + kind.commitTimeoutMs());
      await pace();
      continue;
    }
    const slice = await reader.read(offset, READ_BYTES, true, upTo);
    const bytes = Buffer.allocUnsafe(slice.length);
    slice.copyTo(bytes, 0, 0, slice.length);
    for (const batch of batchesIn(bytes)) offset = applyBatch(batch, offset, kind, machine);
    if (slice.reachesEnd) offset = upTo.offset;
    await pace();
  }
  if (isWanted()) done();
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
