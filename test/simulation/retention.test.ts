import { expect, test } from "vitest";
import { KIB, MIB } from "../../src/base/bytes.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { bounds, consume, deleteRecords, type Entry, write } from "./upkeep/keyed-log.ts";
import { type Rig, withRig } from "./upkeep/rig.ts";
import { seeds } from "./workload/crashes.ts";
import { ACKS_ALL, alterTopic, produce, type Target } from "./workload/requests.ts";

const SEGMENTS = /\.log$/;
const DOOMED = /\.deleted$/;
/** A segment holds two of `fill`'s batches. */
const SMALL = { "internal.segment.bytes": 2200 };

async function fill(rig: Rig, target: Target, count: number, timestampMs = rig.machine.nowMs()): Promise<void> {
  for (let i = 0; i < count; i++)
    await write(rig.client, target, [{ key: "k", value: "v".repeat(1000) }], { timestampMs });
}

test("segments go by age, the idle active one last, and their files after the delay", () =>
  withRig({ "log.retention.check.interval.ms": 500 }, async (rig) => {
    const target = await rig.topic("t", { ...SMALL, "retention.ms": 10_000, "file.delete.delay.ms": 3000 });
    await fill(rig, target, 3, rig.machine.nowMs() - 8000);
    // Without timestamps, the time of the append counts.
    await fill(rig, target, 3, -1);
    await rig.sleep(1000);
    expect(await bounds(rig.client, target)).toEqual({ start: 0, end: 6 });
    await rig.sleep(2000);
    expect(await bounds(rig.client, target)).toEqual({ start: 4, end: 6 });
    expect(rig.files(target, DOOMED)).toHaveLength(6);
    await rig.sleep(4000);
    expect(rig.files(target, DOOMED)).toEqual([]);
    await rig.sleep(5000);
    await rig.restart("power-cut");
    expect(await bounds(rig.client, target)).toEqual({ start: 6, end: 6 });
    expect(rig.files(target, /^\d/)).toEqual(["00000000000000000006.log"]);
  }));

test("a lower retention.bytes acts at once, keeps at least that much, and spares a compacted topic", () =>
  withRig({}, async (rig) => {
    for (const [policy, start] of [
      ["delete", 4],
      ["compact,delete", 4],
      ["compact", 0],
    ] as const) {
      const target = await rig.topic(policy.replace(",", "-"), {
        ...SMALL,
        "cleanup.policy": policy,
        "min.compaction.lag.ms": 60_000,
      });
      await fill(rig, target, 9);
      await alterTopic(rig.client, target.topic.name, { "retention.bytes": 4000 });
      await rig.sleep(100);
      expect(await bounds(rig.client, target)).toEqual({ start, end: 9 });
    }
  }));

test("a nearly full disk waits neither for the check nor for the delay", () =>
  withRig({ "log.min.free.bytes": 64 * KIB }, async (rig) => {
    const { drive } = rig.machine;
    const target = await rig.topic("t", { ...SMALL, "retention.bytes": 0 });
    await fill(rig, target, 10);
    await rig.sleep(3000);
    expect(rig.files(target, SEGMENTS)).toHaveLength(5);
    drive.capacityBytes = drive.files.usedBytes() + 80 * KIB;
    await fill(rig, target, 1);
    drive.capacityBytes += MIB;
    await rig.sleep(3000);
    expect(rig.files(target, /^\d/)).toEqual(["00000000000000000011.log"]);
  }));

test("leader epochs follow the start offset", () =>
  withRig({}, async (rig) => {
    const target = await rig.topic("t", SMALL);
    for (let epoch = 0; epoch < 3; epoch++) {
      await fill(rig, target, 3);
      await rig.restart("stop");
    }
    const epochs = () => String(rig.machine.drive.files.read(`${rig.directoryOf(target)}/leader-epoch-checkpoint`));
    expect(await deleteRecords(rig.client, target, 5)).toMatchObject({ error: Errors.NONE, lowWatermark: 5 });
    expect(epochs()).toBe("0\n2\n2 5\n4 6\n");
    await deleteRecords(rig.client, target, -1);
    await fill(rig, target, 1);
    await rig.restart("stop");
    expect(epochs()).toBe("0\n1\n6 9\n");
  }));

