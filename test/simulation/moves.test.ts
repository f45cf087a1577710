import { expect, test } from "vitest";
import { KIB, MIB } from "../../src/base/bytes.ts";
import { TUNING } from "../../src/log/tuning.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { DeleteRecords } from "../../src/protocol/messages/delete-records.ts";
import { DescribeLogDirs } from "../../src/protocol/messages/describe-log-dirs.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/incremental-alter-configs.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { crashAtRandom, seeds } from "./workload/crashes.ts";
import { siteWithDisks } from "./workload/disks.ts";
import { failAtRandom } from "./workload/faults.ts";
import { findings } from "./workload/inspector.ts";
import { planWithDisks } from "./workload/plan.ts";
import {
  ACKS_ALL,
  commitOffset,
  committedOffset,
  EARLIEST,
  fetch,
  listOffset,
  logDirs,
  move,
  produce,
} from "./workload/requests.ts";
import type { Site } from "./workload/site.ts";
import { simulate } from "./world/world.ts";

const RATE = "replica.alter.log.dirs.io.max.bytes.per.second";
const SMALL_STEPS = { ...TUNING, moveChunkBytes: 8 * KIB, leastReserveBytes: KIB };
const BEFORE = { "/a": ["t-0", "t-2"], "/b": ["t-1", "t-3"] };
const AFTER = { "/a": ["t-2"], "/b": ["t-0", "t-1", "t-3"] };

/** Partition t-0, in /a, has about 200 KiB in several segments. */
async function siteToMove(world, config = {}, settings = {}) {
  const made = await siteWithDisks(world, config, { "internal.segment.bytes": 64 * KIB, ...settings }, SMALL_STEPS);
  for (let i = 0; i < 10; i++) await made.site.append([made.inA[0]], 20 * KIB);
  return { ...made, partition: made.inA[0] };
}

/** The note that releases a partition stays until the next checkpoint. */
const NOTE_MS = 30_000;

/** What is on the disks of t-0, or of moving it. */
const tracesOf = (site: Site) => [
  ...new Set(site.machine.drive.files.files().flatMap((path) => /^\/.\/(t-0|topics)[^/]*/.exec(path)?.[0] ?? [])),
];

test("a partition moves while it is written and read, and no client notices", () =>
  simulate(1, async (world) => {
    const { site, partition } = await siteToMove(world, { [RATE]: 400 * KIB });
    expect(await move(site.client, partition, "/b")).toBe(0);
    const reader = site.connect();
    while (!site.logged("info").some((line) => line.startsWith("Moved t-0"))) {
      const waiting = fetch(reader, partition, partition.promisedEnd, MIB, 60_000);
      await site.append([partition], 200);
      expect((await waiting).records!.length).toBeGreaterThan(0);
    }
    await world.scheduler.sleep(5000 + NOTE_MS);
    expect([await logDirs(site.client), tracesOf(site)]).toEqual([AFTER, ["/b/t-0"]]);
    await site.audit();
    expect(site.machine.log.filter(({ message }) => !message.startsWith("Moved"))).toEqual([]);
    await site.restart("power-cut");
    await site.audit();
  }));

test("the copy keeps to its rate, shows as a future replica, and follows a change of rate", () =>
  simulate(1, async (world) => {
    const { site, partition } = await siteToMove(world, { [RATE]: 10 * KIB });
    await move(site.client, partition, "/b");
    await world.scheduler.sleep(10_000);
    const { results } = await site.client.call(DescribeLogDirs, 4, { topics: [{ topic: "t", partitions: [0] }] });
    const [future] = results[1].topics[0].partitions;
    expect(future.isFutureKey).toBe(true);
    expect(future.partitionSize / (100 * KIB)).toBeCloseTo(0.95, 0.7);
    expect(future.offsetLag).toBeGreaterThan(0);
    expect(future.offsetLag).toBeLessThan(partition.promisedEnd);

    const configs = [{ name: RATE, configOperation: 0, value: String(MIB) }];
    const resources = [{ resourceType: 4, resourceName: "1", configs }];
    await site.client.call(IncrementalAlterConfigs, 1, { resources, validateOnly: false });
    await world.scheduler.sleep(2000);
    expect(await logDirs(site.client)).toEqual(AFTER);
  }));

