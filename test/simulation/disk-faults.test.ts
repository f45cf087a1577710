import { describe, expect, test } from "vitest";
import { KIB, MIB } from "../../src/base/bytes.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { PRODUCE_VERSION, produceBody } from "../support/records.ts";
import { seeds } from "./workload/crashes.ts";
import { failAtRandom } from "./workload/faults.ts";
import { createTopic } from "./workload/requests.ts";
import { DATA_DIR, Site } from "./workload/site.ts";
import { simulate } from "./world/world.ts";

const SMALL_BYTES = 20 * KIB;
const LARGE_BYTES = 300 * KIB;

async function siteWithRecords(world, config = {}, settings = {}) {
  const site = new Site(world, config);
  await site.start();
  const topic = await site.catalog.create(site.client, "t", 2, settings);
  await site.append(topic.partitions);
  return { site, topic, partitions: topic.partitions, drive: site.machine.drive };
}

async function writeUntilRefused(site: Site, partitions, sizeBytes: number): Promise<number> {
  for (let request = 0; request < 200; request++) {
    const refused = (await site.write(partitions, sizeBytes)).find(({ error }) => error !== 0);
    if (refused) return refused.error;
  }
  return Errors.NONE;
}

describe("a full disk", () => {
  test.each([
    ["disk", SMALL_BYTES],
    ["disk", LARGE_BYTES],
    ["page-cache", SMALL_BYTES],
  ])("refuses only writes, and takes them again once there is room (%s, %i bytes)", (durability, sizeBytes) =>
    simulate(1, async (world) => {
      const { site, partitions, drive } = await siteWithRecords(world, { "log.min.free.bytes": 0 }, { durability });
      drive.capacityBytes = MIB;
      expect(await writeUntilRefused(site, partitions, sizeBytes)).toBe(Errors.KAFKA_STORAGE_ERROR);
      await world.scheduler.sleep(3000);
      await site.audit();
      expect(site.broker.ready).toBe(true);

      drive.capacityBytes = 100 * MIB;
      await world.scheduler.sleep(2000);
      await site.append(partitions, sizeBytes);
      await site.restart("power-cut");
      await site.audit();
    }),
  );

  test("stops writes at a floor that leaves room to recover, and to delete a topic", () =>
    simulate(1, async (world) => {
      const { site, topic, partitions, drive } = await siteWithRecords(world, { "log.min.free.bytes": MIB });
      drive.capacityBytes = 4 * MIB;
      await world.scheduler.sleep(2000);
      expect(await writeUntilRefused(site, partitions, SMALL_BYTES)).toBe(Errors.KAFKA_STORAGE_ERROR);
      await site.restart("power-cut");
      await site.audit();

      await writeUntilRefused(site, partitions, SMALL_BYTES);
      await site.catalog.delete(site.client, topic);
      await world.scheduler.sleep(2000);
      await site.append((await site.catalog.create(site.client, "t", 2)).partitions, SMALL_BYTES);
      expect(site.logged("error")).toEqual([]);
    }));
});

test.each([
  ["the journal", SMALL_BYTES, /\.journal$/],
  ["a segment", LARGE_BYTES, /\d\.log$/],
  ["a partition's directory", LARGE_BYTES, /t-0$/],
])("a failed sync of %s is never acknowledged, and takes the directory offline", (_, sizeBytes, paths) =>
  simulate(1, async (world) => {
    const { site, partitions, drive } = await siteWithRecords(world);
    let failuresLeft = 1;
    drive.fault = ({ kind, path }) =>
      kind.startsWith("sync") && paths.test(path) && failuresLeft-- > 0 ? "EIO" : undefined;
    const write = async () => (await site.write([partitions[0]], sizeBytes))[0].error;
    expect(await write()).toBe(Errors.KAFKA_STORAGE_ERROR);
    expect((await site.broker.failure).message).toContain(DATA_DIR);
    await world.scheduler.sleep(100_000);
    expect([await write(), site.broker.ready]).toEqual([Errors.KAFKA_STORAGE_ERROR, false]);

    await site.stop();
    await site.start();
    await site.append(partitions, sizeBytes);
    await site.audit();
    await site.restart("power-cut");
    await site.audit();
  }),
);

test("a failed sync of the metadata takes its directory offline too", () =>
  simulate(1, async (world) => {
    const { site, drive } = await siteWithRecords(world);
    drive.fault = ({ kind, path }) => (kind === "sync" && path.includes("metadata.log") ? "EIO" : undefined);
    expect((await createTopic(site.client, "later", 1)).error).toBe(Errors.KAFKA_STORAGE_ERROR);
    expect(site.broker.ready).toBe(false);
    expect((await site.broker.failure).message).toContain(DATA_DIR);
    drive.fault = () => undefined;
    await site.restart("power-cut");
    await site.audit();
  }));

test("a slow sync does not use up a Produce's timeout, which is for other replicas", () =>
  simulate(1, async (world) => {
    const { site, drive } = await siteWithRecords(world);
    drive.slowestCallMs = 5000;
    for (let count = 0; count < 20; count++) {
      const request = { ...produceBody("t", buildBatch([{ value: "v" }])), timeoutMs: 0 };
      const { responses } = await site.client.call(Produce, PRODUCE_VERSION, request);
      expect(responses[0].partitionResponses[0].error).toBe(Errors.NONE);
    }
  }));

test.each(seeds(22))("failing writes and syncs among crashes break no promise (seed %i)", (seed) => failAtRandom(seed));

test.each(["kept", "moved away"])("a sync that fails in recovery cuts nothing acknowledged (checkpoint %s)", (fate) =>
  simulate(1, async (world) => {
    const { site, partitions, drive } = await siteWithRecords(world);
    for (let count = 0; count < 3; count++) await site.append(partitions, LARGE_BYTES);
    await site.end("kill");
    if (fate === "moved away") drive.files.swap(`${DATA_DIR}/checkpoint`, undefined);
    drive.fault = ({ kind, path }) => (kind === "sync" && path.endsWith("0.log") ? "EIO" : undefined);
    await expect(site.start()).rejects.toThrow(/EIO/);
    drive.fault = () => undefined;
    await site.restart("kill");
    await site.audit();
  }),
);

test.each([1, 2, 3, 4])("with no checkpoint, the journal still fills closed segments after a power cut (%i)", (seed) =>
  simulate(seed, async (world) => {
    const { site, partitions, drive } = await siteWithRecords(world, {}, { "internal.segment.bytes": 50 * KIB });
    await site.restart("stop");
    for (let count = 0; count < 3; count++) await site.append(partitions, SMALL_BYTES);
    await world.scheduler.sleep(1000);
    await site.end("power-cut");
    drive.files.swap(`${DATA_DIR}/checkpoint`, undefined);
    await site.start();
    await site.audit();
  }),
);
