// A real broker and a store in a folder.
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { startBroker } from "../../src/index.ts";
import { OffsetQuery } from "../../src/protocol/messages/list-offsets.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { eventually } from "../cluster/rig.ts";
import { alterTopic, createTopic } from "../simulation/workload/requests.ts";
import { run } from "../support/child.ts";
import { append, read } from "../support/records.ts";
import { CLI, tailraceLog } from "../support/stored-log.ts";
import { valuesIn } from "../cluster/requests.ts";
import { ListOffsets } from "../../src/protocol/messages/list-offsets.ts";
import { WireClient } from "../support/wire-client.ts";
import { TIERED, TOPIC, valueAt, valuesBetween } from "./rig.ts";
import { temporaryFolder } from "../support/folder.ts";

function newSite() {
  const root = temporaryFolder();
  const [dataDir, bucket] = [join(root, "data"), join(root, "bucket")];
  const url = pathToFileURL(bucket).href;
  const config = { "remote.log.storage.url": url, "remote.log.manager.task.interval.ms": 20 };
  return {
    dataDir,
    url,
    objects: (suffix = ".log") =>
      (readdirSync(bucket, { recursive: true }) as string[])
        .filter((name) => name.endsWith(suffix))
        .sort()
        .map((name) => join(bucket, name)),
    /** Returns the function that puts it back. */
    backUp(path: string) {
      cpSync(path, join(root, "backup"), { recursive: true });
      return () => {
        rmSync(path, { recursive: true });
        cpSync(join(root, "backup"), path, { recursive: true });
      };
    },
    async running(use: (client: WireClient, bootstrap: string) => Promise<unknown>) {
      const broker = await startBroker({ dataDir, config });
      const client = await WireClient.connect(broker.bootstrap);
      await use(client, broker.bootstrap).finally(() => client.close().then(() => broker.stop()));
    },
  };
}

/** Resolves once only the last record is local. It must begin a segment. */
async function write(client: WireClient, from: number, to: number) {
  for (const value of valuesBetween(from, to))
    await append(client, TOPIC, buildBatch([{ value, timestampMs: Date.now() }]));
  await untilOffset(client, OffsetQuery.EARLIEST_LOCAL, to - 1);
}

function untilOffset(client: WireClient, timestamp: number, offset: number) {
  const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, timestamp }] }];
  return eventually(async () => {
    const reply = await client.call(ListOffsets, 9, { replicaId: -1, topics });
    expect(reply.topics[0]!.partitions[0]!.offset).toBe(offset);
  });
}

async function readFrom(client: WireClient, fetchOffset: number) {
  return valuesIn((await read(client, TOPIC, { fetchOffset, maxWaitMs: 20_000, partitionMaxBytes: 1 })).records!)[0];
}

const begin = async (client: WireClient) => {
  await createTopic(client, TOPIC, 1, TIERED);
  await write(client, 0, 11);
};

test("after the metadata is restored from a backup, later uploads are taken back and nothing is deleted", async () => {
  const site = newSite();
  await site.running(begin);
  const restore = site.backUp(join(site.dataDir, "metadata"));
  await site.running((client) => write(client, 11, 31));
  restore();
  const before = site.objects();
  rmSync(before[3]!.replace(/log$/, "index"));
  await site.running(async (client) => {
    for (const offset of [0, 10, 14, 20, 29, 30]) expect(await readFrom(client, offset)).toBe(valueAt(offset));
    expect(await readFrom(client, 15)).toBe(valueAt(20));
    await write(client, 31, 36);
  });
  expect(site.objects()).toEqual(expect.arrayContaining(before));
});

test("after a whole data directory is restored, the segments of the lost time stay in the store", async () => {
  const site = newSite();
  await site.running(begin);
  const restore = site.backUp(site.dataDir);
  await site.running((client) => write(client, 11, 21));
  restore();
  const before = site.objects();
  await site.running((client) => write(client, 11, 31));
  await site.running((client) => write(client, 31, 41));
  expect(site.objects()).toEqual(expect.arrayContaining(before));
  rmSync(site.objects("0-keep")[0]!);
  await site.running(() => eventually(() => expect(site.objects()).toHaveLength(8)));
});

test("log-dirs shows both tiers, log dump reads an object, and log verify checks either tier", async () => {
  const site = newSite();
  await site.running(async (client, bootstrap) => {
    await begin(client);
    const { stdout } = await run(process.execPath, [CLI, "log-dirs", "--replicas", "-b", bootstrap]);
    expect(stdout).toMatch(/SIZE +REMOTE +STATE\n.* t +0 +170 B +1\.7 kB/);
  });
  const verify = (url = site.url) => tailraceLog("verify", site.dataDir, "--remote", url);
  expect(await tailraceLog("verify", site.dataDir)).toMatchObject({ code: 0 });
  expect(await verify()).toMatchObject({ code: 0, stdout: "1 partition, 10 sound batches (1700 bytes), no damage.\n" });
  expect(await verify(`${site.url}-other`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("not this cluster's"),
  });
  const path = site.objects()[1]!;
  expect(await tailraceLog("dump", "--records", path)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(valueAt(9)),
  });
  writeFileSync(path, readFileSync(path).fill(7, 100, 101));
  expect(await verify()).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("DAMAGE t-0: remote offsets 5 to 9"),
  });
});

test("a lone broker whose restored metadata reuses leader epochs keeps its local log", async () => {
  const site = newSite();
  await site.running(begin);
  const restore = site.backUp(join(site.dataDir, "metadata"));
  for (const from of [11, 16, 21]) await site.running((client) => write(client, from, from + 5));
  restore();
  await site.running(async (client) => {
    await write(client, 26, 31);
    await alterTopic(client, TOPIC, { "local.retention.bytes": -2 });
    for (const value of valuesBetween(31, 37)) await append(client, TOPIC, buildBatch([{ value }]));
    await untilOffset(client, OffsetQuery.LATEST_TIERED, 34);
  });
  await site.running(async (client) => {
    for (let offset = 0; offset < 37; offset++) expect(await readFrom(client, offset)).toBe(valueAt(offset));
  });
});
