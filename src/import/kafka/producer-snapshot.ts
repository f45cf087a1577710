import { join } from "node:path";
import { getInt16, getInt32, INT32_MAX } from "../../base/bytes.ts";
import { crc32c } from "../../base/crc32c.ts";
import type { Disk } from "../../base/disk.ts";
import { readFile } from "../../base/files.ts";
import type { Producer } from "../../log/checkpoint/saved-state.ts";
import { baseOffsetIn } from "../../log/names.ts";
import { Codec } from "../../protocol/codec.ts";
import { Reader } from "../../protocol/reader.ts";
import { array, int16, int32, int64 } from "../../protocol/schema.ts";

const VERSION = 1;
/** After the version and a CRC-32C of the rest. */
const ENTRIES_AT = 6;

const codec = new Codec({
  entries: array({
    id: int64,
    epoch: int16,
    lastSequence: int32,
    lastOffset: int64,
    offsetDelta: int32,
    timestampMs: int64,
    coordinatorEpoch: int32,
    transactionOffset: int64,
  }),
});

/** The producers that Kafka still knew at an offset. It has those whose batches were deleted, and lacks the expired. */
export interface ProducerSnapshot {
  readonly offset: number;
  readonly producers: ReadonlyMap<number, Producer>;
}

/** The newest sound one. As in Kafka, the log alone tells the rest. */
export async function readProducerSnapshot(
  disk: Disk,
  folder: string,
  names: readonly string[],
  nowMs: number,
): Promise<ProducerSnapshot> {
  for (const name of names
    .filter((it) => /^\d{20}\.snapshot$/.test(it))
    .sort()
    .reverse()) {
    const bytes = await readFile(disk, join(folder, name));
    if (bytes === undefined || bytes.length < ENTRIES_AT + 4 || getInt16(bytes, 0) !== VERSION) continue;
    if (getInt32(bytes, 2) !== crc32c(bytes.subarray(ENTRIES_AT))) continue;
    const producers = new Map<number, Producer>();
    for (const entry of codec.read(new Reader(bytes, ENTRIES_AT), VERSION).entries) {
      const { id, epoch, coordinatorEpoch, lastSequence, lastOffset, offsetDelta, timestampMs } = entry;
      const firstSequence = (lastSequence - offsetDelta) & INT32_MAX;
      const batch = { firstSequence, lastOffsetDelta: offsetDelta, baseOffset: lastOffset - offsetDelta, timestampMs };
      const batches = lastOffset < 0 || lastSequence < 0 ? [] : [batch];
      producers.set(id, {
        id,
        epoch,
        coordinatorEpoch,
        seenAtMs: nowMs,
        lastOffset,
        lastTimestampMs: timestampMs,
        batches,
      });
    }
    return { offset: baseOffsetIn(name)!, producers };
  }
  return { offset: 0, producers: new Map() };
}
