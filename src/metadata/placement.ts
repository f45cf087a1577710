// Which brokers hold a new partition.
import { Errors, Refusal } from "../protocol/errors.ts";
import type { MetadataImage } from "./image.ts";
import { NO_LEADER, NO_NODES, type PartitionImage } from "./records.ts";

/**
 * Deals partitions round the brokers. `turn` is the number dealt before, over all topics, so that many small topics
 * spread as evenly as one large one.
 */
export function placeEvenly(
  image: MetadataImage,
  turn: number,
  count: number,
  replicationFactor: number,
): PartitionImage[] | Refusal {
  const nodeIds = [...image.brokers.keys()].sort((a, b) => a - b);
  if (replicationFactor > nodeIds.length) {
    return new Refusal(
      Errors.INVALID_REPLICATION_FACTOR,
      `A replication factor of ${replicationFactor} needs as many brokers, and the cluster has ${nodeIds.length}.`,
    );
  }
  const rotations = nodeIds.map((_, i) => newPartition([...nodeIds, ...nodeIds].slice(i, i + replicationFactor)));
  return Array.from({ length: count }, (_, i) => rotations[(turn + i) % rotations.length]!);
}

/** Places partitions as a client says, with one list of brokers for each. */
export function placeAsAssigned(
  image: MetadataImage,
  assignments: readonly (readonly number[])[],
  replicationFactor: number,
): PartitionImage[] | Refusal {
  for (const replicas of assignments) {
    const fault = faultOf(image, replicas, replicationFactor);
    if (fault !== undefined) return new Refusal(Errors.INVALID_REPLICA_ASSIGNMENT, `An assignment ${fault}.`);
  }
  return assignments.map(newPartition);
}

function faultOf(image: MetadataImage, replicas: readonly number[], replicationFactor: number): string | undefined {
  if (replicas.length === 0) return "names no broker";
  const unknown = replicas.find((nodeId) => !image.brokers.has(nodeId));
  if (unknown !== undefined) return `names broker ${unknown}, which is not in the cluster`;
  if (new Set(replicas).size < replicas.length) return "names a broker twice";
  if (replicas.length !== replicationFactor) {
    return `has ${replicas.length} replicas where the topic's other partitions have ${replicationFactor}`;
  }
  return undefined;
}

function newPartition(replicas: readonly number[]): PartitionImage {
  return {
    replicas,
    isr: replicas,
    elr: NO_NODES,
    adding: NO_NODES,
    removing: NO_NODES,
    leader: replicas[0]!,
    lastLeader: NO_LEADER,
    leaderEpoch: 0,
    partitionEpoch: 0,
  };
}
