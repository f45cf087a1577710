// Which brokers hold a new partition.
import { entryOf } from "../base/maps.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import type { MetadataImage } from "./image.ts";
import { minInSync } from "./min-in-sync.ts";
import { type BrokerImage, NO_LEADER, NO_NODES, type PartitionImage } from "./records.ts";

/**
 * Deals partitions round the brokers that serve, and takes one that is down only where those are too few. `turn` is the
 * number dealt before, over all topics, so that many small topics spread as evenly as one large one.
 */
export function placeEvenly(
  image: MetadataImage,
  turn: number,
  count: number,
  replicationFactor: number,
): PartitionImage[] | Refusal {
  const brokers = [...image.brokers.values()].sort((a, b) => a.nodeId - b.nodeId);
  const ring = alternatingRacks(brokers.filter(({ state }) => state === "serving"));
  const down = brokers.filter(({ state }) => state !== "serving");
  if (replicationFactor > brokers.length) {
    return new Refusal(
      Errors.INVALID_REPLICATION_FACTOR,
      `A replication factor of ${replicationFactor} needs as many brokers, and the cluster has ${brokers.length}.`,
    );
  }
  if (ring.length === 0) return new Refusal(Errors.INVALID_REPLICATION_FACTOR, "None of the cluster's brokers serves.");

  // Each time round the ring the followers begin one further on, so that no two brokers are always paired.
  const period = ring.length * Math.max(1, ring.length - 1);
  const dealt = new Map<number, PartitionImage>();
  const deal = (step: number): PartitionImage => {
    const [leader, ...others] = rotated(ring, step);
    const chosen = [leader!];
    addAcrossRacks(chosen, rotated(others, Math.floor(step / ring.length)), replicationFactor);
    addAcrossRacks(chosen, rotated(down, step), replicationFactor);
    return newPartition(
      image,
      chosen.map(({ nodeId }) => nodeId),
    );
  };
  return Array.from({ length: count }, (_, i) => {
    const step = (turn + i) % period;
    return entryOf(dealt, step, () => deal(step));
  });
}

/** The first of each rack, then the second of each, and so on. Brokers with no rack count as one. */
function alternatingRacks(brokers: readonly BrokerImage[]): BrokerImage[] {
  const racks = new Map<string | null, BrokerImage[]>();
  for (const broker of brokers) entryOf(racks, broker.rack, () => []).push(broker);
  return brokers.flatMap((_, rank) => [...racks.values()].flatMap((members) => members[rank] ?? []));
}

function rotated<T>(items: readonly T[], steps: number): T[] {
  return items.map((_, i) => items[(i + steps) % items.length]!);
}

/** Takes candidates, each time the first of those whose rack has the fewest replicas so far. */
function addAcrossRacks(chosen: BrokerImage[], candidates: BrokerImage[], total: number): void {
  while (chosen.length < total && candidates.length > 0) {
    const uses = candidates.map(({ rack }) => chosen.filter((other) => other.rack === rack).length);
    chosen.push(...candidates.splice(uses.indexOf(Math.min(...uses)), 1));
  }
}

/** Places partitions as a client says, with one list of brokers for each. */
export function placeAsAssigned(
  image: MetadataImage,
  assignments: readonly (readonly number[])[],
  replicationFactor: number,
): PartitionImage[] | Refusal {
  const partitions = [];
  for (const replicas of assignments) {
    const refusal = checkReplicas(image, replicas);
    if (refusal !== undefined) return refusal;
    if (replicas.length !== replicationFactor) {
      return invalid(`has ${replicas.length} replicas where the topic's other partitions have ${replicationFactor}`);
    }
    const partition = newPartition(image, replicas);
    if (partition.leader === NO_LEADER) return invalid("names only brokers that are down");
    partitions.push(partition);
  }
  return partitions;
}

export function checkReplicas(image: MetadataImage, replicas: readonly number[]): Refusal | undefined {
  if (replicas.length === 0) return invalid("names no broker");
  const unknown = replicas.find((nodeId) => !image.brokers.has(nodeId));
  if (unknown !== undefined) return invalid(`names broker ${unknown}, which is not in the cluster`);
  return new Set(replicas).size < replicas.length ? invalid("names a broker twice") : undefined;
}

function invalid(fault: string): Refusal {
  return new Refusal(Errors.INVALID_REPLICA_ASSIGNMENT, `An assignment ${fault}.`);
}

function newPartition(image: MetadataImage, replicas: readonly number[]): PartitionImage {
  const isr = replicas.filter((nodeId) => image.brokers.get(nodeId)!.state === "serving");
  // Those that are down have all that is committed, which is nothing, for as long as too few are up to commit.
  const isShort = isr.length < minInSync({ "min.insync.replicas": null }, { replicas, adding: NO_NODES });
  return {
    replicas,
    isr,
    elr: isShort ? replicas.filter((nodeId) => !isr.includes(nodeId)) : NO_NODES,
    adding: NO_NODES,
    removing: NO_NODES,
    leader: isr[0] ?? NO_LEADER,
    lastLeader: NO_LEADER,
    leaderEpoch: 0,
    partitionEpoch: 0,
  };
}
