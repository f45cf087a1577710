// What scenarios build their requests from, and the set-up that they share.
import { expect, vi } from "vitest";
import { INT32_MAX } from "../../../src/base/bytes.ts";
import { CreateTopics } from "../../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../../src/protocol/messages/delete-topics.ts";
import { DescribeConfigs } from "../../../src/protocol/messages/describe-configs.ts";
import { Fetch } from "../../../src/protocol/messages/fetch.ts";
import { InitProducerId } from "../../../src/protocol/messages/init-producer-id.ts";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import { type BatchOptions, buildBatch } from "../../../src/protocol/records/build.ts";
import type { Peer } from "./peer.ts";

export const STARTED_MS = Date.now();
export const HOUR_MS = 3_600_000;
/** Records are stamped from here on: recent, and clear of any time that a broker's own clock gives. */
export const T0 = STARTED_MS - HOUR_MS;
export const TIMEOUT_MS = 30_000;

export const Resource = { TOPIC: 2, BROKER: 4, BROKER_LOGGER: 8, CLIENT_METRICS: 16, GROUP: 32 };

export interface Topic {
  readonly name: string;
  readonly id: string;
}

export const UNKNOWN_TOPIC: Topic = { name: "no-such-topic", id: "bm8tc3VjaC10b3BpYy1pZA" };

export type Settings = Record<string, string | number | null>;

export function configList(settings: Settings) {
  return Object.entries(settings).map(([name, value]) => ({ name, value: value === null ? null : String(value) }));
}

export function newTopic(name: string, numPartitions = 1, configs: Settings = {}) {
  return { name, numPartitions, replicationFactor: 1, assignments: [], configs: configList(configs) };
}

export async function createTopic(
  peer: Peer,
  { name = peer.newName(), partitions = 1, configs = {} as Settings } = {},
): Promise<Topic> {
  const { topics } = await peer.call(CreateTopics, {
    topics: [newTopic(name, partitions, configs)],
    validateOnly: false,
  });
  expect(topics).toMatchObject([{ error: 0 }]);
  await peer.settle();
  return { name, id: topics[0]!.topicId };
}

export async function deleteTopic(peer: Peer, { id }: Topic): Promise<void> {
  const { responses } = await peer.call(DeleteTopics, { topics: [{ topicId: id }], timeoutMs: TIMEOUT_MS });
  expect(responses).toMatchObject([{ error: 0 }]);
  await peer.settle();
}

export async function newProducer(peer: Peer) {
  // Kafka has no ids to give until its controller has sent it a block.
  return vi.waitFor(async () => {
    const request = { transactionalId: null, transactionTimeoutMs: 0 };
    const { error, producerId, producerEpoch } = await peer.call(InitProducerId, request);
    expect(error).toBe(0);
    return { producerId, producerEpoch };
  }, TIMEOUT_MS);
}

/** A batch of small records, a millisecond apart from `afterMs` past T0. */
export function batchOf(count: number, { afterMs = 0, ...options }: BatchOptions & { afterMs?: number } = {}): Buffer {
  const record = (i: number) => ({ key: `k${i}`, value: `v${i}`, timestampMs: T0 + afterMs + i });
  return buildBatch(
    Array.from({ length: count }, (_, i) => record(i)),
    options,
  );
}

/** A batch of one record and exactly this size, from 200 bytes to a little over 1 MiB. */
export function batchOfSize(sizeBytes: number, options: BatchOptions = {}): Buffer {
  const build = (valueBytes: number) =>
    buildBatch([{ value: Buffer.alloc(valueBytes, "x"), timestampMs: T0 }], options);
  return build(2 * sizeBytes - 70 - build(sizeBytes - 70).length);
}

export function produceRequest(topic: Topic, records: Uint8Array | null, { partition = 0, acks = -1 } = {}) {
  const topicData = [{ name: topic.name, topicId: topic.id, partitionData: [{ index: partition, records }] }];
  return { acks, timeoutMs: TIMEOUT_MS, topicData };
}

export async function append(peer: Peer, topic: Topic, batch: Uint8Array, partition = 0): Promise<void> {
  const { responses } = await peer.call(Produce, produceRequest(topic, batch, { partition }));
  expect(responses).toMatchObject([{ partitionResponses: [{ error: 0 }] }]);
}

export interface FetchPartition {
  partition?: number;
  fetchOffset?: number;
  partitionMaxBytes?: number;
  currentLeaderEpoch?: number;
  lastFetchedEpoch?: number;
}

/** A topic's entry in a fetch. Each partition is by default the first, from its start, with no limit. */
export function from(topic: Topic, ...partitions: FetchPartition[]) {
  const defaults = { partition: 0, fetchOffset: 0, partitionMaxBytes: INT32_MAX };
  return {
    topic: topic.name,
    topicId: topic.id,
    partitions: (partitions.length > 0 ? partitions : [{}]).map((partition) => ({ ...defaults, ...partition })),
  };
}

export function fetchRequest(topics: ReturnType<typeof from>[], options: object = {}) {
  return { maxWaitMs: 0, minBytes: 0, isolationLevel: 0, topics, ...options };
}

/** A step that compares all that a partition holds. */
export async function compareLog(peer: Peer, label: string, topic: Topic, partition = 0): Promise<void> {
  await peer.ask(label, Fetch, Fetch.maxVersion, fetchRequest([from(topic, { partition })]));
}

/** A step that compares these settings of a resource, once earlier changes are in force. */
export async function compareConfigs(
  peer: Peer,
  label: string,
  resource: { resourceType: number; resourceName: string },
  configurationKeys: string[],
): Promise<void> {
  await peer.settle();
  const request = { resources: [{ ...resource, configurationKeys }], includeSynonyms: true };
  await peer.ask(label, DescribeConfigs, DescribeConfigs.maxVersion, request);
}
