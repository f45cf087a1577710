// The coordinators' topics are created with as many replicas as there are brokers, and get the rest as brokers join.
import type { LiveConfig } from "../config/live-config.ts";
import type { MetadataImage } from "./image.ts";
import type { PartitionChanges } from "./partition-changes.ts";
import type { BrokerImage } from "./records.ts";
import { OFFSETS_TOPIC, TRANSACTION_TOPIC } from "./topic-names.ts";
import type { Assignment } from "./transition.ts";

export type GrowthRules = Pick<LiveConfig, "topic" | "broker">;

const FACTOR_SETTINGS = new Map([
  [OFFSETS_TOPIC, "offsets.topic.replication.factor"],
  [TRANSACTION_TOPIC, "transaction.state.log.replication.factor"],
] as const);

export function growInternalTopics(image: MetadataImage, rules: GrowthRules, changes: PartitionChanges): void {
  for (const name of FACTOR_SETTINGS.keys()) {
    const topic = image.topicsByName.get(name);
    topic?.partitions.forEach((state, partition) => {
      const assignment = grown(rules, name, partition, state, changes.brokers);
      if (assignment !== state) changes.change(topic, partition, { assignment });
    });
  }
}

/** The assignment with those of the brokers that it lacks, if the topic is internal. An operator's move is left alone. */
export function grown(
  rules: GrowthRules,
  topic: string,
  partition: number,
  assignment: Assignment,
  brokers: readonly BrokerImage[],
): Assignment {
  const setting = FACTOR_SETTINGS.get(topic as typeof OFFSETS_TOPIC);
  const { replicas, adding, removing } = assignment;
  if (setting === undefined || replicas.length >= rules.broker[setting] || removing.length > 0) return assignment;
  const racks = brokers.filter(({ nodeId }) => replicas.includes(nodeId)).map(({ rack }) => rack);
  const free = brokers.filter(({ nodeId, state }) => state === "serving" && !replicas.includes(nodeId));
  const apart = free.filter(({ rack }) => !racks.includes(rack));
  const choices = apart.length > 0 ? apart : free;
  if (choices.length === 0) return assignment;
  const { nodeId } = choices[partition % choices.length]!;
  // The newcomer is preferred for its share, so that the coordinators spread too.
  const isPreferred = partition % (replicas.length + 1) === replicas.length;
  const more = isPreferred ? [nodeId, ...replicas] : [...replicas, nodeId];
  return grown(rules, topic, partition, { replicas: more, adding: [...adding, nodeId], removing }, brokers);
}
