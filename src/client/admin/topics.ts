import { ZERO_UUID } from "../../base/uuid.ts";
import { Errors } from "../../protocol/errors.ts";
import { CreatePartitions } from "../../protocol/messages/create-partitions.ts";
import { CreateTopics } from "../../protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../protocol/messages/delete-topics.ts";
import { Metadata } from "../../protocol/messages/metadata.ts";
import type { Cluster } from "../cluster.ts";
import { abortError, TailraceError } from "../errors.ts";
import type { MetadataResponse } from "../metadata.ts";
import { integerOption, refuseUnknownOptions } from "../settings.ts";
import { backoffMs, sleep } from "../waiting.ts";
import { askEach, type CallOptions, demand, workTimeoutMs } from "./asking.ts";
import { compareText, type TopicPartition, wholeNumber } from "./partitions.ts";

export interface NewTopic {
  readonly name: string;
  /** By default, the broker's. */
  readonly partitions?: number;
  readonly replicationFactor?: number;
  /** In place of those two: each partition's brokers, the preferred leader first. */
  readonly assignments?: readonly (readonly number[])[];
  readonly configs?: Readonly<Record<string, string | number | boolean>>;
}

export interface CreatedTopic {
  readonly name: string;
  /** Both are -1 from Kafka before 2.4, and for a caller that may not describe the topic's settings. */
  readonly partitions: number;
  readonly replicationFactor: number;
}

export interface PartitionDescription extends TopicPartition {
  readonly leader: number | null;
  readonly leaderEpoch: number;
  readonly replicas: readonly number[];
  readonly isr: readonly number[];
  readonly offlineReplicas: readonly number[];
}

export interface TopicDescription {
  readonly name: string;
  readonly id: string;
  readonly isInternal: boolean;
  readonly partitions: readonly PartitionDescription[];
}

export interface ChangeOptions extends CallOptions {
  /** Checks the change, and does not make it. */
  readonly validateOnly?: boolean;
}

export interface DeleteOptions extends CallOptions {
  readonly ifExists?: boolean;
  /** Gets each topic as the broker confirms it, so that it is known even if the call then fails. */
  readonly onDeleted?: (name: string) => void;
  /** Gets each topic that the broker refuses for good, which then does not fail the call. */
  readonly onRefused?: (name: string, error: TailraceError) => void;
}

type TopicMetadata = MetadataResponse["topics"][number];

/** How long a change waits to be known on every broker. It has happened either way. */
const SPREAD_MS = 5000;

export function describeTopics(
  cluster: Cluster,
  names: readonly string[] | undefined,
  options: CallOptions,
): Promise<TopicDescription[]> {
  return cluster.retry(async () => {
    const { topics } = await cluster.describe(names ? [...new Set(names)] : null);
    const byName = new Map(topics.map((topic) => [topic.name!, topic]));
    return (names ?? [...byName.keys()].sort(compareText)).map((name) => {
      const topic = byName.get(name);
      demand(topic ?? { error: Errors.UNKNOWN_TOPIC_OR_PARTITION }, `Topic ${name} cannot be described`);
      return descriptionOf(name, topic!);
    });
  }, options);
}

function descriptionOf(name: string, { topicId, isInternal, partitions }: TopicMetadata): TopicDescription {
  const described = partitions.map((it) => ({
    topic: name,
    partition: it.partitionIndex,
    leader: it.leaderId < 0 ? null : it.leaderId,
    leaderEpoch: it.leaderEpoch,
    replicas: it.replicaNodes,
    isr: it.isrNodes,
    offlineReplicas: it.offlineReplicas,
  }));
  return { name, id: topicId, isInternal, partitions: described.sort((a, b) => a.partition - b.partition) };
}

export async function createTopics(
  cluster: Cluster,
  topics: readonly NewTopic[],
  options: ChangeOptions & { readonly ifNotExists?: boolean },
): Promise<CreatedTopic[]> {
  const { validateOnly = false, ifNotExists } = options;
  const requested = topics.map((topic) => {
    const { name, partitions, replicationFactor, assignments = [], configs = {} } = topic;
    refuseUnknownOptions("A new topic", topic, { name, partitions, replicationFactor, assignments, configs });
    return {
      name,
      numPartitions: integerOption("partitions", partitions, -1, 1),
      replicationFactor: integerOption("replicationFactor", replicationFactor, -1, 1, 0x7fff),
      assignments: assignments.map((brokerIds, partitionIndex) => ({ partitionIndex, brokerIds })),
      configs: Object.entries(configs).map(([setting, value]) => ({ name: setting, value: String(value) })),
    };
  });
  const outcomes = await askEach(cluster, requested, options, {
    keyOf: ({ name }) => name,
    recordsOf: (it) => 1 + Math.max(1, it.numPartitions, it.assignments.length) + it.configs.length,
    async ask(target, part) {
      const body = { topics: part, timeoutMs: workTimeoutMs(cluster), validateOnly };
      return (await cluster.call(target, CreateTopics, body)).topics.map((it) => [it.name, it] as const);
    },
    read(answer, { name }) {
      if (ifNotExists && answer.error === Errors.TOPIC_ALREADY_EXISTS) return [];
      demand(answer, `Topic ${name} was not created`);
      return [{ name, partitions: answer.numPartitions, replicationFactor: answer.replicationFactor }];
    },
  });
  if (!validateOnly)
    await untilKnown(
      cluster,
      topics.map(({ name }) => name),
      options,
      ({ partitions }) => partitions.length > 0,
    );
  return outcomes.flat();
}

