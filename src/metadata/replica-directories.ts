import { entryOf, tally } from "../base/maps.ts";
import type { Uuid } from "../base/uuid.ts";
import type { MetadataRecord, PartitionRun } from "./records.ts";

/** The directory of each of one broker's replicas of a topic, by partition. */
export type DirectoryIds = readonly (Uuid | undefined)[];

const NOWHERE: DirectoryIds = [];

/** Which data directory holds each replica. A broker that lacks that directory must not serve the replica as empty. */
export class ReplicaDirectories {
  readonly #byTopic = new Map<Uuid, Map<number, (Uuid | undefined)[]>>();

  of(topicId: Uuid, nodeId: number): DirectoryIds {
    return this.#byTopic.get(topicId)?.get(nodeId) ?? NOWHERE;
  }

  /** How many of the broker's replicas each directory holds. */
  counts(nodeId: number): Map<Uuid, number> {
    const counts = new Map<Uuid, number>();
    for (const topicId of this.#byTopic.keys()) {
      for (const id of this.of(topicId, nodeId)) if (id !== undefined) tally(counts, id, 1);
    }
    return counts;
  }

  apply({ topicId, nodeId, directoryId, partitions }: Extract<MetadataRecord, { type: "placement" }>): void {
    const byNode = entryOf(this.#byTopic, topicId, () => new Map());
    const ids = entryOf(byNode, nodeId, () => []);
    for (const partition of partitions) ids[partition] = directoryId;
  }

  /** Drops the placements of the brokers that these states no longer name as replicas. */
  dropLeavers(topicId: Uuid, runs: readonly PartitionRun[]): void {
    for (const [nodeId, ids] of this.#byTopic.get(topicId) ?? []) {
      for (const { first, count, state } of runs) {
        if (!state.replicas.includes(nodeId)) ids.fill(undefined, first, first + count);
      }
    }
  }

  forget(topicId: Uuid): void {
    this.#byTopic.delete(topicId);
  }

  *snapshot(): Generator<MetadataRecord> {
    for (const [topicId, byNode] of this.#byTopic) {
      for (const [nodeId, ids] of byNode) yield* placementRecords(topicId, nodeId, ids.entries());
    }
  }
}

/** The partitions come in ascending order. */
export function placementRecords(
  topicId: Uuid,
  nodeId: number,
  placed: Iterable<[partition: number, directoryId: Uuid | undefined]>,
): MetadataRecord[] {
  const byDirectory = new Map<Uuid, number[]>();
  for (const [partition, id] of placed) {
    if (id === undefined) continue;
    if (byDirectory.has(id)) byDirectory.get(id)!.push(partition);
    else byDirectory.set(id, [partition]);
  }
  return Array.from(byDirectory, ([directoryId, partitions]) => ({
    type: "placement",
    topicId,
    nodeId,
    directoryId,
    partitions,
  }));
}
