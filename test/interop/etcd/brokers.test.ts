// Broker processes on a real etcd.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { InitProducerId } from "../../../src/protocol/messages/init-producer-id.ts";
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import { OffsetFetch } from "../../../src/protocol/messages/offset-fetch.ts";
import { spawnBroker } from "../../support/broker-process.ts";
import { Child, REPO_ROOT, run } from "../../support/child.ts";
import type { WireClient } from "../../support/wire-client.ts";
import { asOverrides, CLI, clientForTest, createTopic, etcdForTest, leaderOf, valuesOf, write } from "./rig.ts";
import { temporaryFolder } from "../../support/folder.ts";

async function brokerForTest(nodeId: number, dataDir: string, config: Record<string, string | number>) {
  const broker = await spawnBroker({ dataDir, config: { "node.id": nodeId, ...config } });
  onTestFinished(() => broker.kill());
  return { ...broker, client: await clientForTest(broker.bootstrap) };
}

async function newProducerId(client: WireClient): Promise<number> {
  return (await client.call(InitProducerId, 4, { transactionalId: null, transactionTimeoutMs: 0 })).producerId;
}

test("a stored lone broker grows into a cluster, with its records and offsets", async () => {
  const etcd = await etcdForTest({ tls: true, auth: true });
  const dataDir = temporaryFolder();
  cpSync(join(REPO_ROOT, "test/stored/format-1"), dataDir, { recursive: true });
  const config = { ...etcd.config, "offsets.retention.minutes": 2 ** 31 - 1, "logger.level": "debug" };
  const first = await brokerForTest(1, dataDir, config);
  const asked = { groupId: "billing", topics: [{ name: "orders", partitionIndexes: [0] }] };
  await vi.waitFor(async () => {
    expect((await first.client.call(OffsetFetch, 7, asked)).topics[0]?.partitions[0]?.committedOffset).toBe(1);
  }, 10_000);
  const second = await brokerForTest(2, temporaryFolder(), config);
  expect(await valuesOf(second.client, "orders")).toEqual(["committed", "aborted", "only in the journal"]);
  await second.stop();
  await first.stop();
  expect(first.output() + second.output()).not.toContain("broker-secret");

  await run(process.execPath, [CLI, "log", "verify", dataDir]);
  await expect(spawnBroker({ dataDir })).rejects.toThrow(/belongs to a cluster; set etcd.endpoints/);
});

test("a broker that waits for etcd says so, and stops when told to", async () => {
  const etcd = await etcdForTest();
  await etcd.members[0]!.kill();
  const start = () =>
    new Child(process.execPath, [
      CLI,
      "start",
      "--port=0",
      `--data-dir=${temporaryFolder()}`,
      ...asOverrides(etcd.config),
    ]);
  const [stopped, patient] = [start(), start()];
  for (const child of [stopped, patient]) await child.printed(/Waiting for the metadata store .*ECONNREFUSED/);
  expect(await stopped.end("SIGTERM")).toMatchObject({ code: 0 });
  await etcd.members[0]!.start();
  await patient.printed(/listening on/);
  expect(await patient.end("SIGTERM")).toMatchObject({ code: 0 });
});

test("running brokers stop when their prefix is emptied", async () => {
  const etcd = await etcdForTest();
  const broker = await brokerForTest(1, temporaryFolder(), etcd.config);
  await etcd.ctl(["del", "--prefix", "/tailrace/"]);
  expect(await broker.exited).toMatchObject({ code: 1 });
  expect(broker.output()).toMatch(/is empty.*tailrace cluster restore/);
  expect(await etcd.ctl(["get", "--prefix", "/tailrace/"])).toBe("");
});

test("the way back from a backup keeps later topics, and rewinds nothing that a lost broker handed out", async () => {
  const etcd = await etcdForTest();
  const folders = [temporaryFolder(), temporaryFolder(), temporaryFolder()];
  const startAll = (config: Record<string, string>) =>
    Promise.all(folders.map((folder, index) => brokerForTest(index + 1, folder, config)));
  const [a, b, lost] = await startAll(etcd.config);
  const backup = join(temporaryFolder(), "backup.db");
  await etcd.ctl(["snapshot", "save", backup]);
  await createTopic(a!.client, "later");
  await write(a!.client, "later", "one");
  await Promise.all([a!.kill(), b!.kill()]);

  // Only the third broker sees these epochs and ids.
  await lost!.stop();
  const last = await brokerForTest(3, folders[2]!, etcd.config);
  const producerId = await newProducerId(last.client);
  const { topics } = await last.client.call(Metadata, 9, { topics: [{ name: "later" }] });
  const { leaderEpoch } = topics[0]!.partitions[0]!;
  await Promise.all([last.kill(), etcd.stop()]);
  folders[2] = temporaryFolder();

  const { config } = await etcdForTest({ snapshot: backup });
  await expect(brokerForTest(1, folders[0]!, config)).rejects.toThrow(/has gone backwards.*tailrace cluster restore/);
  const restore = () =>
    run(process.execPath, [
      CLI,
      "cluster",
      "restore",
      ...asOverrides(config),
      folders[0]!,
      join(folders[1]!, "metadata/metadata.log"),
    ]);
  // The backup has leases in it, which must run out first.
  expect((await vi.waitFor(restore, { timeout: 20_000, interval: 1000 })).stdout).toContain("Topics: 1.");
  const { client } = (await startAll(config))[0]!;
  await write(client, "later", "two");
  expect(await valuesOf(client, "later")).toEqual(["one", "two"]);
  expect((await leaderOf(client, "later")).leaderEpoch).toBeGreaterThan(leaderEpoch);
  expect(await newProducerId(client)).toBeGreaterThan(producerId);
  await vi.waitFor(async () => expect((await leaderOf(client, "later")).isrNodes).toHaveLength(3), 30_000);
});

test("/readyz outlasts etcd, and fails once the broker's peer is gone too", async () => {
  const etcd = await etcdForTest();
  const config = { ...etcd.config, "broker.session.timeout.ms": 2000 };
  const brokers = [
    await brokerForTest(1, temporaryFolder(), config),
    await brokerForTest(2, temporaryFolder(), config),
  ];
  const readyzOf = async ({ httpUrl }: (typeof brokers)[number]) => {
    const response = await fetch(`${await httpUrl()}/readyz`);
    return `${response.status} ${await response.text()}`;
  };
  await createTopic(brokers[1]!.client, "t");
  await write(brokers[1]!.client, "t", "a");
  await etcd.members[0]!.kill();
  await sleep(4000);
  expect(await Promise.all(brokers.map(readyzOf))).toEqual(["200 ready\n", "200 ready\n"]);
  await brokers[1]!.kill();
  await vi.waitFor(async () => expect(await readyzOf(brokers[0]!)).toBe("503 cut off from the cluster\n"), 10_000);
});
