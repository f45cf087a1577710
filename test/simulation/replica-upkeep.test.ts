// Compaction and retention of a follower's log, which is cut while they run.
import { expect, onTestFinished, test, vi } from "vitest";
import { Throttle } from "../../src/base/throttle.ts";
import type { PartitionImage } from "../../src/metadata/image.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { readBatch } from "../../src/protocol/records/read.ts";
import { Partition } from "../../src/replication/partition.ts";
import { Cleaner } from "../../src/upkeep/cleaner.ts";
import { retainedFrom } from "../../src/upkeep/retention.ts";
import { batchesOf, run, type Shelf, withShelf } from "./replica/shelf.ts";
import { seeds } from "./workload/crashes.ts";

const COMPACTED = {
  "cleanup.policy": ["compact"],
  "min.cleanable.dirty.ratio": 0,
  "segment.bytes": 500,
  "delete.retention.ms": 100,
  "file.delete.delay.ms": 0,
};

interface Written {
  offset: number;
  leaderEpoch: number;
  producerId: number;
  key: string;
  value: string | null;
}

function follow(shelf: Shelf) {
  const { log } = shelf;
  const partition = new Partition(log, { replicas: [1, 2, 3] } as unknown as PartitionImage);
  const cleaner = new Cleaner(log.storage.host, log.storage.config, () => [partition]);
  const written: Written[] = [];
  const write = async (key: string, value: string | null, leaderEpoch = 0, producerId = -1) => {
    const baseSequence = written.filter((it) => it.producerId === producerId).length;
    const options = { baseOffset: written.length, leaderEpoch, timestampMs: shelf.machine.nowMs() };
    const producer = producerId >= 0 && { producerId, producerEpoch: 0, baseSequence };
    written.push({ offset: written.length, leaderEpoch, producerId, key, value });
    shelf.copy([buildBatch([{ key, value }], { ...options, ...producer })]);
    while (log.progress.committed.offset < log.endOffset) await shelf.sleep(1);
  };
  const clean = async (forMs = 1000) => {
    cleaner.wake();
    await shelf.sleep(forMs);
  };
  const batches = async () => (await batchesOf(log)).map((bytes) => readBatch(bytes));
  const offsets = async () => (await batches()).flatMap(({ records }) => records.map(({ offset }) => offset));
  return { log, partition, cleaner, written, write, clean, batches, offsets };
}

test.for(seeds(30))("cuts during cleanings leave the keys, epochs and producers of the model (seed %i)", (seed) =>
  withShelf({ seed, settings: COMPACTED }, async (shelf) => {
    const { random } = shelf.world;
    const { log, partition, cleaner, written, write, clean, batches, offsets } = follow(shelf);
    let highWatermark = 0;
    let epoch = 0;
    for (; epoch < 8; epoch++) {
      for (let count = random.integer(1, 25); count > 0; count--) {
        await write(`k${random.integer(1, 4)}`, "v", epoch, random.pick([-1, 1, 1, 1, 2]));
      }
      highWatermark = random.integer(highWatermark, written.length);
      partition.heed(highWatermark, 0);
      await clean(random.magnitude(0.1, 200));
      written.length = random.integer(highWatermark, written.length);
      partition.heed(0, 0);
      await log.truncate(written.length);
      for (const id of [1, 2]) {
        const last = written.findLast(({ producerId }) => producerId === id);
        expect(log.producers.get(id)?.lastOffset).toBe(last?.offset);
      }
    }
    // Later records close the segments, and tell that the earlier ones are committed.
    const { length } = written;
    for (let i = 0; i < 10; i++) await write(`last${i}`, "v", epoch);
    partition.heed(written.length, 0);
    await clean();
    await cleaner.close();
    const newest = new Map(written.map(({ key, offset }) => [key, offset]));
    expect(await offsets()).toEqual([...newest.values()].sort((a, b) => a - b));
    expect(log.cleanOffset).toBeGreaterThanOrEqual(length);

    // What a replica that copies this log can rebuild.
    const headers = (await batches()).map((it) => ({ ...it, offset: it.baseOffset }));
    const starts = (all: { leaderEpoch: number; offset: number }[]) =>
      new Map(all.toReversed().map(({ leaderEpoch, offset }) => [leaderEpoch, offset]));
    expect(starts(headers)).toEqual(starts(written));
    const lastOf = (all: { producerId: number; offset: number }[]) =>
      [1, 2].map((id) => all.findLast(({ producerId }) => producerId === id)?.offset);
    expect(lastOf(headers)).toEqual(lastOf(written));
    expect(shelf.errors).toEqual([]);
    await shelf.stop();
    expect(await shelf.damage()).toEqual([]);
  }),
);

