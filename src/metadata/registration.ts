import { Errors, Refusal } from "../protocol/errors.ts";
import type { MetadataImage } from "./image.ts";
import type { Decision, DirectoryImage, Endpoint, MetadataRecord, PartitionRun } from "./records.ts";
import { runsOf } from "./runs.ts";

export interface Registration {
  readonly clusterId: string;
  readonly nodeId: number;
  readonly directories: readonly DirectoryImage[];
  readonly rack: string | null;
  readonly endpoints: readonly Endpoint[];
}

/**
 * Admits a broker that starts. The first one names the cluster. The partitions that it leads get new leader epochs,
 * since it may come back without the tail that it wrote under the old ones (KIP-101).
 */
export function registerBroker(
  image: MetadataImage,
  registration: Registration,
): Decision<{ brokerEpoch: number } | Refusal> {
  const refusal = checkIdentity(image, registration);
  if (refusal !== undefined) return { records: [], result: refusal };

  const { clusterId, nodeId, directories, rack, endpoints } = registration;
  const epoch = Math.max(0, ...Array.from(image.brokers.values(), (broker) => broker.epoch)) + 1;
  const records: MetadataRecord[] = image.clusterId === "" ? [{ type: "cluster", clusterId }] : [];
  records.push({ type: "broker", broker: { nodeId, epoch, state: "serving", directories, rack, endpoints } });
  for (const { id, partitions } of image.topicsById.values()) {
    const led = runsOf(partitions).filter((run) => run.state.leader === nodeId);
    if (led.length > 0) records.push({ type: "partitions", topicId: id, runs: led.map(inNextEpoch) });
  }
  return { records, result: { brokerEpoch: epoch } };
}

function checkIdentity(image: MetadataImage, { clusterId, nodeId, directories }: Registration): Refusal | undefined {
  if (image.clusterId !== "" && image.clusterId !== clusterId) {
    return new Refusal(
      Errors.INCONSISTENT_CLUSTER_ID,
      `The data directory belongs to cluster ${clusterId}, but the metadata to cluster ${image.clusterId}.`,
    );
  }
  for (const known of image.brokers.values()) {
    const sharesDirectory = known.directories.some(({ id }) => directories.some((own) => own.id === id));
    if (known.nodeId === nodeId && !sharesDirectory) {
      return new Refusal(Errors.DUPLICATE_BROKER_REGISTRATION, `Another data directory has node.id ${nodeId}.`);
    }
    if (known.nodeId !== nodeId && sharesDirectory) {
      return new Refusal(
        Errors.INVALID_REGISTRATION,
        `The data directory belongs to node.id ${known.nodeId}, but node.id is set to ${nodeId}.`,
      );
    }
  }
  return undefined;
}

function inNextEpoch({ first, count, state }: PartitionRun): PartitionRun {
  const { leaderEpoch, partitionEpoch } = state;
  return {
    first,
    count,
    state: { ...state, leaderEpoch: leaderEpoch + 1, partitionEpoch: partitionEpoch + 1 },
  };
}
