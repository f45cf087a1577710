import { describe, expect, test } from "vitest";
import { KIB } from "../../src/base/bytes.ts";
import { TUNING } from "../../src/log/tuning.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { BATCH_HEADER_BYTES, hasValidCrc, MAGIC_AT } from "../../src/protocol/records/batch.ts";
import { damageFound, runRepair } from "./workload/inspector.ts";
import { type Batch, endOf, splitBatches } from "./workload/ledger.ts";
import { fetch } from "./workload/requests.ts";
import { DATA_DIR, Site } from "./workload/site.ts";
import { simulate } from "./world/world.ts";

const BATCHES = 12;
const JOURNALLED_BYTES = 300;
const DIRECT_BYTES = 2 * KIB;
const tuning = { ...TUNING, ownSyncBytes: DIRECT_BYTES };

/** One partition of twelve batches, in three or more segments. */
async function siteWithLog(world, batchBytes: number, overrides = {}) {
  const site = new Site(world, overrides, tuning);
  await site.start();
  const settings = { "internal.segment.bytes": 4 * (batchBytes + 150), "index.interval.bytes": batchBytes * 2 };
  const { partitions } = await site.catalog.create(site.client, "t", 1, settings);
  const batches: Batch[] = [];
  while (batches.length < BATCHES) {
    batches.push(...(await site.append(partitions, batchBytes)));
    await world.scheduler.sleep(40);
  }
  return { site, partition: partitions[0], batches };
}

const filesEndingIn = (site: Site, suffix: string) =>
  site.machine.drive.files.files(`${DATA_DIR}/t-0`).filter((path) => path.endsWith(suffix));

/** Flips a bit in a stored batch, and returns the file's path. */
function flip(site: Site, batch: Batch, at: number, bit = 0): string {
  const { files } = site.machine.drive;
  const positionIn = (path: string) => files.read(path).indexOf(batch.bytes.subarray(MAGIC_AT)) - MAGIC_AT;
  const path = filesEndingIn(site, ".log").find((candidate) => positionIn(candidate) >= 0)!;
  files.flipBit(path, positionIn(path) + at, bit);
  return path;
}

/** What a consumer makes of each batch when it asks for that one alone. */
async function readEach(site: Site, batches: Batch[]): Promise<string[]> {
  const outcomes = [];
  for (const { partition, offset } of batches) {
    const { error, records } = await fetch(site.client, partition, offset!, 1);
    if (error !== 0) outcomes.push(error === Errors.CORRUPT_MESSAGE ? "refused" : `error ${error}`);
    else if (!hasValidCrc(splitBatches(records!)[0])) outcomes.push("fails its checksum");
    else outcomes.push(partition.read(records!, offset!).length > 0 ? "read" : "skipped");
  }
  return outcomes;
}

const allReadBut = (lost: number[], outcome: unknown = "refused") =>
  Array.from({ length: BATCHES }, (_, index) => (lost.includes(index) ? outcome : "read"));

async function expectNoOffsetReused(site: Site, batches: Batch[]) {
  const last = batches.at(-1)!;
  const [next] = await site.append([last.partition]);
  expect(next.offset).toBe(endOf(last));
  expect(await readEach(site, [next])).toEqual(["read"]);
}

const PLACES = {
  "base offset": 7,
  length: 11,
  "length's high byte": 8,
  magic: MAGIC_AT,
  value: BATCH_HEADER_BYTES + 40,
};
const VICTIMS = [0, 2, 3, 4, 9, BATCHES - 1];

