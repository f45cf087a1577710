// A cluster in this process, and plain requests to whichever of its brokers a test names.
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { type ClusterOptions, type RunningCluster, startCluster } from "../../src/index.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { ListOffsets } from "../../src/protocol/messages/list-offsets.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { type BatchOptions, buildBatch } from "../../src/protocol/records/build.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import type { Client, Settings } from "../simulation/workload/requests.ts";
import { fetchBody, produceBody } from "../support/records.ts";
import { WireClient } from "../support/wire-client.ts";

const QUICK = {
  "broker.session.timeout.ms": 1500,
  "replica.fetch.wait.max.ms": 100,
  "offsets.topic.num.partitions": 1,
  "transaction.state.log.num.partitions": 1,
  "group.initial.rebalance.delay.ms": 0,
};

export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 30_000, interval: 20 });

export class Rig {
  readonly dataDir: string;
  readonly #options: ClusterOptions;
  cluster!: RunningCluster;

  static async start(config: Settings | ((nodeId: number) => Settings) = {}, brokers = 3) {
    const rig = new Rig({
      brokers,
      config: (nodeId) => ({ ...QUICK, ...(typeof config === "function" ? config(nodeId) : config) }),
    });
    onTestFinished(async () => {
      await rig.cluster?.stop();
      rmSync(rig.dataDir, { recursive: true });
    });
    await rig.open();
    return rig;
  }

  private constructor(options: ClusterOptions) {
    this.dataDir = mkdtempSync(join(tmpdir(), "tailrace-cluster-"));
    this.#options = { ...options, dataDir: this.dataDir };
  }

  async open() {
    this.cluster = await startCluster(this.#options);
  }

  /** Each request goes on a connection of its own. */
  at(nodeId: number): Client {
    return {
      call: async (api, version, body) => {
        const client = await WireClient.connect(this.cluster.brokers[nodeId - 1]!.bootstrap);
        return client.call(api, version, body).finally(() => client.close());
      },
    };
  }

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

  /** Waits until that broker sees this ISR, and returns the leader. */
  untilIsr(name: string, isr: number[], nodeId = isr[0]!) {
    return eventually(async () => {
      const { isrNodes, leaderId } = await this.stateOf(name, nodeId);
      expect(isrNodes.toSorted((a, b) => a - b)).toEqual(isr);
      expect((await this.stateOf(name, leaderId)).leaderId).toBe(leaderId);
      return leaderId;
    });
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

  async fetch(nodeId: number, name: string, fetchOffset = 0, more: { rackId?: string } = {}) {
    const { responses } = await this.at(nodeId).call(Fetch, 12, { ...fetchBody(name, { fetchOffset }), ...more });
    const reply = responses[0]!.partitions[0]!;
    return { ...reply, values: valuesIn(reply.records!) };
  }

  async offset(nodeId: number, name: string, timestamp: number, version = 7) {
    const body = { replicaId: -1, topics: [{ name, partitions: [{ partitionIndex: 0, timestamp }] }] };
    return (await this.at(nodeId).call(ListOffsets, version, body)).topics[0]!.partitions[0]!;
  }

  folderOf(nodeId: number, ...names: string[]) {
    return join(this.dataDir, `broker-${nodeId}`, ...names);
  }

  /** The segments' bytes, end to end. Stop the cluster first. */
  stored(nodeId: number, name: string) {
    const folder = this.folderOf(nodeId, `${name}-0`);
    const segments = readdirSync(folder).filter((file) => file.endsWith(".log"));
    return Buffer.concat(segments.sort().map((file) => readFileSync(join(folder, file))));
  }
}

interface WriteOptions extends BatchOptions {
  acks?: number;
  timeoutMs?: number;
}

export function valuesIn(bytes: Uint8Array) {
  return [...readBatches(bytes)].flatMap(({ records }) => records.map(({ value }) => String(Buffer.from(value!))));
}
