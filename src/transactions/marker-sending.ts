import type { Logger } from "../base/logger.ts";
import type { MetadataImage } from "../metadata/image.ts";
import { Errors } from "../protocol/errors.ts";
import type { Ending } from "./machine.ts";
import { addPartition, listTopics, type PartitionSet } from "./partition-set.ts";
import type { Peers } from "./peers.ts";

/** Sends a transaction's markers, in one request to each leader. Resolves to the partitions that still need theirs. */
export async function sendMarkers(
  { transactionalId, marker, version, partitions }: Ending,
  image: MetadataImage,
  peers: Peers,
  logger: Logger,
): Promise<PartitionSet> {
  const { producerId, producerEpoch, committed, coordinatorEpoch } = marker;
  const unwritten = new Map<string, Set<number>>();

  const sendTo = async (leader: number, led: Map<string, Set<number>>): Promise<void> => {
    const topics = listTopics(led).map(({ name, partitions }) => ({ name, partitionIndexes: partitions }));
    const markers = [
      {
        producerId,
        producerEpoch,
        transactionResult: committed,
        topics,
        coordinatorEpoch,
        transactionVersion: version,
      },
    ];
    const response = leader < 0 ? undefined : await peers.writeTxnMarkers(leader, { markers }).catch(() => undefined);
    for (const { name, partitions: results } of response?.markers[0]?.topics ?? []) {
      for (const { partitionIndex, error = Errors.NONE } of results) {
        // The partition has moved on to a later epoch, so no retry could succeed.
        const isOutdated = error === Errors.INVALID_PRODUCER_EPOCH;
        if (isOutdated) logger.warn(`${name}-${partitionIndex} is past the epoch of a marker for ${transactionalId}.`);
        if (isOutdated || error === Errors.NONE) led.get(name)?.delete(partitionIndex);
      }
    }
    for (const [name, indexes] of led) for (const index of indexes) addPartition(unwritten, name, index);
  };

  await Promise.all(Array.from(byLeader(partitions, image), ([leader, led]) => sendTo(leader, led)));
  return unwritten;
}

/** A partition that no longer exists needs no marker, and is left out. */
function byLeader(partitions: PartitionSet, image: MetadataImage): Map<number, Map<string, Set<number>>> {
  const leaders = new Map<number, Map<string, Set<number>>>();
  for (const [name, indexes] of partitions) {
    const topic = image.topicsByName.get(name);
    for (const index of indexes) {
      const leader = topic?.partitions[index]?.leader;
      if (leader === undefined) continue;
      if (!leaders.has(leader)) leaders.set(leader, new Map());
      addPartition(leaders.get(leader)!, name, index);
    }
  }
  return leaders;
}
