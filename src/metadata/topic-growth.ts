import type { RequestOf } from "../protocol/api.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import type { CreatePartitions } from "../protocol/messages/create-partitions.ts";
import { DUPLICATE_TOPIC, splitDuplicates } from "./duplicates.ts";
import type { MetadataImage, TopicImage } from "./image.ts";
import { checkClusterTotal, checkRequestTotal } from "./partition-limits.ts";
import { placeAsAssigned, placeEvenly } from "./placement.ts";
import type { Decision, MetadataRecord, PartitionImage } from "./records.ts";
import { runsOf } from "./runs.ts";
import { checkRoomInName, NO_SUCH_TOPIC } from "./topic-names.ts";
import { targetOf } from "./transition.ts";

/** `count` is the new total, and `assignments` covers only the added partitions. */
export type WantedCount = RequestOf<typeof CreatePartitions>["topics"][number];

export interface Growth {
  readonly name: string;
  readonly refusal: Refusal | undefined;
}

/** Adds partitions to topics. Each succeeds or fails by itself, unless the request as a whole is too large. */
export function decideGrowth(
  image: MetadataImage,
  wanted: readonly WantedCount[],
  maxPartitions: number,
): Decision<Growth[] | Refusal> {
  const { unique, repeated } = splitDuplicates(wanted, ({ name }) => name);
  const tooLarge = checkRequestTotal(
    unique.map(({ name, count }) => count - (image.topicsByName.get(name)?.partitions.length ?? count)),
  );
  if (tooLarge !== undefined) return { records: [], result: tooLarge };

  const records: MetadataRecord[] = [];
  let clusterTotal = image.partitionCount;
  const grow = (want: WantedCount): Refusal | undefined => {
    const topic = image.topicsByName.get(want.name);
    if (topic === undefined) return NO_SUCH_TOPIC;
    const added = checkRoomInName(topic.name, want.count) ?? placeAdded(image, topic, want, clusterTotal);
    if (added instanceof Refusal) return added;
    const overLimit = checkClusterTotal(clusterTotal + added.length, maxPartitions);
    if (overLimit !== undefined) return overLimit;
    clusterTotal += added.length;
    records.push({ type: "partitions", topicId: topic.id, runs: runsOf(added, topic.partitions.length) });
    return undefined;
  };
  const result = [
    ...repeated.map((name) => ({ name, refusal: DUPLICATE_TOPIC })),
    ...unique.map((want) => ({ name: want.name, refusal: grow(want) })),
  ];
  return { records, result };
}

function placeAdded(
  image: MetadataImage,
  { partitions }: TopicImage,
  { count, assignments }: WantedCount,
  turn: number,
): PartitionImage[] | Refusal {
  const addedCount = count - partitions.length;
  if (addedCount < 1) {
    return new Refusal(
      Errors.INVALID_PARTITIONS,
      `The partition count can only rise, and ${count} is not above the present ${partitions.length}.`,
    );
  }
  const replicationFactor = targetOf(partitions[0]!).length;
  if (assignments === null) return placeEvenly(image, turn, addedCount, replicationFactor);
  if (assignments.length !== addedCount) {
    return new Refusal(
      Errors.INVALID_REPLICA_ASSIGNMENT,
      `The request adds ${addedCount} partitions but assigns ${assignments.length}.`,
    );
  }
  return placeAsAssigned(
    image,
    assignments.map(({ brokerIds }) => brokerIds),
    replicationFactor,
  );
}
