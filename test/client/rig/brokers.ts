// The brokers that the client's suite runs against: Tailrace in `npm test`, and Kafka in `npm run test:interop`.
// Kafka is shared among files, so a test names its topics and groups with `unique`, and puts back what it changes.
import { randomBytes } from "node:crypto";
import { afterAll, afterEach, beforeAll, expect, inject, vi } from "vitest";
import { startBroker, startCluster } from "../../../src/index.ts";
import type { Api } from "../../../src/protocol/api.ts";
import { CreateTopics } from "../../../src/protocol/messages/create-topics.ts";
import { FindCoordinator } from "../../../src/protocol/messages/find-coordinator.ts";
import { ListOffsets } from "../../../src/protocol/messages/list-offsets.ts";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import type { Shape, Written } from "../../../src/protocol/schema.ts";
import { WireClient } from "../../support/wire-client.ts";
import { clusterSettings, LONE_SETTINGS } from "./settings.ts";

const kafkaUrl = inject("sharedKafkaUrl");

export const isKafka = kafkaUrl !== undefined;

export const unique = (prefix: string) => `${prefix}-${randomBytes(5).toString("hex")}`;

/** Tries until nothing is thrown. */
export const eventually = <T>(check: () => T | Promise<T>, timeout = 45_000) =>
  vi.waitFor(check, { timeout, interval: 25 });

interface Running {
  readonly bootstrap: string;
  readonly brokers: readonly { readonly nodeId: number; readonly bootstrap: string }[];
  kill?(nodeId: number): Promise<void>;
  restart?(nodeId: number): Promise<void>;
  stop?(): Promise<void>;
}

export class Site {
  #running!: Running;
  readonly #down = new Set<number>();

  /** Registers the hooks that start and stop it, so call it at the top of a file or of a `describe`. */
  constructor(start: () => Promise<Running>) {
    beforeAll(async () => void (this.#running = await start()));
    afterEach(() => Promise.all([...this.#down].map((nodeId) => this.restart(nodeId))));
    afterAll(() => this.#running?.stop?.());
  }

  /** Comma-separated. */
  get bootstrap(): string {
    return this.#running.bootstrap;
  }

  get brokers(): Running["brokers"] {
    return this.#running.brokers;
  }

  /** In a cluster only. Whatever is down after a test is started again. */
  async kill(nodeId: number): Promise<void> {
    this.#down.add(nodeId);
    await this.#running.kill!(nodeId);
  }

  async restart(nodeId: number): Promise<void> {
    await this.#running.restart!(nodeId);
    this.#down.delete(nodeId);
  }

  /** One request, past the client under test, to that broker or to any that is up. */
  async call<Q extends Shape, R extends Shape>(api: Api<Q, R>, version: number, body: Written<Q>, nodeId?: number) {
    const broker = this.brokers.find((each) => (nodeId ? each.nodeId === nodeId : !this.#down.has(each.nodeId)))!;
    const client = await WireClient.connect(broker.bootstrap);
    return client.call(api, version, body).finally(() => client.close());
  }

  /** Makes a topic with a replica on every broker. Returns its name once every leader serves. */
  async createTopic({ name = unique("topic"), partitions = 1, configs = {} as Record<string, string> } = {}) {
    const topic = {
      name,
      numPartitions: partitions,
      replicationFactor: this.brokers.length,
      assignments: [],
      configs: Object.entries(configs).map(([name, value]) => ({ name, value })),
    };
    const { topics } = await this.call(CreateTopics, 7, { topics: [topic], timeoutMs: 30_000, validateOnly: false });
    expect(topics[0]).toMatchObject({ error: 0 });
    await eventually(async () => {
      const led = Array.from({ length: partitions }, () => ({ error: 0 }));
      for (const { nodeId } of this.brokers.filter(({ nodeId }) => !this.#down.has(nodeId))) {
        expect(await this.partitionsOf(name, nodeId)).toMatchObject(led);
      }
      for (const { partitionIndex, leaderId } of await this.partitionsOf(name)) {
        const body = { replicaId: -1, topics: [{ name, partitions: [{ partitionIndex, timestamp: -1 }] }] };
        expect((await this.call(ListOffsets, 7, body, leaderId)).topics[0]!.partitions[0]!.error).toBe(0);
      }
    });
    return name;
  }

  /** In order, with `leaderId`, `leaderEpoch` and `isrNodes`. */
  async partitionsOf(name: string, nodeId?: number) {
    const { topics } = await this.call(Metadata, 12, { topics: [{ name }], allowAutoTopicCreation: false }, nodeId);
    return topics[0]!.partitions.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
  }

  /** Waits for a leader that is up. */
  leaderOf(topic: string, partition = 0): Promise<number> {
    return eventually(async () => this.#up((await this.partitionsOf(topic))[partition]!.leaderId));
  }

  /** Waits for a coordinator that is up. */
  coordinatorOf(key: string, kind: "group" | "transaction" = "group"): Promise<number> {
    const body = { key, keyType: kind === "group" ? 0 : 1 };
    return eventually(async () => this.#up((await this.call(FindCoordinator, 3, body)).nodeId));
  }

  /** Waits until every replica of every topic is in sync, after which any one broker can be killed. */
  async inSync(): Promise<void> {
    await eventually(async () => {
      const partitions = (await this.call(Metadata, 12, { topics: null })).topics.flatMap((each) => each.partitions);
      expect(partitions.filter(({ isrNodes, replicaNodes }) => isrNodes.length < replicaNodes.length)).toEqual([]);
    });
  }

  #up(nodeId: number): number {
    if (nodeId < 0 || this.#down.has(nodeId)) throw new Error(`Broker ${nodeId} is not up.`);
    return nodeId;
  }
}

export function useBroker(): Site {
  return new Site(async () => {
    const broker = isKafka ? await askKafka("lone") : await startBroker({ config: LONE_SETTINGS });
    return { ...broker, brokers: [{ nodeId: 1, bootstrap: broker.bootstrap }] };
  });
}

/** Three brokers, with ids from 1, each in a rack of its own. */
export function useCluster(): Site {
  return new Site(async () => {
    if (!isKafka) return startCluster({ brokers: 3, config: clusterSettings });
    return {
      ...(await askKafka("cluster")),
      kill: (nodeId: number) => askKafka(`kill/${nodeId}`),
      restart: (nodeId: number) => askKafka(`restart/${nodeId}`),
    };
  });
}

async function askKafka(path: string) {
  const response = await fetch(`${kafkaUrl}/${path}`);
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return JSON.parse(text);
}
