import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { MIB } from "../src/base/bytes.ts";
import { type BrokerOptions, startBroker, StartError } from "../src/index.ts";
import { Fetch } from "../src/protocol/messages/fetch.ts";
import { Metadata } from "../src/protocol/messages/metadata.ts";
import { Produce } from "../src/protocol/messages/produce.ts";
import { buildBatch } from "../src/protocol/records/build.ts";
import { readBatches } from "../src/protocol/records/read.ts";
import { createTopic } from "./simulation/workload/requests.ts";
import { REPO_ROOT, run } from "./support/child.ts";
import { append, FETCH_VERSION, fetchBody, PRODUCE_VERSION, produceBody, read } from "./support/records.ts";
import { requestFrame, splitAddress, WireClient } from "./support/wire-client.ts";

const home = mkdtempSync(join(tmpdir(), "tailrace-"));
afterAll(() => rmSync(home, { recursive: true }));
const newFolder = () => mkdtempSync(join(home, "folder-"));

async function started(options?: BrokerOptions) {
  const broker = await startBroker(options);
  onTestFinished(() => broker.stop());
  return broker;
}

async function expectRefusal(options: BrokerOptions, code: string, words: string) {
  const error = await startBroker(options).catch((cause) => cause);
  expect(error).toBeInstanceOf(StartError);
  expect(error).toMatchObject({ code, message: expect.stringContaining(words) });
  expect(error.message).toMatch(/^[A-Z](?:(?!\. [A-Z]).)+\.$/);
}

test("with no options it takes a temporary folder and one free port, is silent, and leaves nothing", async () => {
  // This batch is checked in a worker, which must end too.
  const batch = buildBatch([{ value: Buffer.alloc(8 * MIB) }], { compression: "gzip" });
  const requests = [
    requestFrame(Metadata, 12, { topics: [{ name: "t" }], allowAutoTopicCreation: true }),
    requestFrame(Produce, PRODUCE_VERSION, produceBody("t", batch)),
    requestFrame(Fetch, FETCH_VERSION, fetchBody("t")),
  ];
  const [cwd, temporary] = [newFolder(), newFolder()];
  const args = [join(REPO_ROOT, "test/support/embedded-child.mjs"), ...requests.map((it) => it.toString("base64"))];
  const { stdout, stderr } = await run(process.execPath, args, { cwd, env: { TMPDIR: temporary }, timeoutMs: 30_000 });
  expect(stderr).toBe("");
  const { bootstrap, before, running, after } = JSON.parse(stdout);
  expect(bootstrap).toMatch(/^127\.0\.0\.1:\d{5}$/);
  expect(running.events).toEqual(before.events);
  expect(running.resources.filter((it) => it.startsWith("TCP"))).toHaveLength(1);
  expect(running.files).toEqual([expect.stringMatching(/^tailrace-/)]);
  expect(after).toEqual(before);
  expect(readdirSync(cwd)).toEqual([]);
});

test("brokers in one process keep apart, and one's stop leaves the others serving", async () => {
  const brokers = await Promise.all([started(), started(), started()]);
  const clients = await Promise.all(brokers.map(({ bootstrap }) => WireClient.connect(bootstrap)));
  await Promise.all(
    clients.map(async (client, index) => {
      await createTopic(client, "t", 1);
      await append(client, "t", buildBatch([{ value: `broker ${index}` }]));
    }),
  );
  await Promise.all([brokers[0].stop(), brokers[0].stop(), clients[0].closed]);
  for (const index of [1, 2]) {
    const batches = readBatches((await read(clients[index], "t")).records!);
    expect(batches.map(({ records }) => String(records[0].value))).toEqual([`broker ${index}`]);
  }
});

test("a port in use and a locked directory get one plain sentence, and a failed start holds nothing", async () => {
  const [taken, free] = [newFolder(), newFolder()];
  const first = await started({ dataDir: taken });
  const { port } = splitAddress(first.bootstrap);
  await expectRefusal({ port, dataDir: free }, "CANNOT_LISTEN", "in use");
  await expectRefusal({ dataDir: taken }, "DATA_DIR_LOCKED", `${taken} is in use by another broker`);
  await started({ dataDir: free });
  await first.stop();
  expect((await started({ port, dataDir: taken })).bootstrap).toBe(first.bootstrap);
});

test("a directory of an unknown format version is refused, and left as it is", async () => {
  const dataDir = newFolder();
  await (await startBroker({ dataDir })).stop();
  const path = join(dataDir, "tailrace.json");
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), formatVersion: 99 }));
  const contents = () => [
    readdirSync(dataDir, { recursive: true }),
    readFileSync(path),
    readFileSync(join(dataDir, "checkpoint")),
  ];
  const before = contents();
  await expectRefusal({ dataDir }, "DATA_DIR_UNUSABLE", "format version 99");
  expect(contents()).toEqual(before);
});
