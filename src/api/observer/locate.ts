// Where an offset lies in a partition that this broker leads, in records and in time.
import { pacer } from "../../base/clock.ts";
import { endIn } from "../../log/log-reader.ts";
import type { Segment } from "../../log/segment/segment.ts";
import type { RequestOf } from "../../protocol/api.ts";
import { Errors } from "../../protocol/errors.ts";
import type { LocateOffsets, ReplyOf } from "../../protocol/private/reports.ts";
import * as layout from "../../protocol/records/batch.ts";
import type { Partition } from "../../replication/partition.ts";
import type { ObservedWorld } from "./world.ts";

export type Place = RequestOf<typeof LocateOffsets>["places"][number];
export type Location = ReplyOf<typeof LocateOffsets>["places"][number];

const NOWHERE: Location = {
  error: Errors.NOT_LEADER_OR_FOLLOWER,
  startOffset: -1,
  highWatermark: -1,
  lastStableOffset: -1,
  newestAtMs: -1,
  ageMs: -1,
};

/** So many markers and emptied batches in a row are stepped over one by one, and any more in strides that double. */
const SINGLE_STEPS = 64;

export async function locate(
  { host, replicas }: ObservedWorld,
  places: readonly Place[],
  isAllowed: (topic: string) => boolean = () => true,
): Promise<Location[]> {
  const pace = pacer(host.clock);
  const locations: Location[] = [];
  for (const { topic, partition: index, offset } of places) {
    const partition = isAllowed(topic)
      ? replicas.leader(replicas.topic(topic), index)
      : Errors.TOPIC_AUTHORIZATION_FAILED;
    if (typeof partition === "number") locations.push({ ...NOWHERE, error: partition });
    else if (!partition.knowsHighWatermark) locations.push({ ...NOWHERE, error: Errors.OFFSET_NOT_AVAILABLE });
    else locations.push(await locateIn(partition, offset));
    const pause = pace();
    if (pause !== undefined) await pause;
  }
  return locations;
}

async function locateIn(partition: Partition, offset: number): Promise<Location> {
  const { log, startOffset } = partition;
  const highWatermark = partition.highWatermark.offset;
  const lastStableOffset = partition.lastStable().offset;
  const newestAtMs = Math.max(log.active.newestAtMs, log.segments.at(-2)?.newestAtMs ?? -1);
  // Retention can take the file away meanwhile. Damage is reported by whoever reads the records.
  const ageMs = offset < 0 ? -1 : await ageAt(partition, Math.max(offset, startOffset)).catch(() => -1);
  return { error: Errors.NONE, startOffset, highWatermark, lastStableOffset, newestAtMs, ageMs };
}

/** Only local batches' headers are read. A record inside a batch, or a remote segment, counts as new as its newest. */
async function ageAt({ log, remote }: Partition, fromOffset: number): Promise<number> {
  const ageOf = (timeMs: number): number => (timeMs < 0 ? -1 : Math.max(0, log.storage.host.clock.nowMs() - timeMs));
  if (fromOffset < log.startOffset) return ageOf(remote?.segmentFrom(fromOffset)?.newestAtMs ?? -1);
  const upTo = log.highWatermark;
  let offset = fromOffset;
  let steps = 0;
  for (; offset < upTo.offset; steps++) {
    // Compaction leaves long runs of markers. A record further on is younger, but says more than none.
    if (steps > SINGLE_STEPS) offset += Math.min(2 ** (steps - SINGLE_STEPS), Math.floor((upTo.offset - offset) / 2));
    const segment = log.segments[log.segmentIndexOf(offset)]!;
    const header = await headerAt(segment, offset, endIn(segment, upTo));
    if (header === undefined) offset = log.endOffsetOf(segment.baseOffset);
    else if (layout.isControl(header) || layout.recordCountOf(header) === 0) offset = layout.lastOffsetOf(header) + 1;
    else {
      const newestMs = layout.maxTimestampOf(header);
      // Compaction may have put a time of its own, in the future, in place of the first record's.
      const firstMs = Math.min(layout.recordTimestampOf(header, 0), newestMs);
      return ageOf(offset <= layout.baseOffsetOf(header) ? firstMs : newestMs);
    }
  }
  return steps > SINGLE_STEPS + 1 ? -1 : 0;
}

async function headerAt(segment: Segment, offset: number, endPosition: number): Promise<Uint8Array | undefined> {
  const place = await segment.findOffset(offset, endPosition);
  if (place === undefined) return undefined;
  const header = Buffer.allocUnsafe(layout.BATCH_HEADER_BYTES);
  segment.file.read(header, 0, header.length, place.position);
  return header;
}
