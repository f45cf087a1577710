import { KIB } from "../base/bytes.ts";
import type { Clock } from "../base/clock.ts";
import { type Steps, takeSlice } from "../base/steps.ts";
import { FileGoneError } from "../log/directory/descriptors.ts";
import { isControl, lastOffsetOf, producerIdOf } from "../protocol/records/batch.ts";
import { markerIn } from "../protocol/records/marker.ts";
import { batchesIn, checkedRecords } from "../protocol/records/read.ts";
import type { Partition } from "../replication/partition.ts";
import type { CoordinatorKind, Machine } from "./machine.ts";

const READ_BYTES = 128 * KIB;

export interface Loader {
  readonly clock: Clock;
  isWanted(): boolean;
  nextTurn(): Promise<void>;
  /** Called in the same tick as no more records are found. */
  done(): void;
}

/**
 * Applies a partition's records, a slice in each turn that it is given. It reads past the high watermark: a leader's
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
      const steps = applyBatches(bytes, offset, kind, machine);
      for (;;) {
        // Before the first slice too, since many partitions' reads can end in one turn.
        await loader.nextTurn();
        // A machine that has been unloaded has given back its share of the broker's limits, and must take no more.
        if (!loader.isWanted()) return;
        const step = takeSlice(loader.clock, steps);
        if (step.done) {
          offset = step.value;
          break;
        }
      }
      if (slice.reachesEnd) offset = upTo.offset;
    } catch (error) {
      // Compaction may replace the segment during a wait for the disk.
      if (!(error instanceof FileGoneError) || log.retired) throw error;
    }
  }
  if (loader.isWanted()) loader.done();
}

/** Returns the next offset. */
function* applyBatches<Record>(
  bytes: Buffer,
  fromOffset: number,
  kind: CoordinatorKind<Record, Machine<Record>>,
  machine: Machine<Record>,
): Steps<number> {
  let nextOffset = fromOffset;
  for (const batch of batchesIn(bytes)) {
    const holdsData = !isControl(batch);
    const producerId = producerIdOf(batch);
    for (const { key, value, offset, timestampMs } of checkedRecords(batch)) {
      const record = holdsData && key !== null && offset >= nextOffset ? kind.decode(key, value) : undefined;
      if (record !== undefined) machine.apply(record, { offset, timestampMs, producerId });
      yield;
    }
    const marker = holdsData ? undefined : markerIn(batch);
    if (marker !== undefined) machine.applyMarker?.(marker);
    nextOffset = lastOffsetOf(batch) + 1;
  }
  return nextOffset;
}