export async function growTopics(
  cluster: Cluster,
  topics: readonly { readonly name: string; readonly partitions: number }[],
  options: ChangeOptions,
): Promise<void> {
  const { validateOnly = false } = options;
  const counts = new Map(topics.map(({ name, partitions }) => [name, wholeNumber("partitions", partitions)]));
  await askEach(cluster, [...counts], options, {
    keyOf: ([name]) => name,
    recordsOf: ([, count]) => count,
    async ask(target, part) {
      const grown = part.map(([name, count]) => ({ name, count, assignments: null }));
      const body = { topics: grown, timeoutMs: workTimeoutMs(cluster), validateOnly };
      return (await cluster.call(target, CreatePartitions, body)).results.map((it) => [it.name, it] as const);
    },
    read: (answer, [name]) => demand(answer, `Topic ${name} got no more partitions`),
  });
  if (validateOnly) return;
  await untilKnown(cluster, [...counts.keys()], options, (it) => it.partitions.length >= counts.get(it.name!)!);
}

export async function deleteTopics(
  cluster: Cluster,
  names: readonly string[],
  options: DeleteOptions,
): Promise<string[]> {
  // A `validateOnly`, which other changes take, must not be passed over here.
  refuseUnknownOptions("deleteTopics", options, { ifExists: 0, onDeleted: 0, onRefused: 0, signal: 0 });
  const outcomes = await askEach(cluster, names, options, {
    keyOf: (name) => name,
    async ask(target, topicNames) {
      const topics = topicNames.map((name) => ({ name, topicId: ZERO_UUID }));
      const body = { topics, topicNames, timeoutMs: workTimeoutMs(cluster) };
      return (await cluster.call(target, DeleteTopics, body)).responses.map((it) => [it.name!, it] as const);
    },
    read(answer, name) {
      if (options.ifExists && answer.error === Errors.UNKNOWN_TOPIC_OR_PARTITION) return [];
      try {
        demand(answer, `Topic ${name} was not deleted`);
        options.onDeleted?.(name);
        return [name];
      } catch (error) {
        if (!(options.onRefused && error instanceof TailraceError) || error.retriable) throw error;
        options.onRefused(name, error);
        return [];
      }
    },
  });
  const deleted = outcomes.flat();
  await untilKnown(cluster, deleted, options, ({ partitions }) => partitions.length === 0);
  for (const name of deleted) cluster.metadata.forget(name);
  return deleted;
}

/** Brokers learn of a change at different times. Without this, the caller's next request could meet one that has not. */
async function untilKnown(
  cluster: Cluster,
  names: readonly string[],
  { signal }: CallOptions,
  isKnown: (topic: TopicMetadata) => boolean,
): Promise<void> {
  if (names.length === 0) return;
  const { host } = cluster;
  const over = new AbortController();
  const body = { topics: names.map((name) => ({ name })), allowAutoTopicCreation: false };
  // A topic that the caller may not describe looks the same before and after.
  const isSettled = (topic: TopicMetadata): boolean =>
    topic.error === Errors.TOPIC_AUTHORIZATION_FAILED || isKnown(topic);
  const watch = async (nodeId: number): Promise<void> => {
    for (let looks = 1; !(await cluster.call(nodeId, Metadata, body)).topics.every(isSettled); looks++) {
      await sleep(host.clock, backoffMs(host, looks), over.signal);
    }
  };
  // A broker that is out of reach is not waited for.
  const watchAll = (): Promise<unknown> => Promise.allSettled([...cluster.metadata.brokers.keys()].map(watch));
  const waits = [cluster.refresh([]).then(watchAll), sleep(host.clock, SPREAD_MS, signal, over.signal)];
  await Promise.race(waits).catch(() => {});
  over.abort();
  if (signal?.aborted) throw abortError(signal);
}
