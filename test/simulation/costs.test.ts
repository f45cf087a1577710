import { expect, test } from "vitest";
import { MIB } from "../../src/base/bytes.ts";
import { TUNING } from "../../src/log/tuning.ts";
import { DATA_DIR, Site } from "./workload/site.ts";
import { simulate } from "./world/world.ts";

async function siteWithTopic(world, partitionCount: number, settings = {}, tuning = TUNING) {
  const site = new Site(world, { "log.max.open.files": 8 }, tuning);
  await site.start();
  const { partitions } = await site.catalog.create(site.client, "t", partitionCount, settings);
  return { site, partitions, drive: site.machine.drive };
}

test.each([1, 20, 1000])("a commit to %i partitions costs one sync", (partitionCount) =>
  simulate(1, async (world) => {
    const { site, partitions, drive } = await siteWithTopic(world, partitionCount);
    await site.append(partitions);
    drive.syncs.length = 0;
    for (let commit = 0; commit < 3; commit++) await site.append(partitions);
    expect(drive.syncs).toEqual(Array(3).fill({ kind: "sync", path: expect.stringMatching(/\.journal$/) }));
  }),
);

test("requests that come during a sync share the next one", () =>
  simulate(1, async (world) => {
    const { site, partitions, drive } = await siteWithTopic(world, 100);
    await site.append(partitions);
    drive.syncs.length = 0;
    await Promise.all(partitions.map((partition) => site.append([partition])));
    expect(drive.syncs.length).toBeLessThan(10);
  }));

test("a large append is written once, and syncs only its segment", () =>
  simulate(1, async (world) => {
    const { site, partitions, drive } = await siteWithTopic(world, 1);
    await site.append(partitions, MIB / 2);
    drive.syncs.length = 0;
    await site.append(partitions, MIB / 2);
    expect(drive.syncs).toEqual([{ kind: "sync", path: `${DATA_DIR}/t-0/00000000000000000000.log` }]);
    expect(drive.files.usedBytes()).toBeLessThan(1.1 * MIB);
  }));

test("page-cache appends cost no sync, until flush.ms is up", () =>
  simulate(1, async (world) => {
    const { site, partitions, drive } = await siteWithTopic(world, 20, { durability: "page-cache", "flush.ms": 1000 });
    drive.syncs.length = 0;
    await site.append(partitions);
    expect(drive.syncs).toEqual([]);
    await world.scheduler.sleep(3000);
    for (const partition of partitions) partition.durableEnd = partition.promisedEnd;
    await site.restart("power-cut");
    await site.audit();
  }));

test("descriptors do not grow with partitions, through writes, checkpoints, recovery and reads", async () => {
  const mostOpen = (partitionCount: number) =>
    simulate(1, async (world) => {
      const { site, partitions, drive } = await siteWithTopic(world, partitionCount);
      await site.append(partitions);
      await world.scheduler.sleep(2 * TUNING.checkpointPeriodMs);
      await site.append(partitions);
      await site.restart("power-cut");
      await site.audit();
      await site.end("stop");
      return drive.mostOpenDescriptors;
    });
  // Besides the cache's eight: the lock, the metadata log, and files that are open for one call.
  expect(await mostOpen(300)).toBeLessThanOrEqual(16);
});

test("checkpoints keep the journal small under steady load", () =>
  simulate(1, async (world) => {
    const dueBytes = MIB;
    const checkpointJournalBytes = { least: dueBytes, perLog: 0, most: dueBytes };
    const tuning = { ...TUNING, journalFileBytes: dueBytes / 4, checkpointJournalBytes };
    const { site, partitions, drive } = await siteWithTopic(world, 2, {}, tuning);
    for (let commit = 0; commit < 200; commit++) await site.append(partitions, 30_000);
    expect(drive.files.usedBytes(drive.files.directory(`${DATA_DIR}/journal`))).toBeLessThan(4 * dueBytes);
    await site.restart("power-cut");
    await site.audit();
  }));

test("a start after a clean stop reads no segment", () =>
  simulate(1, async (world) => {
    const { site, partitions, drive } = await siteWithTopic(world, 5);
    await site.append(partitions);
    await site.end("stop");
    drive.fault = ({ kind, path }) => (kind === "read" && /\d\.log$/.test(path) ? "EIO" : undefined);
    await site.start();
    await site.append(partitions);
    expect(site.logged("error")).toEqual([]);
  }));
