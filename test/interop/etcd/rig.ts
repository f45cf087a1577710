import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { silentLogger } from "../../../src/base/logger.ts";
import { openMembership } from "../../../src/broker/membership.ts";
import { Shutdown } from "../../../src/broker/shutdown.ts";
import { loadConfig } from "../../../src/config/load.ts";
import { realHost } from "../../../src/host/host.ts";
import { CreateTopics } from "../../../src/protocol/messages/create-topics.ts";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import { buildBatch } from "../../../src/protocol/records/build.ts";
import { readBatches } from "../../../src/protocol/records/read.ts";
import { REPO_ROOT } from "../../support/child.ts";
import { type EtcdOptions, startEtcd } from "../../support/etcd.ts";
import { append, read } from "../../support/records.ts";
import { WireClient } from "../../support/wire-client.ts";
import { temporaryFolder } from "../../support/folder.ts";

export async function etcdForTest(options?: EtcdOptions) {
  const etcd = await startEtcd(options);
  onTestFinished(etcd.stop);
  return etcd;
}

export function connect(overrides: Record<string, string>) {
  return realHost(silentLogger).openKeyValues(loadConfig({ overrides }).sharedStore!.access);
}

/** A broker's metadata, with nothing above it. */
export async function openMetadata(overrides: Record<string, string | number>) {
  const warnings: string[] = [];
  const host = realHost({ ...silentLogger, warn: (message) => warnings.push(message) });
  const config = loadConfig({ overrides, dataDir: temporaryFolder() });
  const shutdown = new Shutdown();
  onTestFinished(() => shutdown.run());
  return Object.assign((await openMembership(host, config, shutdown)).metadata, { warnings });
}

export const CLI = join(REPO_ROOT, "dist/cli.cjs");

export function asOverrides(config: Record<string, string>): string[] {
  return Object.entries(config).map(([name, value]) => `--override=${name}=${value}`);
}

export async function clientForTest(bootstrap: string) {
  const client = await WireClient.connect(bootstrap);
  onTestFinished(() => client.close());
  return client;
}

/** Makes a topic with one partition, on every broker. */
export async function createTopic(client: WireClient, name: string): Promise<void> {
  const topics = [{ name, numPartitions: 1, replicationFactor: -1, assignments: [], configs: [] }];
  expect((await client.call(CreateTopics, 7, { topics })).topics[0]!.error).toBe(0);
}

/** The topic's first partition, and a connection to its leader. */
export function leaderOf(client: WireClient, name: string) {
  return vi.waitFor(async () => {
    const { brokers, topics } = await client.call(Metadata, 9, { topics: [{ name }], allowAutoTopicCreation: false });
    const partition = topics[0]!.partitions[0]!;
    const { host, port } = brokers.find(({ nodeId }) => nodeId === partition.leaderId)!;
    return { ...partition, leader: await clientForTest(`${host}:${port}`) };
  }, 20_000);
}

export async function write(client: WireClient, topic: string, value: string): Promise<void> {
  const batch = buildBatch([{ value: Buffer.from(value) }]);
  await vi.waitFor(async () => append((await leaderOf(client, topic)).leader, topic, batch), 20_000);
}

export async function valuesOf(client: WireClient, topic: string): Promise<string[]> {
  const { records } = await read((await leaderOf(client, topic)).leader, topic);
  return readBatches(records).flatMap((batch) =>
    batch.control ? [] : batch.records.map(({ value }) => String(value)),
  );
}
