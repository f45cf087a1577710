// The requests that workloads send, over a real connection or a simulated one. Topics are named by id where they can be.
import { AlterReplicaLogDirs } from "../../../src/protocol/messages/alter-replica-log-dirs.ts";
import { CreateTopics } from "../../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../../src/protocol/messages/delete-topics.ts";
import { DescribeLogDirs } from "../../../src/protocol/messages/describe-log-dirs.ts";
import { Fetch } from "../../../src/protocol/messages/fetch.ts";
import { FindCoordinator } from "../../../src/protocol/messages/find-coordinator.ts";
import { IncrementalAlterConfigs } from "../../../src/protocol/messages/incremental-alter-configs.ts";
import { InitProducerId } from "../../../src/protocol/messages/init-producer-id.ts";
import { ListOffsets } from "../../../src/protocol/messages/list-offsets.ts";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import { OffsetCommit } from "../../../src/protocol/messages/offset-commit.ts";
import { OffsetFetch } from "../../../src/protocol/messages/offset-fetch.ts";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import type { WireClient } from "../../support/wire-client.ts";

export type Client = Pick<WireClient, "call">;
export type Settings = Record<string, string | number>;

export interface Target {
  readonly topic: { readonly id: string; readonly name: string };
  readonly index: number;
}

/** What a consumer says of itself. */
export interface Stance {
  readonly isolationLevel?: number;
  readonly currentLeaderEpoch?: number;
  readonly rackId?: string;
}

export const ACKS_ALL = -1;
export const LATEST = -1;
export const EARLIEST = -2;
export const MAX_TIMESTAMP = -3;

const TOPIC_RESOURCE = 2;
const TIMEOUT_MS = 30_000;

export async function createTopic(
  client: Client,
  name: string,
  numPartitions: number,
  settings: Settings = {},
  replicationFactor = 1,
) {
  const configs = Object.entries(settings).map(([name, value]) => ({ name, value: String(value) }));
  const topics = [{ name, numPartitions, replicationFactor, assignments: [], configs }];
  return (await client.call(CreateTopics, 7, { topics, validateOnly: false })).topics[0]!;
}

export async function deleteTopic(client: Client, name: string) {
  return (await client.call(DeleteTopics, 5, { topicNames: [name], timeoutMs: TIMEOUT_MS })).responses[0]!;
}

export async function alterTopic(client: Client, resourceName: string, settings: Settings) {
  const configs = Object.entries(settings).map(([name, value]) => ({ name, configOperation: 0, value: String(value) }));
  const resources = [{ resourceType: TOPIC_RESOURCE, resourceName, configs }];
  return (await client.call(IncrementalAlterConfigs, 1, { resources, validateOnly: false })).responses[0]!;
}

export async function topicIdsByName(client: Client) {
  const { topics } = await client.call(Metadata, 12, { topics: null });
  return new Map(topics.map(({ name, topicId }) => [name!, topicId]));
}

export function initProducerId(client: Client) {
  return client.call(InitProducerId, 4, { transactionalId: null, transactionTimeoutMs: TIMEOUT_MS });
}

/** One request, with a batch for each of some distinct partitions. The results come in the same order. */
export async function produce(
  client: Client,
  acks: number,
  batches: readonly { partition: Target; bytes: Buffer }[],
  timeoutMs = TIMEOUT_MS,
) {
  const topicData = [...new Set(batches.map(({ partition }) => partition.topic.id))].map((topicId) => ({
    topicId,
    partitionData: batches
      .filter(({ partition }) => partition.topic.id === topicId)
      .map(({ partition, bytes }) => ({ index: partition.index, records: bytes })),
  }));
  const { responses } = await client.call(Produce, 13, { acks, timeoutMs, topicData });
  return batches.map(({ partition }) => {
    const { partitionResponses } = responses.find(({ topicId }) => topicId === partition.topic.id)!;
    return partitionResponses.find(({ index }) => index === partition.index)!;
  });
}

export async function fetch(
  client: Client,
  target: Target,
  fetchOffset: number,
  maxBytes = 2 ** 20,
  maxWaitMs = 0,
  { isolationLevel = 0, currentLeaderEpoch = -1, rackId = "" }: Stance = {},
) {
  const { responses } = await client.call(Fetch, 16, {
    maxWaitMs,
    minBytes: 1,
    isolationLevel,
    rackId,
    topics: [
      {
        topicId: target.topic.id,
        partitions: [{ partition: target.index, currentLeaderEpoch, fetchOffset, partitionMaxBytes: maxBytes }],
      },
    ],
  });
  return responses[0]!.partitions[0]!;
}

export async function listOffset(
  client: Client,
  { topic, index }: Target,
  timestamp: number,
  { isolationLevel = 0, currentLeaderEpoch = -1 }: Stance = {},
) {
  const topics = [{ name: topic.name, partitions: [{ partitionIndex: index, currentLeaderEpoch, timestamp }] }];
  return (await client.call(ListOffsets, 7, { replicaId: -1, isolationLevel, topics })).topics[0]!.partitions[0]!;
}

export async function move(client: Client, { topic, index }: Target, path: string) {
  const dirs = [{ path, topics: [{ name: topic.name, partitions: [index] }] }];
  return (await client.call(AlterReplicaLogDirs, 2, { dirs })).results[0]!.partitions[0]!.error;
}

/** By path: the names of its partitions, with `+` after a future replica, or the error of one that is offline. */
export async function logDirs(client: Client): Promise<Record<string, string[] | number>> {
  const { results } = await client.call(DescribeLogDirs, 4, { topics: null });
  const namesIn = ({ name, partitions }) =>
    partitions.map(({ partitionIndex, isFutureKey }) => `${name}-${partitionIndex}${isFutureKey ? "+" : ""}`);
  return Object.fromEntries(results.map(({ logDir, error, topics }) => [logDir, error || topics.flatMap(namesIn)]));
}

/** Commits for a group without members, once the coordinator has been looked up. Returns the error. */
export async function commitOffset(client: Client, groupId: string, { topic, index }: Target, committedOffset: number) {
  await client.call(FindCoordinator, 3, { key: groupId, keyType: 0 });
  const topics = [
    { name: topic.name, partitions: [{ partitionIndex: index, committedOffset, committedMetadata: "" }] },
  ];
  return (await client.call(OffsetCommit, 8, { groupId, memberId: "", topics })).topics[0]!.partitions[0]!.error;
}

export async function committedOffset(client: Client, groupId: string, { topic, index }: Target) {
  const { topics } = await client.call(OffsetFetch, 7, {
    groupId,
    topics: [{ name: topic.name, partitionIndexes: [index] }],
  });
  return topics[0]?.partitions[0]?.committedOffset;
}