test.for(["truncate", "restartAt"] as const)(
  "%s below the high watermark ends a cleaning at any moment",
  async (how) => {
    for (let delayMs = 0, wasDone = false; !wasDone; delayMs += 1 + delayMs / 10) {
      await withShelf({ settings: COMPACTED }, async (shelf) => {
        const { log, partition, cleaner, written, write, clean, offsets } = follow(shelf);
        for (const key of `abc${"d".repeat(8)}${"e".repeat(20)}`) await write(key, "old");
        partition.heed(written.length, 0);
        await clean(delayMs);
        wasDone = log.cleanOffset > 0;
        partition.heed(0, 0);
        await log[how]((written.length = 3));
        for (const key of "xxayyyyyyyyyyyy") await write(key, "new", 1);
        await write("z", "v".repeat(400), 1);
        partition.heed(written.length, 0);
        await clean();
        await clean();
        await cleaner.close();
        expect(await offsets()).toEqual([...(how === "truncate" ? [1, 2] : []), 4, 5, 17, 18]);
        expect(shelf.errors).toEqual([]);
        await shelf.restart("power-cut");
        expect(await batchesOf(shelf.log)).not.toEqual([]);
        await shelf.stop();
        expect(await shelf.damage()).toEqual([]);
      });
    }
  },
);

test("a record is not dropped for a later one that a cut has taken between two steps", () =>
  withShelf({ settings: COMPACTED }, async (shelf) => {
    const { log, partition, cleaner, written, write, clean, offsets } = follow(shelf);
    for (const key of "abcdefghijklmnopqrstuvawxyz0123") await write(key, "v");
    partition.heed(written.length, 0);
    let stepsLeft = log.segments.length - 1;
    const spy = vi.spyOn(Throttle.prototype, "spend").mockImplementation(async () => {
      if (--stepsLeft !== 0) return;
      partition.heed(0, 0);
      await log.truncate(20);
    });
    onTestFinished(() => spy.mockRestore());
    await clean();
    await cleaner.close();
    expect([await offsets(), log.cleanOffset <= 20]).toEqual([[...Array(20).keys()], true]);
  }));

test.for(["dirty", "clean"])("a producer's last committed batch, in the %s part, outlasts later ones", (part) =>
  withShelf({ settings: COMPACTED }, async (shelf) => {
    const { log, partition, cleaner, written, write, clean } = follow(shelf);
    const others = async (keys: string) => {
      for (const key of keys) await write(key, "v");
      partition.heed(written.length, 0);
    };
    await write("b", "v");
    await write("a", "v", 0, 1);
    await others("cdefghijklmn");
    if (part === "clean") await clean();
    await others("aopqrstuvwxyz");
    const highWatermark = written.length;
    for (let i = 0; i < 6; i++) await write("a", "v", 0, 1);
    await clean();
    await cleaner.close();
    await shelf.restart("stop");
    expect(log.cleanOffset).toBeGreaterThan(14);
    const batches = (await batchesOf(shelf.log)).map((bytes) => readBatch(bytes));
    expect(batches[1]).toMatchObject({ baseOffset: 1, producerId: 1, baseSequence: 0, records: [] });
    await shelf.log.truncate(highWatermark);
    expect(shelf.log.producers.get(1)).toMatchObject({ lastOffset: 1 });
  }),
);

test("a tombstone waits, with no further pass, until every replica has it, and then goes with nothing written", () =>
  withShelf({ settings: COMPACTED }, async (shelf) => {
    const { partition, cleaner, written, write, clean, offsets } = follow(shelf);
    await write("a", "v");
    await write("a", null);
    await write("b", "v");
    await write("c", "v".repeat(400));
    partition.heed(written.length, 1);
    await clean();
    const passCount = () => shelf.machine.log.filter(({ message }) => message.startsWith("Compacted")).length;
    await clean();
    expect([await offsets(), passCount()]).toEqual([[1, 2, 3], 1]);
    partition.heed(written.length, 2);
    await clean(99);
    expect(await offsets()).toEqual([1, 2, 3]);
    await shelf.sleep(200);
    await clean();
    expect(await offsets()).toEqual([2, 3]);
    await cleaner.close();
  }));

test.for([{ "retention.ms": 0 }, { "retention.bytes": 0 }])("%j stops at a follower's high watermark", (settings) =>
  withShelf({ settings: { ...settings, "segment.bytes": 250 } }, async (shelf) => {
    for (const batch of run(0, 10)) await shelf.fill([batch]);
    const { partition, cleaner } = follow(shelf);
    const starts = [0, 1, 2, 5, 10].map((highWatermark) => {
      partition.heed(highWatermark, 0);
      return retainedFrom(partition, shelf.machine.nowMs());
    });
    expect(starts).toEqual([0, 0, 2, 4, 10]);
    await cleaner.close();
  }),
);
