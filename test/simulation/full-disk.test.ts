import { expect, test } from "vitest";
import { KIB, MIB } from "../../src/base/bytes.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { siteWithDisks } from "./workload/disks.ts";
import { commitOffset, committedOffset, produce } from "./workload/requests.ts";
import { DATA_DIR, Site } from "./workload/site.ts";
import { simulate } from "./world/world.ts";

async function smallSite(world, partitionCount: number, capacityBytes = 8 * MIB) {
  const site = new Site(world, { "offsets.topic.num.partitions": 2 });
  const { drive } = site.machine;
  drive.capacityBytes = capacityBytes;
  await site.start();
  const topic = await site.catalog.create(site.client, "t", partitionCount);
  await site.append(topic.partitions);
  /** Another process takes this share of what is free, in place of what it had. */
  const occupy = (share: number) => {
    drive.files.put("/other", undefined);
    drive.files.put("/other", Buffer.alloc(share * (capacityBytes - drive.files.usedBytes())));
  };
  return { site, drive, topic, partitions: topic.partitions, occupy };
}

test("the warning at 80% comes once, and again only after the disk has had room", () =>
  simulate(1, async (world) => {
    const { site, occupy } = await smallSite(world, 1);
    const warningsAt = async (share: number) => {
      occupy(share);
      await world.scheduler.sleep(20_000);
      return site.logged("warn").filter((line) => line.includes("% full")).length;
    };
    const counts = [];
    for (const share of [0.5, 0.82, 0.85, 0.77, 0.85, 0.5, 0.82]) counts.push(await warningsAt(share));
    expect(counts).toEqual([0, 1, 1, 1, 1, 1, 2]);
  }));

test.each([2, 100])("a small disk takes records for most of its size, and then says why not (%i partitions)", (count) =>
  simulate(1, async (world) => {
    const { site, drive, partitions } = await smallSite(world, count, 16 * MIB);
    for (let refusals = 0; refusals < 5;) {
      const results = await site.write(partitions, (200 * KIB) / count);
      if (results.every(({ error }) => error === 0)) continue;
      refusals++;
      await world.scheduler.sleep(1500);
    }
    const segments = drive.files.files().filter((path) => path.includes("/t-"));
    const usedBytes = segments.reduce((sum, path) => sum + drive.files.usedBytes(drive.files.file(path)), 0);
    expect(usedBytes).toBeGreaterThan(12 * MIB);
    expect(site.logged("error")).toEqual([]);

    const results = await produce(
      site.client,
      1,
      partitions.map((partition) => partition.newBatch(world.random, 100 * KIB, 0)),
    );
    expect(results.at(-1)).toMatchObject({
      error: Errors.KAFKA_STORAGE_ERROR,
      errorMessage: expect.stringContaining("is full"),
    });
  }),
);

test.each(["stop", "kill", "power-cut"] as const)(
  "all but produce works on a disk that another process keeps full to the last byte, through a %s",
  (how) =>
    simulate(1, async (world) => {
      const { site, drive, topic, partitions, occupy } = await smallSite(world, 12, 32 * MIB);
      const doomed = await site.catalog.create(site.client, "doomed", 1);
      await site.append(doomed.partitions);
      await world.scheduler.sleep(2000);
      await site.append(partitions, 10 * KIB);
      occupy(1);
      await world.scheduler.sleep(2000);
      expect((await site.write([partitions[0]]))[0].error).toBe(Errors.KAFKA_STORAGE_ERROR);
      for (let offset = 1; offset <= 200; offset++)
        expect(await commitOffset(site.client, "g", partitions[0], offset)).toBe(0);
      occupy(1);
      await site.catalog.alter(site.client, topic, { "retention.ms": 1e9 });
      await site.end(how);
      occupy(1);
      await site.start();
      expect(await committedOffset(site.client, "g", partitions[0])).toBe(200);
      occupy(1);
      await site.catalog.delete(site.client, doomed);
      await site.audit();

      occupy(0);
      await world.scheduler.sleep(10_000);
      await site.append(partitions);
      expect(drive.files.read(`${DATA_DIR}/reserve`).length).toBeGreaterThanOrEqual(MIB);
      expect(site.logged("error")).toEqual([]);
    }),
);

test("a full disk costs the others nothing, and gets no new partitions", () =>
  simulate(1, async (world) => {
    const { site, drive, inA, inB } = await siteWithDisks(world);
    drive.mounts.set("/b", drive.files.usedBytes(drive.files.directory("/b")));
    await world.scheduler.sleep(2000);
    expect((await site.write([inA[0], inB[0]])).map(({ error }) => error)).toEqual([0, Errors.KAFKA_STORAGE_ERROR]);
    await site.append((await site.catalog.create(site.client, "later", 20)).partitions);
  }));

test("a broker with room to spare makes no reserve in its first second", () =>
  simulate(1, async (world) => {
    const { drive } = await siteWithDisks(world);
    expect(drive.files.find("/a/reserve")).toBeUndefined();
    await world.scheduler.sleep(2000);
    expect(drive.files.read("/a/reserve").length).toBeGreaterThanOrEqual(MIB);
  }));

test("the reserve has room for another checkpoint, which grows with the partitions", () =>
  simulate(1, async (world) => {
    const { site, drive } = await siteWithDisks(world);
    await site.append((await site.catalog.create(site.client, "many", 100)).partitions);
    await site.restart("stop");
    await world.scheduler.sleep(2000);
    expect(drive.files.read("/a/reserve").length).toBeGreaterThanOrEqual(
      MIB + drive.files.read("/a/checkpoint").length,
    );
  }));
