// Tiered topics on a real S3 server.
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { KIB, MIB } from "../../../src/base/bytes.ts";
import { parseStoreUrl } from "../../../src/base/object-store-url.ts";
import { openObjectStore } from "../../../src/host/objects/open.ts";
import { Errors } from "../../../src/protocol/errors.ts";
import { readBatches } from "../../../src/protocol/records/read.ts";
import { alterTopic, type Client, deleteTopic, fetch } from "../../simulation/workload/requests.ts";
import { spawnBroker } from "../../support/broker-process.ts";
import { type S3, startS3 } from "../../support/s3.ts";
import { tailraceLog } from "../../support/stored-log.ts";
import { WireClient } from "../../support/wire-client.ts";
import { newTopic, write, type Written } from "../disks/records.ts";
import { mountSmallDisk } from "../disks/small-disk.ts";

const SOON = { timeout: 90_000, interval: 200 };
const DISK_MIB = 32;
const VALUE_BYTES = 100 * KIB;
const TIERED = { "remote.storage.enable": "true", "local.retention.bytes": 1, "file.delete.delay.ms": 0 };

let s3: S3;

beforeAll(async () => {
  s3 = await startS3();
  for (const [name, value] of Object.entries(s3.env)) vi.stubEnv(name, value);
});
afterAll(() => s3?.stop());

async function start(url: string, dataDir?: string) {
  const config = { "remote.log.storage.url": url, "remote.log.manager.task.interval.ms": 50 };
  const broker = await spawnBroker({ dataDir, config });
  onTestFinished(() => broker.kill());
  return { broker, client: await WireClient.connect(broker.bootstrap) };
}

/** The keys of the segments and indexes, and of the unfinished uploads. */
async function storedUnder(prefix: string) {
  const store = await openObjectStore(parseStoreUrl(s3.url(prefix)));
  const { signal } = new AbortController();
  const [{ objects }, uploads] = [await store.list({ prefix: "" }, signal), await store.unfinishedUploads("", signal)];
  store.close();
  return { objects: objects.map(({ key }) => key).filter((key) => !key.includes("/store-")), uploads };
}

/** Waits whenever the disk is full. */
async function fill(client: Client, partitions: readonly Written[], count: number) {
  for (const partition of partitions.flatMap((it) => Array.from({ length: count }, () => it))) {
    for (let [refused] = await write(client, [partition], VALUE_BYTES); refused;) {
      expect(refused.error).toBe(Errors.KAFKA_STORAGE_ERROR);
      await sleep(100);
      [refused] = await write(client, [partition], VALUE_BYTES);
    }
  }
}

async function expectWhole(client: Client, partition: Written) {
  for (let offset = 0; offset < partition.keys.length;) {
    const { error, records } = await fetch(client, partition, offset, MIB, 10_000);
    expect(error).toBe(0);
    for (const { key, value } of readBatches(records!).flatMap((batch) => batch.records)) {
      expect(String(key)).toBe(partition.keys[offset++]);
      expect(Buffer.alloc(VALUE_BYTES, String(key)).equals(value!)).toBe(true);
    }
  }
}

test("a topic ten times the size of its disk is written, survives a kill, and is read back whole", async ({ skip }) => {
  const disk = await mountSmallDisk(DISK_MIB);
  if (typeof disk === "string") return skip(`This machine cannot mount a tmpfs in a user namespace: ${disk}`);
  onTestFinished(() => disk.unmount());
  const [url, dataDir] = [s3.url("small-disk"), join(disk.path, "data")];
  const first = await start(url, dataDir);
  const partitions = await newTopic(first.client, "large", 2, { ...TIERED, "segment.bytes": 3 * MIB });
  const quarter = Math.ceil((10 * DISK_MIB * MIB) / VALUE_BYTES / 4);
  await fill(first.client, partitions, quarter);
  await first.broker.kill();

  const { client } = await start(url, dataDir);
  await fill(client, partitions, quarter);
  for (const partition of partitions) await expectWhole(client, partition);
  expect(await tailraceLog("verify", dataDir, "--remote", url)).toMatchObject({ code: 0 });
  expect((await deleteTopic(client, "large")).error).toBe(0);
  await expect.poll(() => storedUnder("small-disk"), SOON).toEqual({ objects: [], uploads: [] });
});

test("a kill between the parts of an upload, and a store that throttles, leave nothing wrong or over", async () => {
  let requestCount = 0;
  let onSecondPart: (() => void) | undefined;
  const proxy = createServer((incoming, response) => {
    const { method, headers, url } = incoming;
    if (onSecondPart && url!.includes("partNumber=2")) return onSecondPart();
    if (++requestCount % 4 === 0) {
      const slowDown = "<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>";
      return void incoming.resume().on("end", () => response.writeHead(503).end(slowDown));
    }
    const outgoing = request(s3.endpoint + url, { method, headers, agent: false }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
    );
    incoming.pipe(outgoing.on("error", () => response.destroy()));
  });
  await new Promise<void>((resolve) => proxy.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => proxy.close().closeAllConnections());
  const url = s3.url("parts", `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
  const dataDir = mkdtempSync(join(tmpdir(), "tailrace-parts-"));
  onTestFinished(() => rmSync(dataDir, { recursive: true }));

  const first = await start(url, dataDir);
  const [partition] = await newTopic(first.client, "t", 1, { ...TIERED, "segment.bytes": 18 * MIB });
  const reached = new Promise<void>((resolve) => (onSecondPart = resolve));
  await fill(first.client, [partition!], 400);
  await reached;
  await first.broker.kill();
  onSecondPart = undefined;
  expect((await storedUnder("parts")).uploads).not.toEqual([]);

  const { client } = await start(url, dataDir);
  const counts = async () => Object.values(await storedUnder("parts")).map(({ length }) => length);
  await expect.poll(counts, SOON).toEqual([4, 0]);
  await expect.poll(() => readdirSync(join(dataDir, "t-0")).filter((it) => it.endsWith(".log")), SOON).toHaveLength(1);
  await expectWhole(client, partition!);
  expect((await alterTopic(client, "t", { "retention.bytes": 18 * MIB })).error).toBe(0);
  await expect.poll(counts, SOON).toEqual([2, 0]);
});
