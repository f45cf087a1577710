import { expect, test, vi } from "vitest";
import { LogReader } from "../../src/log/log-reader.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { baseOffsetOf } from "../../src/protocol/records/batch.ts";
import { buildMarker } from "../../src/protocol/records/marker.ts";
import { batchesIn } from "../../src/protocol/records/read.ts";
import { endOf, stateOf } from "./replica/model.ts";
import { batchAt, batchesOf, run, segmentPath, Shelf, withShelf } from "./replica/shelf.ts";
import { History } from "./upkeep/history.ts";
import { withRig } from "./upkeep/rig.ts";
import { seeds } from "./workload/crashes.ts";

test("a leader's batches are refused for damage and for order, and those before them are kept", () =>
  withShelf({}, async (shelf) => {
    const { log } = shelf;
    const errorOf = (...batches: Buffer[]) => log.replicate(Buffer.concat(batches), 0, false)?.error;
    const flipped = batchAt(1);
    flipped[70] ^= 1;
    expect(errorOf(batchAt(0, { leaderEpoch: 2 }), flipped, batchAt(2))).toBe(Errors.CORRUPT_MESSAGE);
    expect(errorOf(Buffer.alloc(100))).toBe(Errors.CORRUPT_MESSAGE);
    expect(errorOf(batchAt(0, { leaderEpoch: 2 }))).toBe(Errors.OFFSET_OUT_OF_RANGE);
    expect(errorOf(batchAt(1, { leaderEpoch: 1 }))).toBe(Errors.FENCED_LEADER_EPOCH);
    await shelf.committed();
    expect(await batchesOf(log)).toEqual([batchAt(0, { leaderEpoch: 2 })]);
  }));

test("and never for this broker's limits", () =>
  withShelf({ settings: { "segment.bytes": 100 } }, async (shelf) => {
    const batches = [0, 1, 2].map((id) => batchAt(id, { producerId: id, producerEpoch: 0, baseSequence: 0 }));
    await shelf.fill(batches);
    expect(await batchesOf(shelf.log)).toEqual(batches);
    expect(shelf.log.producers.count).toBe(3);
  }));

test("a committed gap is kept, and a changed base offset after it is still damage", () =>
  withShelf({ tuning: { ownSyncBytes: 1 } }, async (shelf) => {
    await shelf.fill([batchAt(0), batchAt(10)]);
    await shelf.fill(run(11, 14));
    await shelf.sleep(50);
    const onDamage = vi.fn();
    shelf.machine.crash("kill");
    expect(await shelf.damage()).toEqual([]);
    shelf.machine.drive.files.flipBit(segmentPath(0), 3 * batchAt(0).length + 6);
    expect(await shelf.damage()).toEqual([expect.stringContaining("wrong base offset")]);
    await shelf.start();
    expect([shelf.log.endOffset, shelf.log.hasLostRecords]).toEqual([14, true]);
    expect(shelf.log.active.damages).toMatchObject([{ nextOffset: 13 }]);

    await shelf.restart("stop", (files) => files.flipBit(segmentPath(0), 70));
    shelf.log.onDamage = onDamage;
    await expect(batchesOf(shelf.log)).rejects.toThrow("damaged");
    expect(onDamage).toHaveBeenCalledOnce();
  }));

test("the high watermark stops at the ends of commits, of which it keeps a bounded number", () =>
  withShelf({}, async (shelf) => {
    const { log } = shelf;
    for (let offset = 0; offset < 2000; offset += 2) await shelf.fill(run(offset, offset + 2));
    const stops: number[] = [];
    for (let offset = 0; offset < 2010; offset++) if (log.raiseHighWatermark(offset)) stops.push(offset);
    expect(stops.length).toBeLessThan(300);
    expect(stops.slice(-100)).toEqual(Array.from({ length: 100 }, (_, i) => 1802 + 2 * i));
    expect(log.highWatermark).toBe(log.progress.committed);
  }));