test.each([
  ["its own directory is asked for", ({ site, partition }) => move(site.client, partition, "/a"), ["/a/t-0"]],
  ["the topic is deleted", ({ site, topic }) => site.catalog.delete(site.client, topic), []],
  ["the target fills up", ({ drive }) => void drive.mounts.set("/b", 100 * KIB), ["/a/t-0"]],
])("a move ends, and leaves nothing behind, when %s", (_, interfere, traces) =>
  simulate(1, async (world) => {
    const made = await siteToMove(world, { [RATE]: 10 * KIB });
    const { site, partition } = made;
    await move(site.client, partition, "/b");
    await world.scheduler.sleep(3000);
    await interfere(made);
    await world.scheduler.sleep(25_000 + NOTE_MS);
    expect(tracesOf(site)).toEqual(traces);
    await site.audit();
  }),
);

test("a move to a disk without room for it is refused", () =>
  simulate(1, async (world) => {
    const { site, drive, partition } = await siteToMove(world);
    drive.mounts.set("/b", 200 * KIB);
    expect(await move(site.client, partition, "/b")).toBe(Errors.KAFKA_STORAGE_ERROR);
    expect(await logDirs(site.client)).toEqual(BEFORE);
  }));

test.each(["stop", "power-cut"] as const)("a move is taken up again after a %s", (how) =>
  simulate(1, async (world) => {
    const { site, partition } = await siteToMove(world, { [RATE]: 10 * KIB });
    await move(site.client, partition, "/b");
    await world.scheduler.sleep(3000);
    await site.restart(how);
    await world.scheduler.sleep(30_000 + NOTE_MS);
    expect([await logDirs(site.client), tracesOf(site)]).toEqual([AFTER, ["/b/t-0"]]);
    await site.audit();
  }),
);

test.each([
  ["the metadata's directory, while the broker runs", "/a", "/b"],
  ["another directory, after a stop", "/b", "/a"],
])("a check does not miss a partition that has moved out of %s", (_, from, to) =>
  simulate(1, async (world) => {
    const { site, inA, inB } = await siteWithDisks(world);
    await move(site.client, (from === "/a" ? inA : inB)[0], to);
    await world.scheduler.sleep(5000);
    if (from === "/b") await site.end("stop");
    expect([await findings(site, from), await findings(site, to)]).toEqual([[], []]);
  }),
);

test.each([
  ["during the copying", 500, ["t-1", "t-3"]],
  ["just after the hand-over", Infinity, ["t-3"]],
])("a source that fails %s, is given up and returns, keeps the records that only it has", (_, failsAtMs, strays) =>
  simulate(1, async (world) => {
    const { site, drive, inB } = await siteWithDisks(world, { [RATE]: 10 * KIB }, {}, SMALL_STEPS);
    await site.append([inB[0]], 50 * KIB);
    await move(site.client, inB[0], "/a");
    for (let ms = 0; ms < failsAtMs && site.logged("info").length === 0; ms += 100) await world.scheduler.sleep(100);
    await site.end("kill");
    const disk = drive.files.swap("/b", undefined);
    await site.start();
    site.settings["log.dirs.abandoned"] = /abandoned=([\w-]+)/.exec(site.logged("error")[0])![1];
    await site.restart("stop");
    await site.end("stop");
    drive.files.swap("/b", disk);
    await site.start();
    await site.end("stop");
    const kept = drive.files.files("/b").flatMap((path) => /(t-\d)\..*-stray\/0+\.log$/.exec(path)?.[1] ?? []);
    expect(kept.sort()).toEqual(strays);
  }),
);

test("a coordinator's partition moves with its state", () =>
  simulate(1, async (world) => {
    const { site, inA } = await siteWithDisks(world);
    await commitOffset(site.client, "g", inA[0], 7);
    for (const path of ["/b", "/a"]) {
      await move(site.client, { topic: { name: "__consumer_offsets" }, index: 0 }, path);
      await world.scheduler.sleep(1000);
      expect((await logDirs(site.client))[path]).toContain("__consumer_offsets-0");
      expect(await committedOffset(site.client, "g", inA[0])).toBe(7);
      expect(await commitOffset(site.client, "g", inA[0], 7)).toBe(0);
    }
  }));

