import type { Identity } from "../log/directory/data-directory.ts";
import { encodeRecords } from "../metadata/encoding.ts";
import { recordsOfTopic, WritableImage } from "../metadata/image.ts";
import { NO_LEADER, NO_NODES, type PartitionImage } from "../metadata/records.ts";
import type { Plan, PlannedPartition } from "./plan.ts";

/** A broker's copy of the metadata may not show the last blocks of ids that Kafka's controller gave out. */
const SKIPPED_PRODUCER_IDS = 1_000_000;

interface Copied {
  readonly identity: Identity;
  readonly path: string;
  /** The highest that the batches have. */
  readonly lastEpochs: ReadonlyMap<PlannedPartition, number>;
  readonly lastProducerId: number;
}

/** The metadata of a lone broker that has stopped cleanly, and has the only replica of every partition. */
export function metadataSnapshot(plan: Plan, { identity, path, lastEpochs, lastProducerId }: Copied): Buffer {
  const { clusterId, nodeId, directoryId } = identity;
  const image = new WritableImage();
  const directories = [{ id: directoryId, path, foldsCase: false, offline: false, full: false }];
  image.apply([
    { type: "cluster", clusterId },
    { type: "broker", broker: { nodeId, epoch: 1, state: "stopped", directories, rack: null, endpoints: [] } },
    { type: "producer-ids", nextProducerId: Math.max(plan.nextProducerId, lastProducerId + 1) + SKIPPED_PRODUCER_IDS },
    ...plan.records,
  ]);
  const replicas = [nodeId];
  // Clients and coordinators refuse an epoch below one that they have seen.
  const stateOf = (partition: PlannedPartition): PartitionImage => ({
    replicas,
    isr: NO_NODES,
    elr: replicas,
    adding: NO_NODES,
    removing: NO_NODES,
    leader: NO_LEADER,
    lastLeader: nodeId,
    leaderEpoch: Math.max(partition.leaderEpoch, lastEpochs.get(partition) ?? 0) + 1,
    partitionEpoch: 0,
  });
  for (const { id, name, configs, partitions } of plan.topics) {
    image.apply([
      ...recordsOfTopic({ id, name, configs, partitions: partitions.map(stateOf) }),
      { type: "placement", topicId: id, nodeId, directoryId, partitions: [...partitions.keys()] },
    ]);
  }
  return encodeRecords(image.snapshot());
}
