// Metadata that is put back from a copy has forgotten some changes, so its counters leap past whatever those gave out.
import type { MetadataImage } from "./image.ts";
import type { Decision, MetadataRecord, PartitionRun } from "./records.ts";
import { runsOf } from "./runs.ts";

/**
 * How many changes may have been lost after the newest copy. A change raises an epoch by a few at most, and takes
 * one block of producer ids. A leader epoch has room for two thousand restores.
 */
export const MARGIN = 1_000_000;
export const PRODUCER_ID_MARGIN = 1_000_000_000;

/** Puts every leader epoch, and the next producer id, a margin beyond the highest that is known or was seen. */
export function leapBeyond(image: MetadataImage, seen: { leaderEpoch: number; producerId: number }): Decision<void> {
  const topics = Array.from(image.topicsById.values(), ({ id, partitions }) => ({ id, runs: runsOf(partitions) }));
  const raised = (run: PartitionRun): PartitionRun => {
    const leaderEpoch = Math.max(run.state.leaderEpoch, seen.leaderEpoch) + MARGIN;
    return { ...run, state: { ...run.state, leaderEpoch, partitionEpoch: run.state.partitionEpoch + 1 } };
  };
  const records: MetadataRecord[] = [
    { type: "producer-ids", nextProducerId: Math.max(image.nextProducerId, seen.producerId) + PRODUCER_ID_MARGIN },
    ...topics.map(({ id, runs }) => ({ type: "partitions" as const, topicId: id, runs: runs.map(raised) })),
  ];
  return { records, result: undefined };
}