test("a transaction whose marker is above the high watermark stays unstable, and an idle log is saved once", () =>
  withShelf({}, async (shelf) => {
    const producer = { producerId: 7, producerEpoch: 0 };
    const marker = buildMarker({ ...producer, committed: true, coordinatorEpoch: 0 }, 0);
    marker.writeBigInt64BE(2n);
    marker.writeInt32BE(0, 12);
    await shelf.fill([batchAt(0), batchAt(1, { ...producer, baseSequence: 0, transactional: true })]);
    await shelf.fill([marker]);
    shelf.log.raiseHighWatermark(2);
    await shelf.restart("stop");
    const { log, machine } = shelf;
    expect(log.producers.transactions!.unstable()).toMatchObject([{ firstOffset: 1, position: batchAt(0).length }]);
    log.raiseHighWatermark(3);
    expect(log.producers.transactions!.unstable()).toEqual([]);
    const touched: string[] = [];
    machine.drive.onStep = ({ kind, path }) => touched.push(`${kind} ${path}`);
    for (let round = 0; round < 4; round++) await shelf.sleep(30_000).then(() => log.raiseHighWatermark(3));
    expect(touched.filter((step) => step.includes("t-0"))).toEqual([]);
    expect(touched.filter((step) => step.startsWith("rename"))).toHaveLength(1);
    await shelf.restart("power-cut");
    expect(shelf.log.highWatermark.offset).toBe(3);
  }));

const LEADER = { "log.cleaner.backoff.ms": 50, "transaction.partition.verification.enable": "false" };

test.for(seeds(8))("a follower copies a compacted, transactional leader through crashes (seed %i)", (seed) =>
  withRig(
    LEADER,
    async (rig) => {
      const { random } = rig.world;
      const settings = { "cleanup.policy": "compact", "min.cleanable.dirty.ratio": 0, "internal.segment.bytes": 900 };
      const target = await rig.topic("t", settings);
      const history = new History(rig, target, 5, 86_400_000);
      for (let step = 0; step < 80; step++) await history.writeAnything();
      await history.endTransactions();
      await rig.sleep(2000);
      const fetch = async (fetchOffset: number, partitionMaxBytes: number) => {
        const topics = [{ topicId: target.topic.id, partitions: [{ partition: 0, fetchOffset, partitionMaxBytes }] }];
        const reply = await rig.client.call(Fetch, 16, { maxWaitMs: 0, minBytes: 0, isolationLevel: 1, topics });
        return reply.responses[0]!.partitions[0]!;
      };
      const shelf = new Shelf(rig.world, { "segment.bytes": random.pick([500, 1e6]) });
      const { machine } = shelf;
      let durableOffset = 0;
      const follow = async () => {
        await shelf.start();
        const {
          log,
          machine: { process },
        } = shelf;
        expect(log.endOffset).toBeGreaterThanOrEqual(durableOffset);
        while (log.endOffset < history.endOffset) {
          const { records } = await fetch(log.endOffset, random.integer(1, 600));
          if (!process!.alive) return;
          await shelf.fill([records!]);
          durableOffset = log.endOffset;
        }
      };
      do {
        const following = follow();
        machine.crashAtStep(random.integer(5, 90), random.pick(["kill", "power-cut"] as const));
        await Promise.race([machine.crashed, following]).catch((error) => expect(machine.running, error).toBe(false));
        expect(await shelf.damage()).toEqual([]);
      } while (!machine.running);
      await shelf.restart("power-cut");

      const expected: Buffer[] = [];
      const aborts = new Set<number>();
      for (let offset = 0; offset < history.endOffset; offset = endOf(expected.at(-1)!)) {
        const { records, abortedTransactions } = await fetch(offset, 1e6);
        expected.push(...[...batchesIn(records!)].map((batch) => Buffer.from(batch)));
        for (const { producerId } of abortedTransactions!) aborts.add(producerId);
      }
      expect(expected.some((batch, i) => baseOffsetOf(batch) > (i && endOf(expected[i - 1]!)))).toBe(true);
      expect(await batchesOf(shelf.log)).toEqual(expected);
      expect(shelf.log.producers.transactions?.all() ?? []).toEqual([]);
      const copied = await new LogReader(shelf.log).abortsBetween(0, history.endOffset);
      expect([...aborts]).toEqual(expect.arrayContaining(copied.map((it) => it.producerId)));
      expect(copied).toEqual(stateOf(expected).aborts);
      expect(shelf.errors).toEqual([]);
    },
    seed,
  ),
);