describe.each(Object.entries(PLACES))("a flipped bit in a batch's %s", (_, at) => {
  test.each(VICTIMS)("is healed from the journal (batch %i)", (victim) =>
    simulate(victim, async (world) => {
      const { site, batches } = await siteWithLog(world, JOURNALLED_BYTES);
      await site.end("kill");
      flip(site, batches[victim], at);
      await site.start();
      await site.audit();
      expect(site.logged("error")).toEqual([]);
    }),
  );

  test.each(VICTIMS)("is named by recovery, and costs only that batch (batch %i)", (victim) =>
    simulate(victim, async (world) => {
      const { site, batches } = await siteWithLog(world, DIRECT_BYTES);
      await site.end("kill");
      const path = flip(site, batches[victim], at);
      const damaged = site.machine.drive.files.read(path);
      await site.start();
      expect(site.logged("error")).toEqual([expect.stringContaining(path)]);
      expect(await readEach(site, batches)).toEqual(allReadBut([victim]));
      await expectNoOffsetReused(site, batches);

      await site.restart("power-cut");
      expect(await readEach(site, batches)).toEqual(allReadBut([victim]));
      expect(site.machine.drive.files.read(path).subarray(0, damaged.length)).toEqual(damaged);
    }),
  );
});

describe.each(Object.entries({ ...PLACES, "leader epoch": 15 }))(
  "after a checkpoint, a flipped bit in a %s",
  (_, at) => {
    test.each(VICTIMS)("is found by the first read, and costs only that batch (batch %i)", (victim) =>
      simulate(victim, async (world) => {
        const { site, batches } = await siteWithLog(world, JOURNALLED_BYTES);
        await site.end("stop");
        const path = flip(site, batches[victim], at);
        await site.start();
        expect(await readEach(site, batches)).toEqual(allReadBut([victim]));
        expect(site.logged("error")[0]).toMatch(new RegExp(`^${path} is damaged.*tailrace log verify --repair`));
        await expectNoOffsetReused(site, batches);
      }),
    );
  },
);

test.each([1, 3, 9])(
  "a flipped bit in records that were never synced does not take those after it (batch %i)",
  (victim) =>
    simulate(victim, async (world) => {
      const { site, batches } = await siteWithLog(world, 9 * KIB, { "log.durability": "page-cache" });
      await site.end("kill");
      const path = flip(site, batches[victim], PLACES.value);
      expect(await damageFound(site)).toMatchObject([{ path, range: { fromOffset: batches[victim].offset } }]);
      await site.start();
      expect(await readEach(site, batches)).toEqual(allReadBut([victim]));
      await expectNoOffsetReused(site, batches);
    }),
);

test("a sector that the disk cannot read is damage to the check, which goes on", () =>
  simulate(1, async (world) => {
    const { site, batches } = await siteWithLog(world, JOURNALLED_BYTES);
    await site.end("stop");
    const [first] = filesEndingIn(site, ".log");
    site.machine.drive.fault = ({ kind, path }) => (kind === "read" && path === first ? "EIO" : undefined);
    expect(await damageFound(site)).toMatchObject([
      { path: first, range: { fromOffset: 0, nextOffset: batches[4].offset } },
    ]);
  }));

test("a partition whose directory is gone is named, and repaired without reusing an offset", () =>
  simulate(1, async (world) => {
    const { site, batches } = await siteWithLog(world, JOURNALLED_BYTES);
    await site.end("stop");
    const paths = filesEndingIn(site, ".log");
    site.machine.drive.files.put(`${DATA_DIR}/t-0`, undefined);
    expect((await damageFound(site)).map(({ path }) => path)).toEqual(paths);
    await runRepair(site);
    expect(await damageFound(site)).toEqual([]);
    await site.start();
    await expectNoOffsetReused(site, batches);
  }));

test("records that follow checkpointed damage in the same file survive a crash", () =>
  simulate(1, async (world) => {
    const { site, partition, batches } = await siteWithLog(world, JOURNALLED_BYTES);
    const [last] = await site.append([partition]);
    await site.end("stop");
    flip(site, last, PLACES.value);
    await site.start();
    expect(await readEach(site, [last])).toEqual(["refused"]);
    await site.restart("stop");
    const next = await site.append([partition]);
    await site.restart("power-cut");
    expect(await readEach(site, [batches[BATCHES - 1], last, ...next])).toEqual(["read", "refused", "read"]);
  }));

