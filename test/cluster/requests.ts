import { expect } from "vitest";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { ListOffsets } from "../../src/protocol/messages/list-offsets.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { type BatchOptions, buildBatch } from "../../src/protocol/records/build.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import type { Client, Settings } from "../simulation/workload/requests.ts";
import { fetchBody, produceBody } from "../support/records.ts";

/** Plain requests to whichever of a cluster's brokers a test names. */
export abstract class Requests {
  abstract at(nodeId: number): Client;

  /** One partition on those brokers. The first leads. */
  async createTopic(name: string, brokerIds = [1, 2, 3], settings: Settings = {}) {
    const configs = Object.entries(settings).map(([name, value]) => ({ name, value: String(value) }));
    const assignments = [{ partitionIndex: 0, brokerIds }];
    const topics = [{ name, numPartitions: -1, replicationFactor: -1, assignments, configs }];
    const created = await this.at(brokerIds[0]!).call(CreateTopics, 7, {
      topics,
      timeoutMs: 10_000,
      validateOnly: false,
    });
    expect(created.topics[0]).toMatchObject({ error: 0 });
    return created.topics[0]!.topicId;
  }

  async stateOf(name: string, nodeId: number) {
    const { topics } = await this.at(nodeId).call(Metadata, 12, { topics: [{ name }], allowAutoTopicCreation: false });
    return topics[0]!.partitions[0]!;
  }

  async produce(nodeId: number, name: string, values: string[], options: WriteOptions = {}) {
    const { acks, timeoutMs = 30_000, ...batchOptions } = options;
    const records = values.map((value) => ({ key: Buffer.from(value), value: Buffer.from(value) }));
    const body = { ...produceBody(name, buildBatch(records, batchOptions), { acks }), timeoutMs };
    return (await this.at(nodeId).call(Produce, 11, body)).responses[0]!.partitionResponses[0]!;
  }

  async write(nodeId: number, name: string, values: string[], options?: WriteOptions) {
    const { error, baseOffset } = await this.produce(nodeId, name, values, options);
    expect(error).toBe(0);
    return baseOffset;
  }

  async fetch(nodeId: number, name: string, fetchOffset = 0, more: { rackId?: string; replicaId?: number } = {}) {
    const { responses } = await this.at(nodeId).call(Fetch, 12, { ...fetchBody(name, { fetchOffset }), ...more });
    const reply = responses[0]!.partitions[0]!;
    return { ...reply, values: valuesIn(reply.records!) };
  }

  async offset(nodeId: number, name: string, timestamp: number, version = 7, replicaId = -1) {
    const body = { replicaId, topics: [{ name, partitions: [{ partitionIndex: 0, timestamp }] }] };
    return (await this.at(nodeId).call(ListOffsets, version, body)).topics[0]!.partitions[0]!;
  }
}

interface WriteOptions extends BatchOptions {
  acks?: number;
  timeoutMs?: number;
}

export function valuesIn(bytes: Uint8Array) {
  return [...readBatches(bytes)].flatMap(({ records }) => records.map(({ value }) => String(Buffer.from(value!))));
}
