import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Uuid } from "../../src/base/uuid.ts";
import { errorName, Errors } from "../../src/protocol/errors.ts";
import { CreatePartitions } from "../../src/protocol/messages/create-partitions.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { ListOffsets } from "../../src/protocol/messages/list-offsets.ts";
import { ask, type Server } from "./servers.ts";
import type { Settings } from "./setups.ts";

const TIMEOUT_MS = 120_000;
const LATEST = -1;

export interface Topic {
  readonly server: Server;
  readonly name: string;
  readonly id: Uuid;
  readonly partitions: readonly number[];
}

/** Kafka refuses 10,000 in one request. */
const PARTITIONS_PER_REQUEST = 5000;

let topicsMade = 0;

export function newTopicName(): string {
  return `bench-${String(++topicsMade).padStart(4, "0")}`;
}

/** Resolves once every partition serves. */
export async function createTopic(server: Server, numPartitions: number, settings: Settings = {}): Promise<Topic> {
  const name = newTopicName();
  const configs = Object.entries(settings).map(([name, value]) => ({ name, value }));
  const { topics } = await ask(server, CreateTopics, {
    topics: [
      {
        name,
        numPartitions: Math.min(numPartitions, PARTITIONS_PER_REQUEST),
        replicationFactor: 1,
        assignments: [],
        configs,
      },
    ],
    validateOnly: false,
  });
  checkError("CreateTopics", topics[0]!.error);
  for (let count = PARTITIONS_PER_REQUEST; count < numPartitions;) {
    count = Math.min(count + PARTITIONS_PER_REQUEST, numPartitions);
    const growth = { topics: [{ name, count, assignments: null }], timeoutMs: TIMEOUT_MS, validateOnly: false };
    checkError("CreatePartitions", (await ask(server, CreatePartitions, growth)).results[0]!.error);
  }
  const topic = { server, name, id: topics[0]!.topicId, partitions: [...Array(numPartitions).keys()] };
  await untilServing(topic);
  return topic;
}

export function untilServing(topic: Topic): Promise<void> {
  return until(`${topic.name} to serve`, async () =>
    (await endOffsets(topic)).every(({ error }) => error === Errors.NONE),
  );
}

/** Resolves once its files are gone. */
export async function deleteTopic({ server, name, id }: Topic, logDirs = [server.logDir]): Promise<void> {
  const request = { topics: [{ topicId: id }], timeoutMs: TIMEOUT_MS };
  checkError("DeleteTopics", (await ask(server, DeleteTopics, request)).responses[0]!.error);
  await until(
    `the files of ${name} to go`,
    () => !logDirs.flatMap((path) => readdirSync(path)).some((entry) => entry.includes(name)),
  );
}

/** Throws unless the partitions hold that many records in all. */
export async function checkRecordCount(topic: Topic, acknowledged: number): Promise<void> {
  const ends = await endOffsets(topic);
  for (const { error } of ends) checkError("ListOffsets", error);
  const stored = ends.reduce((sum, { offset }) => sum + offset, 0);
  if (stored !== acknowledged) throw new Error(`${acknowledged} records were acknowledged, but ${stored} are stored.`);
}

export function checkError(apiName: string, error: number): void {
  if (error === Errors.NONE) return;
  throw new Error(`${apiName} failed with ${errorName(error)}.`);
}

async function endOffsets({ server, name, partitions }: Topic): Promise<{ error: number; offset: number }[]> {
  const { topics } = await ask(server, ListOffsets, {
    replicaId: -1,
    topics: [{ name, partitions: partitions.map((partitionIndex) => ({ partitionIndex, timestamp: LATEST })) }],
    timeoutMs: TIMEOUT_MS,
  });
  return topics[0]!.partitions;
}

export async function until(what: string, isDone: () => boolean | Promise<boolean>): Promise<void> {
  const startMs = performance.now();
  while (!(await isDone())) {
    const waitedMs = performance.now() - startMs;
    if (waitedMs > TIMEOUT_MS) throw new Error(`Gave up waiting for ${what}.`);
    await sleep(20 + waitedMs / 10);
  }
}
