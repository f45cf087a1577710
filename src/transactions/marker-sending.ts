import type { Logger } from "../base/logger.ts";
import { entryOf } from "../base/maps.ts";
import { quoted } from "../config/setting.ts";
import type { MetadataImage } from "../metadata/image.ts";
import { errorName, Errors } from "../protocol/errors.ts";
import type { Ending } from "./machine.ts";
import { addPartition, listTopics, type PartitionSet } from "./partition-set.ts";
import type { Peers } from "./peers.ts";

/** With the machine's back-off, markers that keep failing are logged after about a second, and then once a minute. */
const QUIET_TRIES = 7;
const TRIES_PER_WARNING = 60;

/** Sends a transaction's markers, in one request to each leader. Resolves to the partitions that still need theirs. */
export async function sendMarkers(
  { transactionalId, marker, version, partitions, failedTries }: Ending,
  image: MetadataImage,
  peers: Peers,
  logger: Logger,
): Promise<PartitionSet> {
  const { producerId, producerEpoch, committed, coordinatorEpoch } = marker;
  const unwritten = new Map<string, Set<number>>();
  let problem: string | undefined;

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
        if (isOutdated)
          logger.warn(`${name}-${partitionIndex} is past the epoch of a marker for ${quoted(transactionalId)}.`);
        if (isOutdated || error === Errors.NONE) led.get(name)?.delete(partitionIndex);
        else problem ??= `${name}-${partitionIndex} answers ${errorName(error)}`;
      }
    }
    if (response === undefined)
      problem ??= leader < 0 ? "a partition has no leader" : `broker ${leader} does not answer`;
    for (const [name, indexes] of led) for (const index of indexes) addPartition(unwritten, name, index);
  };

  await Promise.all(Array.from(byLeader(partitions, image), ([leader, led]) => sendTo(leader, led)));
  if (problem !== undefined && failedTries % TRIES_PER_WARNING === QUIET_TRIES) {
    logger.warn(
      `The transaction of ${quoted(transactionalId)} has not ended after ${failedTries + 1} tries to write its markers: ${problem}. Its producer and read_committed consumers wait.`,
    );
  }
  return unwritten;
}

/** A partition that no longer exists needs no marker, and is left out. */
function byLeader(partitions: PartitionSet, image: MetadataImage): Map<number, Map<string, Set<number>>> {
  const leaders = new Map<number, Map<string, Set<number>>>();
  for (const [name, indexes] of partitions) {
    const topic = image.topicsByName.get(name);
    for (const index of indexes) {
      const leader = topic?.partitions[index]?.leader;
      if (leader !== undefined)
        addPartition(
          entryOf(leaders, leader, () => new Map()),
          name,
          index,
        );
    }
  }
  return leaders;
}
