import { mapInSteps, type Steps } from "../base/steps.ts";
import type { Uuid } from "../base/uuid.ts";
import type { BrokerSettings } from "../config/broker-settings.ts";
import type { RequestOf } from "../protocol/api.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import type { CreateTopics } from "../protocol/messages/create-topics.ts";
import { DUPLICATE_TOPIC, splitDuplicates } from "./duplicates.ts";
import { type Configs, type MetadataImage, recordsOfTopic, type TopicImage } from "./image.ts";
import { checkClusterTotal, checkRequestTotal } from "./partition-limits.ts";
import { placeAsAssigned, placeEvenly } from "./placement.ts";
import type { Decision, MetadataRecord, PartitionImage } from "./records.ts";
import { checkTopicName, isInternalTopic } from "./topic-names.ts";

/** As a count or a replication factor: take it from the assignments, or else from the broker's settings. */
export const UNSET = -1;

/** Kafka's tools take a directory of this name for a controller's log. */
const RESERVED_NAME = "__cluster_metadata";

export type NewTopic = RequestOf<typeof CreateTopics>["topics"][number];

/** The part of `LiveConfig` that governs new topics. */
export interface CreationRules {
  readonly broker: Pick<BrokerSettings, "num.partitions" | "default.replication.factor" | "max.partitions">;
  isSet(setting: "default.replication.factor"): boolean;
  /** Refuses every null value. */
  checkTopic(overrides: ReadonlyMap<string, string | null>, topic: { isInternal: boolean }): Refusal | undefined;
}

export interface Creation {
  readonly name: string;
  readonly outcome: TopicImage | Refusal;
}

/** Each topic succeeds or fails by itself, unless the request as a whole is too large. Messages name only topics that are shown. */
export function* decideCreation(
  image: MetadataImage,
  topics: readonly NewTopic[],
  rules: CreationRules,
  newId: () => Uuid,
  isShown: (topic: string) => boolean = () => true,
): Steps<Decision<Creation[] | Refusal>> {
  const { unique, repeated } = splitDuplicates(topics, (topic) => topic.name);
  const tooLarge = checkRequestTotal(unique.map((topic) => partitionCountOf(topic, rules)));
  if (tooLarge !== undefined) return { records: [], result: tooLarge };

  const records: MetadataRecord[] = [];
  const foldedNames = foldedNamesIn(image);
  let clusterTotal = image.partitionCount;
  const mention: Mention = (name) => (isShown(name) ? `topic '${name}'` : "another topic");
  const create = (topic: NewTopic): TopicImage | Refusal => {
    const configs = new Map(topic.configs.map(({ name, value }) => [name, value]));
    const partitions =
      checkNewName(image, topic.name, mention) ??
      checkCase(foldedNames, topic.name, mention) ??
      rules.checkTopic(configs, { isInternal: isInternalTopic(topic.name) }) ??
      place(image, topic, rules, clusterTotal);
    if (partitions instanceof Refusal) return partitions;
    const overLimit = checkClusterTotal(clusterTotal + partitions.length, rules.broker["max.partitions"]);
    if (overLimit !== undefined) return overLimit;
    clusterTotal += partitions.length;
    foldedNames?.set(topic.name.toLowerCase(), topic.name);
    const created = { id: newId(), name: topic.name, configs: configs as Configs, partitions };
    records.push(...recordsOfTopic(created));
    return created;
  };
  const result = [
    ...(yield* mapInSteps(unique, (topic) => ({ name: topic.name, outcome: create(topic) }))),
    ...repeated.map((name) => ({ name, outcome: DUPLICATE_TOPIC })),
  ];
  return { records, result };
}

function partitionCountOf({ assignments, numPartitions }: NewTopic, { broker }: CreationRules): number {
  if (assignments.length > 0) return assignments.length;
  return numPartitions === UNSET ? broker["num.partitions"] : numPartitions;
}

type Mention = (topic: string) => string;

function checkNewName(image: MetadataImage, name: string, mention: Mention): Refusal | undefined {
  if (name === RESERVED_NAME) return new Refusal(Errors.INVALID_REQUEST, `The name ${name} is reserved.`);
  if (image.topicsByName.has(name))
    return new Refusal(Errors.TOPIC_ALREADY_EXISTS, `A topic named '${name}' already exists.`);
  const colliding = image.collidingName(name);
  if (colliding === undefined) return checkTopicName(name);
  return new Refusal(
    Errors.INVALID_TOPIC_EXCEPTION,
    `The name differs from that of ${mention(colliding)} only in '.' against '_'.`,
  );
}

/** The topics' names by their lower case, if any data directory cannot tell such names apart. */
function foldedNamesIn({ brokers, topicsByName }: MetadataImage): Map<string, string> | undefined {
  const folds = [...brokers.values()].some(({ directories }) => directories.some(({ foldsCase }) => foldsCase));
  return folds ? new Map(Array.from(topicsByName.keys(), (name) => [name.toLowerCase(), name])) : undefined;
}

function checkCase(
  foldedNames: ReadonlyMap<string, string> | undefined,
  name: string,
  mention: Mention,
): Refusal | undefined {
  const other = foldedNames?.get(name.toLowerCase());
  if (other === undefined) return undefined;
  return new Refusal(
    Errors.INVALID_TOPIC_EXCEPTION,
    `The name differs from that of ${mention(other)} only in case, which the broker's file system ignores.`,
  );
}

function place(image: MetadataImage, topic: NewTopic, rules: CreationRules, turn: number): PartitionImage[] | Refusal {
  if (topic.assignments.length > 0) return placeByHand(image, topic);
  const count = partitionCountOf(topic, rules);
  const factor = topic.replicationFactor === UNSET ? defaultFactor(image, rules) : topic.replicationFactor;
  if (factor < 1) {
    return new Refusal(Errors.INVALID_REPLICATION_FACTOR, "A replication factor is at least 1, or -1 for the default.");
  }
  if (count < 1)
    return new Refusal(Errors.INVALID_PARTITIONS, "A partition count is at least 1, or -1 for the default.");
  return placeEvenly(image, turn, count, factor);
}

/** A factor that an operator has set is never lowered to fit. */
function defaultFactor(image: MetadataImage, rules: CreationRules): number {
  const factor = rules.broker["default.replication.factor"];
  return rules.isSet("default.replication.factor") ? factor : Math.min(factor, image.brokers.size);
}

function placeByHand(image: MetadataImage, topic: NewTopic): PartitionImage[] | Refusal {
  if (topic.numPartitions !== UNSET || topic.replicationFactor !== UNSET) {
    return new Refusal(Errors.INVALID_REQUEST, "With assignments, the partition count and replication factor are -1.");
  }
  const ordered = topic.assignments.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
  if (ordered.some(({ partitionIndex }, i) => partitionIndex !== i)) {
    return new Refusal(Errors.INVALID_REPLICA_ASSIGNMENT, "Assignments number the partitions from 0, each once.");
  }
  const assignments = ordered.map(({ brokerIds }) => brokerIds);
  return placeAsAssigned(image, assignments, assignments[0]!.length);
}
