// What a broker reports when it can no longer vouch for its replicas.
import type { Uuid } from "../base/uuid.ts";
import type { MetadataImage, TopicImage } from "./image.ts";
import { type ElectionRules, PartitionChanges } from "./partition-changes.ts";
import type { Decision, PartitionId } from "./records.ts";
import { isElectable } from "./standing.ts";
import { Tally } from "./tally.ts";

/** Their data is gone: they leave the ISR and the ELR, even as the last member. Only an only replica goes on leading. */
export function loseReplicas(
  image: MetadataImage,
  rules: ElectionRules,
  nodeId: number,
  partitions: readonly PartitionId[],
): Decision<Tally> {
  const changes = new PartitionChanges(image, rules);
  for (const id of partitions) lose(changes, image.topicsById.get(id.topicId), id.partition, nodeId);
  return changes.decision();
}

/** As `loseReplicas`, but only for those that can be copied anew from a replica in sync. Returns which. */
export function resignReplicas(
  image: MetadataImage,
  rules: ElectionRules,
  nodeId: number,
  partitions: readonly PartitionId[],
): Decision<{ resigned: PartitionId[]; tally: Tally }> {
  const changes = new PartitionChanges(image, rules);
  const resigned = partitions.filter(({ topicId, partition }) => {
    const topic = image.topicsById.get(topicId);
    const isr = topic?.partitions[partition]?.isr ?? [];
    const hasHeir = isr.some((id) => id !== nodeId && isElectable(image, id, topicId, partition));
    return hasHeir && lose(changes, topic, partition, nodeId);
  });
  const { records, result: tally } = changes.decision();
  return { records, result: { resigned, tally } };
}

function lose(changes: PartitionChanges, topic: TopicImage | undefined, partition: number, nodeId: number): boolean {
  if (!topic?.partitions[partition]?.replicas.includes(nodeId) || changes.has(topic, partition)) return false;
  changes.change(topic, partition, { lost: nodeId });
  return true;
}

/** Takes a directory's replicas out of service. What they had synced is there if it comes back, so they stay eligible. */
export function failDirectory(
  image: MetadataImage,
  rules: ElectionRules,
  nodeId: number,
  directoryId: Uuid,
): Decision<Tally> {
  const broker = image.brokers.get(nodeId);
  if (!broker?.directories.some(({ id, offline }) => id === directoryId && !offline)) {
    return { records: [], result: new Tally() };
  }
  const directories = broker.directories.map((known) =>
    known.id === directoryId ? { ...known, offline: true } : known,
  );
  return new PartitionChanges(image, rules, [{ ...broker, directories }])
    .sweep(image.topicsById.values(), (_, { settings, offline }) =>
      settings.durability === "page-cache" && offline.includes(nodeId) ? { doubted: nodeId } : {},
    )
    .decision();
}