test("a flipped base offset is found in a running broker, once its bytes come from the disk", () =>
  simulate(1, async (world) => {
    const { site, batches } = await siteWithLog(world, DIRECT_BYTES);
    await world.scheduler.sleep(10_000);
    flip(site, batches[5], PLACES["base offset"]);
    site.machine.drive.coldChance = 1;
    expect(await readEach(site, batches)).toEqual(allReadBut([5]));
  }));

test("missing index files come back at the next start, with no reader", () =>
  simulate(1, async (world) => {
    const { site } = await siteWithLog(world, JOURNALLED_BYTES);
    await site.end("stop");
    const paths = filesEndingIn(site, "index");
    for (const path of paths) site.machine.drive.files.put(path, undefined);
    await site.start();
    expect(filesEndingIn(site, "index")).toEqual(paths);
  }));

describe.each(["kill", "stop"] as const)("after a %s", (how) => {
  test.each([0, 1, -1])("a missing segment is named, and costs only its own records (segment %i)", (which) =>
    simulate(1, async (world) => {
      const { site, batches } = await siteWithLog(world, DIRECT_BYTES);
      await site.end(how);
      const { files } = site.machine.drive;
      const path = filesEndingIn(site, ".log").at(which)!;
      const lost = batches.flatMap(({ bytes }, index) =>
        files.read(path).includes(bytes.subarray(MAGIC_AT)) ? index : [],
      );
      files.put(path, undefined);
      await site.start();
      expect(site.logged("error")).toEqual([expect.stringContaining(`${DATA_DIR}/t-0/`)]);
      expect(await readEach(site, batches)).toEqual(allReadBut(lost));
      await expectNoOffsetReused(site, batches);
    }),
  );

  test("a segment that was cut short costs only its last batch", () =>
    simulate(1, async (world) => {
      const { site, batches } = await siteWithLog(world, DIRECT_BYTES);
      await site.end(how);
      const { files } = site.machine.drive;
      const path = filesEndingIn(site, ".log").at(-1)!;
      files.put(path, files.read(path).subarray(0, -100));
      await site.start();
      expect(site.logged("error")).toEqual([expect.stringContaining(path)]);
      expect(await readEach(site, batches)).toEqual(allReadBut([BATCHES - 1]));
      await expectNoOffsetReused(site, batches);
    }));

  test("a damaged checkpoint stops the start, and the logs are read whole once it is moved away", () =>
    simulate(1, async (world) => {
      const { site } = await siteWithLog(world, JOURNALLED_BYTES);
      await site.end(how);
      const path = `${DATA_DIR}/checkpoint`;
      site.machine.drive.files.flipBit(path, 10);
      await expect(site.start()).rejects.toThrow(`${path} is damaged`);
      site.machine.drive.files.put(path, undefined);
      await site.start();
      await site.audit();
    }));
});

describe.each([".index", ".timeindex"])("%s files are rebuilt", (suffix) => {
  test.each([
    ["deleted", () => undefined],
    ["cut short", (bytes) => bytes.subarray(0, -3)],
    ["changed", (bytes) => bytes.map((byte, position) => (position === bytes.length - 1 ? byte ^ 1 : byte))],
  ])("when they are %s", (_, harm) =>
    simulate(1, async (world) => {
      const { site, batches } = await siteWithLog(world, JOURNALLED_BYTES);
      await site.end("stop");
      const contents = () => filesEndingIn(site, suffix).map((path) => site.machine.drive.files.read(path));
      const before = contents();
      expect(before.filter((bytes) => bytes.length > 0).length).toBeGreaterThanOrEqual(3);
      const { files } = site.machine.drive;
      for (const path of filesEndingIn(site, suffix)) files.put(path, harm(files.read(path)));
      await site.start();
      expect(await readEach(site, batches)).toEqual(allReadBut([]));
      await site.audit();
      await site.stop();
      // A rebuilt time index of the last segment may have one more entry, with its greatest timestamp.
      expect(contents().map((bytes, index) => bytes.subarray(0, before[index].length))).toEqual(before);
      expect(site.logged("error")).toEqual([]);
    }),
  );
});