test.each([
  ["power-cut", 1],
  ["kill", 3],
] as const)("a %s at any step of a move under load loses nothing, and leaves one copy", async (how, stride) => {
  for (let step = 1, hasCrashed = true; hasCrashed; step += stride) {
    hasCrashed = await simulate(1, async (world) => {
      const { site, inA } = await siteWithDisks(world, {}, { "internal.segment.bytes": 16 * KIB }, SMALL_STEPS);
      const [partition] = inA;
      for (let i = 0; i < 2; i++) await site.append([partition], 10 * KIB);
      site.machine.crashAtStep(step, how);
      const work = async () => {
        await move(site.client, partition, "/b");
        for (let i = 0; i < 12; i++) await Promise.all([site.append([partition]), world.scheduler.sleep(10)]);
        await world.scheduler.sleep(3000);
      };
      await work().catch((error: unknown) => expect(site.machine.running, String(error)).toBe(false));
      if (site.machine.running) return false;
      site.ended(how);
      await site.start();
      await site.append([partition]);
      await world.scheduler.sleep(4000);
      await site.restart("power-cut");
      await site.audit([partition]);
      await site.end("stop");
      expect(tracesOf(site), `step ${step}`).toEqual([expect.stringMatching(/t-0$/)]);
      return true;
    });
  }
});

test("a move that the metadata may or may not have taken leaves the partition offline until a restart", () =>
  simulate(1, async (world) => {
    const { site, drive, partition } = await siteToMove(world);
    drive.fault = ({ kind, path }) => (kind === "sync" && path.includes("metadata.log") ? "EIO" : undefined);
    await move(site.client, partition, "/b");
    await world.scheduler.sleep(10_000);
    expect((await site.write([partition]))[0].error).toBe(Errors.KAFKA_STORAGE_ERROR);
    drive.fault = () => undefined;
    await site.restart("power-cut");
    await site.audit();
  }));

test.each(seeds(8))("moves among crashes, under load, break no promise (seed %i)", (seed) =>
  crashAtRandom(seed, undefined, planWithDisks),
);

test.each(seeds(8))("nor do failing writes and syncs among them (seed %i)", (seed) =>
  failAtRandom(seed, planWithDisks),
);

test.each(seeds(6))(
  "moves among compaction, deletion of records and crashes keep each key's last value (seed %i)",
  (seed) =>
    simulate(seed, async (world) => {
      const { random } = world;
      const config = { [RATE]: MIB, "log.cleaner.backoff.ms": 20, "log.retention.check.interval.ms": 50 };
      const { site } = await siteWithDisks(world, config, {}, SMALL_STEPS);
      const [partition] = (
        await site.catalog.create(site.client, "c", 1, {
          "cleanup.policy": "compact,delete",
          "internal.segment.bytes": 4 * KIB,
          "min.cleanable.dirty.ratio": 0.01,
          "file.delete.delay.ms": 0,
        })
      ).partitions;
      const lastOffsets = new Map<string, number>();
      let startOffset = 0;
      for (let step = 0; step < 300; step++) {
        const key = String(random.integer(0, 20));
        const bytes = buildBatch([
          { key: Buffer.from(key), value: random.bytes(900), timestampMs: site.machine.nowMs() },
        ]);
        expect((await produce(site.client, ACKS_ALL, [{ partition, bytes }]))[0]).toMatchObject({
          error: 0,
          baseOffset: step,
        });
        lastOffsets.set(key, step);
        if (random.chance(0.06)) {
          const isInA = ((await logDirs(site.client))["/a"] as string[]).includes("c-0");
          expect(await move(site.client, partition, isInA ? "/b" : "/a")).toBe(0);
        }
        if (random.chance(0.05)) {
          const topics = [{ name: "c", partitions: [{ partitionIndex: 0, offset: Math.max(0, step - 30) }] }];
          const reply = await site.client.call(DeleteRecords, 2, { topics, timeoutMs: 10_000 });
          startOffset = Math.max(startOffset, reply.topics[0].partitions[0].lowWatermark);
        }
        if (random.chance(0.02)) await site.restart(random.pick(["kill", "power-cut"]));
      }
      await world.scheduler.sleep(5000);
      expect((await listOffset(site.client, partition, EARLIEST)).offset).toBe(startOffset);
      const read = new Map<string, number>();
      for (let offset = startOffset; offset < 300;) {
        const { error, records } = await fetch(site.client, partition, offset);
        expect(error).toBe(0);
        for (const batch of readBatches(records!)) {
          for (const record of batch.records) read.set(Buffer.from(record.key!).toString(), record.offset);
          offset = batch.lastOffset + 1;
        }
      }
      expect(read).toEqual(new Map([...lastOffsets].filter(([, offset]) => offset >= startOffset)));
      expect(site.logged("info").filter((line) => line.startsWith("Moved")).length).toBeGreaterThan(0);
      expect([site.logged("error"), site.logged("warn").filter((line) => line.includes("move"))]).toEqual([[], []]);
    }),
);
