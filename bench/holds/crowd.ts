// A broker with 10,000 topics and as many groups, and the requests that fill it.
import type { Uuid } from "../../src/base/uuid.ts";
import type { Api } from "../../src/protocol/api.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/incremental-alter-configs.ts";
import { OffsetCommit } from "../../src/protocol/messages/offset-commit.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import type { Read, Shape, Written } from "../../src/protocol/schema.ts";
import { WireClient } from "../../test/support/wire-client.ts";
import { untilCoordinated } from "../generator/members.ts";
import { randomBatch } from "../generator/messages.ts";
import type { Server } from "../runner/servers.ts";
import { checkError } from "../runner/topic.ts";

export const MANY = 10_000;
export const TIMEOUT_MS = 120_000;
/** The group that has an offset in every topic. */
export const WIDE_GROUP = "wide";
export const GROUP_IDS = namesOf("group");

export interface NamedTopic {
  readonly name: string;
  readonly topicId: Uuid;
}

export function namesOf(stem: string, count = MANY): string[] {
  return Array.from({ length: count }, (_, i) => `${stem}-${i}`);
}

export function chunksOf<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}

export class Crowd {
  readonly server: Server;
  /** Each has one partition, with a record in it. */
  topics: readonly NamedTopic[] = [];
  readonly #client: WireClient;

  /** Leaves the broker as it is. */
  static async connect(server: Server): Promise<Crowd> {
    const client = await WireClient.connect(server.bootstrap);
    return new Crowd(server, client);
  }

  private constructor(server: Server, client: WireClient) {
    this.server = server;
    this.#client = client;
  }

  /** At the newest version. Throws at an error code anywhere in the reply. */
  async call<Q extends Shape, R extends Shape>(api: Api<Q, R>, body: Written<Q>): Promise<Read<R>> {
    const reply = await this.#client.call(api, api.maxVersion, body);
    checkErrorsIn(api.name, reply);
    return reply;
  }

  async get(path: string, body?: object): Promise<string> {
    const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
    const response = await fetch((await this.server.httpUrl!()) + path, body && post);
    if (!response.ok) throw new Error(`${path} gave status ${response.status}: ${await response.text()}`);
    return response.text();
  }

  async addTopics(): Promise<void> {
    this.topics = await this.create(namesOf("topic"));
    await untilCoordinated(this.#client, WIDE_GROUP);
  }

  async addGroups(): Promise<void> {
    await this.commit(WIDE_GROUP, this.topics);
    await Promise.all(GROUP_IDS.map((groupId, i) => this.commit(groupId, [this.topics[i]!])));
  }

  async create(names: readonly string[], numPartitions = 1): Promise<NamedTopic[]> {
    const topics = names.map((name) => ({ name, numPartitions, replicationFactor: 1, assignments: [], configs: [] }));
    const reply = await this.call(CreateTopics, { topics, timeoutMs: TIMEOUT_MS, validateOnly: false });
    return reply.topics.map(({ name, topicId }) => ({ name, topicId }));
  }

  delete(topics: readonly NamedTopic[]): Promise<unknown> {
    return this.call(DeleteTopics, { topics: topics.map(({ topicId }) => ({ topicId })), timeoutMs: TIMEOUT_MS });
  }

  /** Null takes the setting away. */
  set(resourceType: number, names: readonly string[], name: string, value: string | null): Promise<unknown> {
    const configs = [{ name, value, configOperation: value === null ? 1 : 0 }];
    const resources = names.map((resourceName) => ({ resourceType, resourceName, configs }));
    return this.call(IncrementalAlterConfigs, { resources, validateOnly: false });
  }

  /** One record to each topic, a hundred to a request. */
  async write(): Promise<void> {
    const partitionData = [{ index: 0, records: randomBatch(1, 100) }];
    for (const topics of chunksOf(this.topics, 100)) {
      const topicData = topics.map(({ topicId }) => ({ topicId, partitionData }));
      await this.call(Produce, { acks: -1, timeoutMs: TIMEOUT_MS, topicData });
    }
  }

  commit(groupId: string, topics: readonly NamedTopic[]): Promise<unknown> {
    const partitions = [{ partitionIndex: 0, committedOffset: 0, committedMetadata: "" }];
    return this.call(OffsetCommit, {
      groupId,
      memberId: "",
      topics: topics.map(({ topicId }) => ({ topicId, partitions })),
    });
  }
}

function checkErrorsIn(apiName: string, value: unknown): void {
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return;
  if ("error" in value) checkError(apiName, value.error as number);
  for (const part of Object.values(value)) checkErrorsIn(apiName, part);
}
