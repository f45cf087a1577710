import type { Uuid } from "../../base/uuid.ts";
import type { MetadataImage } from "../image.ts";
import type { Decision, PartitionId } from "../records.ts";
import type { TierRecord } from "./records.ts";
import { type RemoteEpoch, type RemoteSegment, rowOf } from "./remote-log.ts";
import type { Generation } from "./tiers.ts";

/** Every broker keeps them all in memory, and every snapshot copies them. */
export const MAX_REMOTE_SEGMENTS = 1_000_000;

/** A broker's right to change a partition's remote log. */
export interface Lead extends PartitionId, Generation {
  readonly nodeId: number;
  readonly leaderEpoch: number;
}

export interface Upload {
  readonly segment: RemoteSegment;
  /** Of its offsets. */
  readonly epochs: readonly RemoteEpoch[];
}

export interface NewStart {
  readonly lead: Lead;
  readonly startOffset: number;
}

export function holds(image: MetadataImage, { topicId, partition, generation, nodeId, leaderEpoch }: Lead): boolean {
  const state = image.topicsById.get(topicId)?.partitions[partition];
  return (
    state?.leader === nodeId && state.leaderEpoch === leaderEpoch && image.tiers.generationOf(topicId) === generation
  );
}

/**
 * Says whether the segment is taken. One that ends at or before the remote log's end never is, and that end never
 * falls: this is what makes it safe to delete such objects, on however old an image.
 */
export function recordUpload(
  image: MetadataImage,
  lead: Lead,
  storeId: Uuid,
  { segment, epochs }: Upload,
): Decision<boolean> {
  const { topicId, partition } = lead;
  const log = holds(image, lead) && image.tiers.storeId === storeId ? image.tiers.logOf(lead) : undefined;
  const isNext =
    log !== undefined && segment.endOffset > log.endOffset && (log.count === 0 || segment.baseOffset === log.endOffset);
  return {
    records: isNext ? [{ type: "tier-segments", topicId, partition, rows: rowOf(segment), epochs }] : [],
    result: isNext,
  };
}

/** Says for each whether its lead holds. No partition may be named twice. */
export function raiseStarts(image: MetadataImage, starts: readonly NewStart[]): Decision<boolean[]> {
  const result = starts.map(({ lead }) => holds(image, lead));
  const records = starts.flatMap(({ lead, startOffset }, i): TierRecord | [] =>
    result[i] === true && startOffset > image.tiers.logOf(lead)!.startOffset
      ? { type: "tier-start", topicId: lead.topicId, partition: lead.partition, startOffset }
      : [],
  );
  return { records, result };
}

/** A cluster may take another store for as long as it has no segment in the last. */
export function chooseStore({ tiers }: MetadataImage, before: Uuid | undefined, storeId: Uuid): Decision<boolean> {
  const isFree = tiers.storeId === before && tiers.segmentCount === 0;
  return { records: isFree ? [{ type: "tier-store", storeId }] : [], result: isFree };
}
