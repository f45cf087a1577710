import { Errors, Refusal } from "../protocol/errors.ts";
import type { MetadataImage } from "./image.ts";
import { type ElectionRules, PartitionChanges } from "./partition-changes.ts";
import type { BrokerImage, Decision, DirectoryImage, Endpoint } from "./records.ts";
import type { Tally } from "./tally.ts";

export interface Registration {
  readonly clusterId: string;
  readonly nodeId: number;
  readonly directories: readonly DirectoryImage[];
  readonly rack: string | null;
  readonly endpoints: readonly Endpoint[];
  /** Its directories are an older copy, and may lack any record that it once had. */
  readonly isOutdated?: boolean;
}

/**
 * Admits a broker that starts. The first one names the cluster. It leads nothing until it serves, and then in new
 * leader epochs, since it may come back without the tail that it wrote under the old ones (KIP-101). `isLeased` says
 * whether some broker holds a lease under its node id. The `lapsed` ones are fenced in the same step.
 */
export function registerBroker(
  image: MetadataImage,
  rules: ElectionRules,
  registration: Registration,
  isLeased: boolean,
  lapsed: readonly BrokerImage[] = [],
): Decision<{ brokerEpoch: number; tally: Tally } | Refusal> {
  const refusal = checkIdentity(image, registration, isLeased);
  if (refusal !== undefined) return { records: [], result: refusal };

  const { clusterId, nodeId, rack, endpoints } = registration;
  const before = image.brokers.get(nodeId);
  const epoch = image.lastBrokerEpoch + 1;
  // A restart frees no space, so a full directory stays marked until the broker has seen it take records.
  const wasFull = ({ id }: DirectoryImage): boolean =>
    before?.directories.some((it) => it.full && it.id === id) === true;
  const directories = [
    ...registration.directories.map((directory) => ({ ...directory, full: wasFull(directory) })),
    ...leftBehind(image, before, registration),
  ];
  const changes = new PartitionChanges(image, rules, [
    { nodeId, epoch, state: "starting", directories, rack, endpoints },
    ...lapsed.map((broker): BrokerImage => ({ ...broker, state: "fenced" })),
  ]);
  if (registration.isOutdated === true) {
    changes.sweep(image.topicsById.values(), ({ replicas }) => (replicas.includes(nodeId) ? { lost: nodeId } : {}));
  } else if (before !== undefined && before.state !== "stopped" && before.state !== "starting") {
    // The machine may have gone down with it, and taken what was not synced (KIP-966).
    changes.sweep(image.topicsById.values(), (_, { settings }) =>
      settings.durability === "page-cache" ? { doubted: nodeId } : {},
    );
  } else if (lapsed.length > 0) {
    changes.sweep(image.topicsById.values());
  }
  const { records, result: tally } = changes.decision();
  return {
    records: image.clusterId === "" ? [{ type: "cluster", clusterId }, ...records] : records,
    result: { brokerEpoch: epoch, tally },
  };
}

/** The directories that the broker no longer has, while its replicas are placed in them. */
function leftBehind(image: MetadataImage, before: BrokerImage | undefined, now: Registration): DirectoryImage[] {
  const absent = before?.directories.filter(({ id }) => !now.directories.some((own) => own.id === id)) ?? [];
  if (absent.length === 0) return absent;
  const counts = image.directories.counts(now.nodeId);
  return absent.filter(({ id }) => counts.has(id)).map((directory) => ({ ...directory, offline: true }));
}

function checkIdentity(image: MetadataImage, registration: Registration, isLeased: boolean): Refusal | undefined {
  const { clusterId, nodeId, directories, isOutdated = false } = registration;
  if (image.clusterId !== "" && image.clusterId !== clusterId) {
    return new Refusal(
      Errors.INCONSISTENT_CLUSTER_ID,
      `The data directory belongs to cluster ${clusterId}, but the metadata to cluster ${image.clusterId}.`,
    );
  }
  for (const known of image.brokers.values()) {
    const shared = known.directories.filter(({ id }) => directories.some((own) => own.id === id && !own.offline));
    // A directory is locked while it is in use, so whoever has one that was online has outlived its last user.
    // A copy of it proves nothing.
    if (known.nodeId === nodeId && isLeased && (isOutdated || shared.every(({ offline }) => offline))) {
      return new Refusal(
        Errors.DUPLICATE_BROKER_REGISTRATION,
        `A running broker with other data directories has node.id ${nodeId}.`,
      );
    }
    if (known.nodeId !== nodeId && shared.length > 0) {
      return new Refusal(
        Errors.INVALID_REGISTRATION,
        `The data directory belongs to node.id ${known.nodeId}, but node.id is set to ${nodeId}.`,
      );
    }
  }
  return undefined;
}
