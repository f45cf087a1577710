// Kafka and Tailrace with two directories each, which the brokers of the other differential tests do not have.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { KIB } from "../../../src/base/bytes.ts";
import { IncrementalAlterConfigs } from "../../../src/protocol/messages/incremental-alter-configs.ts";
import { listOffset, logDirs, move } from "../../simulation/workload/requests.ts";
import { spawnBroker } from "../../support/broker-process.ts";
import { runKafkaTool, startKafka } from "../../support/kafka.ts";
import { WireClient } from "../../support/wire-client.ts";
import { expectReadable, newTopic, write } from "./records.ts";

const SOON = { timeout: 30_000, interval: 100 };
const BROKER_RESOURCE = 4;
const [SET, DELETE] = [0, 1];

const home = mkdtempSync(join(tmpdir(), "two-disks-"));
const dirsOf = (name: string) => ["a", "b"].map((dir) => join(home, name, dir));
const brokers: Record<string, { bootstrap: string; kill(): Promise<void> }> = {};

beforeAll(async () => {
  const configOf = (name: string) => ({ "log.dirs": dirsOf(name).join() });
  brokers["tailrace"] = await spawnBroker({ config: configOf("tailrace") });
  brokers["kafka"] = await startKafka({ dataDir: join(home, "kafka"), config: configOf("kafka") });
});
afterAll(async () => {
  for (const broker of Object.values(brokers)) await broker.kill();
  rmSync(home, { recursive: true });
});

test.each(["kafka", "tailrace"])("a move is throttled, cancelled, asked again and finished (%s)", async (name) => {
  const [a, b] = dirsOf(name);
  const client = await WireClient.connect(brokers[name].bootstrap);
  const expectIn = (inA: string[], inB: string[]) =>
    expect.poll(() => logDirs(client), SOON).toEqual({ [a]: inA, [b]: inB });
  const throttle = async (configOperation: number, value: string | null) => {
    const configs = [{ name: "replica.alter.log.dirs.io.max.bytes.per.second", configOperation, value }];
    const resources = [{ resourceType: BROKER_RESOURCE, resourceName: "1", configs }];
    const { responses } = await client.call(IncrementalAlterConfigs, 1, { resources, validateOnly: false });
    expect(responses[0].error).toBe(0);
  };
  await throttle(SET, "1");

  // Asked for before the partition exists, it is refused, and yet decides where that is made.
  expect(await move(client, { topic: { id: "", name: "t" }, index: 0 }, b)).toBe(3);
  const [partition] = await newTopic(client, "t", 1);
  await expect.poll(async () => (await listOffset(client, partition, -1)).error, SOON).toBe(0);
  await expectIn([], ["t-0"]);
  for (let i = 0; i < 8; i++) expect(await write(client, [partition], 900 * KIB)).toEqual([]);

  for (const path of [a, a]) expect(await move(client, partition, path)).toBe(0);
  await expectIn(["t-0+"], ["t-0"]);
  expect(await move(client, partition, b)).toBe(0);
  await expectIn([], ["t-0"]);
  expect(await move(client, partition, a)).toBe(0);
  await expectIn(["t-0+"], ["t-0"]);
  await throttle(DELETE, null);
  for (let i = 0; i < 20; i++) expect(await write(client, [partition], KIB)).toEqual([]);
  await expectIn(["t-0"], []);
  await expectReadable(client, [partition]);
  await client.close();
});

test("kafka-log-dirs shows where a partition has moved", async () => {
  const { bootstrap } = brokers["tailrace"];
  const client = await WireClient.connect(bootstrap);
  const [partition] = await newTopic(client, "tooled", 1);
  await write(client, [partition], KIB);
  const to = Object.entries(await logDirs(client)).find(([, names]) => !names.includes("tooled-0"))![0];
  await move(client, partition, to);
  await expect.poll(async () => (await logDirs(client))[to], SOON).toContain("tooled-0");
  const { stdout } = await runKafkaTool("org.apache.kafka.tools.LogDirsCommand", [
    "--describe",
    "--topic-list",
    "tooled",
    "--bootstrap-server",
    bootstrap,
  ]);
  const shown = JSON.parse(stdout.slice(stdout.indexOf("{"))).brokers[0].logDirs;
  expect(shown).toHaveLength(2);
  expect(shown.find(({ logDir }) => logDir === to).partitions).toMatchObject([
    { partition: "tooled-0", isFuture: false },
  ]);
  await client.close();
});