test("many partitions that expire at once share checkpoints", () =>
  withRig({}, async (rig) => {
    const { topic } = await rig.topic("t", {}, 300);
    const bytes = buildBatch([{ value: "v" }], { timestampMs: rig.machine.nowMs() });
    await produce(
      rig.client,
      ACKS_ALL,
      Array.from({ length: 300 }, (_, index) => ({ partition: { topic, index }, bytes })),
    );
    await rig.sleep(3000);
    const { syncs } = rig.machine.drive;
    syncs.length = 0;
    await alterTopic(rig.client, "t", { "retention.ms": 1 });
    await rig.sleep(3000);
    expect(rig.files({ topic, index: 299 }, SEGMENTS)).toEqual(["00000000000000000001.log"]);
    expect(syncs.filter(({ path }) => path.includes("checkpoint")).length).toBeLessThanOrEqual(3);
  }));

test.each(seeds(10))("only what is due goes, and stays gone, through crashes (seed %i)", (seed) =>
  withRig(
    { "log.retention.check.interval.ms": 20 },
    async (rig) => {
      const { machine, world } = rig;
      const { random } = world;
      const retentionMs = random.pick([60, 400, 100_000]);
      const settings = { "internal.segment.bytes": 600, "retention.ms": retentionMs, "file.delete.delay.ms": 200 };
      const target = await rig.topic("t", settings);
      const acknowledged: Entry[] = [];
      let [askedOffset, deletedOffset] = [0, 0];

      const audit = async (client = rig.client) => {
        const [promised, floor] = [[...acknowledged], deletedOffset];
        const { start, entries } = await consume(client, target, 300);
        const isDue = ({ offset, timestampMs }: Entry) =>
          offset < askedOffset || machine.nowMs() - timestampMs > retentionMs;
        expect(start).toBeGreaterThanOrEqual(floor);
        expect(promised.filter((entry) => entry.offset < start && !isDue(entry))).toEqual([]);
        const offsets = new Set(promised.map(({ offset }) => offset));
        expect(entries.filter(({ offset }) => offsets.has(offset))).toEqual(
          promised.filter(({ offset }) => offset >= start),
        );
      };
      const work = async () => {
        for (let step = 0; step < 25; step++) {
          const records = [{ value: "v".repeat(random.integer(1, 400)) }];
          const [entry] = await write(rig.client, target, records, { timestampMs: machine.nowMs() });
          expect(entry!.offset).toBeGreaterThan(acknowledged.at(-1)?.offset ?? -1);
          acknowledged.push(entry!);
          await rig.sleep(random.magnitude(1, 80));
          if (!random.chance(0.15)) continue;
          const offset = Math.max(0, entry!.offset + 1 - random.integer(0, 8));
          askedOffset = Math.max(askedOffset, offset);
          expect((await deleteRecords(rig.client, target, offset)).error).toBe(Errors.NONE);
          deletedOffset = Math.max(deletedOffset, offset);
        }
      };
      const read = async () => {
        const client = rig.connect();
        for (let round = 0; round < 5; round++) await rig.sleep(50).then(() => audit(client));
      };

      for (let shift = 0; shift < 6; shift++) {
        const how = random.pick(["kill", "power-cut"] as const);
        machine.crashAtStep(random.integer(1, 300), how);
        await rig.untilCrash(work, read);
        if (machine.running) machine.crash(how);
        machine.crashAtStep(random.integer(1, 40), "power-cut");
        await rig.untilCrash(() => rig.start());
        await rig.restart("power-cut");
        await audit();
      }
      await rig.restart("stop");
      expect(rig.files(target, DOOMED)).toEqual([]);
      expect(machine.log.filter(({ level }) => level === "error")).toEqual([]);
    },
    seed,
  ),
);
