import { expect, test } from "vitest";
import { FileGoneError } from "../../src/log/directory/descriptors.ts";
import { LogReader } from "../../src/log/log-reader.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { batchAt, batchesOf, PATH, run, segmentPath, withShelf } from "./replica/shelf.ts";

test("a cut that removes nothing touches nothing", () =>
  withShelf({}, async (shelf) => {
    await shelf.fill(run(0, 5));
    const { steps } = shelf.machine.drive;
    const cuts = [shelf.log.truncate(5), shelf.log.truncate(9)];
    expect(shelf.log.isBeingCut).toBe(false);
    await Promise.all(cuts);
    expect([shelf.machine.drive.steps, shelf.log.generation, shelf.log.segments.length]).toEqual([steps, 0, 1]);
  }));

test("a thousand logs that are cut at once share a few checkpoints", () =>
  withShelf({ logCount: 1000 }, async (shelf) => {
    const { drive } = shelf.machine;
    for (const log of shelf.logs) shelf.copy(run(0, 3), log);
    for (const log of shelf.logs) await shelf.committed(log);
    const before = drive.syncs.length;
    await Promise.all(shelf.logs.map((log) => log.truncate(2)));
    expect(drive.syncs.slice(before).filter(({ path }) => path.includes("checkpoint")).length).toBeLessThanOrEqual(4);
    expect(drive.syncs.length - before).toBeLessThan(40);
    await shelf.restart("power-cut");
    expect(new Set(shelf.logs.map((log) => log.endOffset))).toEqual(new Set([2]));
  }));

test.for(["running", "stop", "kill"] as const)("a cut of a short tail reads only its segment (%s)", (how) =>
  withShelf({ settings: { "segment.bytes": 1000 } }, async (shelf) => {
    const produced = (offset: number) => batchAt(offset, { producerId: 7, producerEpoch: 0, baseSequence: offset });
    for (let offset = 0; offset < 100; offset++) {
      await shelf.fill([produced(offset)]);
      shelf.log.raiseHighWatermark(Math.min(offset - 2, 93));
    }
    await shelf.store.checkpoint();
    if (how !== "running") await shelf.restart(how);
    const read = new Set<string>();
    shelf.machine.drive.fault = ({ kind, path }) => {
      if (kind === "read" && path.endsWith(".log")) read.add(path);
    };
    const { path } = shelf.log.highWatermark.segment.file;
    await shelf.log.truncate(93);
    expect([...read]).toEqual([path]);
    const { producers } = shelf.log;
    expect(producers.check(produced(88))).toMatchObject({ baseOffset: 88 });
    expect(producers.check(produced(93))).toBeUndefined();
    expect(producers.check(produced(94))).toMatchObject({ error: Errors.OUT_OF_ORDER_SEQUENCE_NUMBER });
  }),
);

test("a reply under way gets its own bytes or an error, and never the next ones", () =>
  withShelf({}, async (shelf) => {
    const { log } = shelf;
    await shelf.fill(run(0, 4));
    const reader = new LogReader(log);
    const kept = await reader.read(0, 1, true, log.progress.written);
    const cut = await reader.read(2, 1000, true, log.progress.written);
    const cutting = log.truncate(2);
    expect(log.replicate(batchAt(4), 0, false)?.error).toBe(Errors.NOT_LEADER_OR_FOLLOWER);
    expect(log.append(batchAt(4), 0, true)?.error).toBe(Errors.NOT_LEADER_OR_FOLLOWER);
    await cutting;
    await shelf.fill(run(2, 6, { leaderEpoch: 1 }));
    const bytes = Buffer.alloc(kept.length);
    kept.copyTo(bytes, 0, 0, kept.length);
    expect(bytes).toEqual(batchAt(0));
    expect(() => cut.copyTo(Buffer.alloc(cut.length), 0, 0, cut.length)).toThrow(FileGoneError);
    expect(cut.sendTo({ sendFile: () => expect.unreachable() }, 0)).toBe(0);
    expect(await batchesOf(log, log.progress.written, 2, reader)).toEqual(run(2, 6, { leaderEpoch: 1 }));
  }));

test("cuts that overlap run in turn", () =>
  withShelf({}, async (shelf) => {
    shelf.copy(run(0, 9));
    await Promise.all([shelf.log.truncate(6), shelf.log.truncate(7), shelf.log.truncate(3)]);
    await shelf.fill(run(3, 4));
    await shelf.restart("power-cut");
    expect(await batchesOf(shelf.log)).toEqual(run(0, 4));
  }));

test("a cut outlasts a write that fails at any of its steps", async () => {
  for (let step = 1, hasFailed = true; hasFailed; step++) {
    await withShelf({ settings: { "segment.bytes": 500 } }, async (shelf) => {
      const { drive } = shelf.machine;
      await shelf.fill(run(0, 9));
      let left = step;
      drive.fault = ({ kind }) =>
        ["create", "write", "rename", "truncate"].includes(kind) && --left === 0 ? "ENOSPC" : undefined;
      await shelf.log.truncate(2);
      hasFailed = left <= 0;
      left = 0;
      await shelf.fill(run(2, 5, { leaderEpoch: 1 }));
      await shelf.restart("power-cut");
      expect(await batchesOf(shelf.log)).toEqual([...run(0, 2), ...run(2, 5, { leaderEpoch: 1 })]);
      expect(await shelf.damage()).toEqual([]);
    });
  }
});

test("a stop at any time in a cut leaves the log whole or cut", async () => {
  const ends = new Set<number>();
  for (let delayMs = 0; delayMs < 30; delayMs++) {
    await withShelf({ settings: { "segment.bytes": 500 } }, async (shelf) => {
      await shelf.fill(run(0, 9));
      const cut = shelf.log.truncate(2).catch((error) => expect(error).toBeInstanceOf(FileGoneError));
      await shelf.sleep(delayMs / 4);
      await shelf.restart("stop");
      await cut;
      ends.add(shelf.log.endOffset);
      expect(await batchesOf(shelf.log)).toEqual(run(0, shelf.log.endOffset));
    });
  }
  expect(ends).toEqual(new Set([2, 9]));
});

test.for([
  [3, 3, false],
  [4, 4, true],
  [5, 5, true],
] as const)("a cut at %i, with batch 3 damaged, ends at %i", ([offset, endOffset, hasLostRecords]) =>
  withShelf({}, async (shelf) => {
    await shelf.fill(run(0, 7));
    await shelf.restart("stop", (files) => files.flipBit(segmentPath(0), 3 * batchAt(0).length + 70));
    await shelf.log.truncate(offset);
    await shelf.restart("power-cut");
    expect([shelf.log.endOffset, shelf.log.hasLostRecords]).toEqual([endOffset, hasLostRecords]);
  }),
);

test.for(["setAside", "delete"] as const)(
  "after %s, a crash at any step never mixes the old log into the new",
  async (how) => {
    for (let step = 1, hasCrashed = true; hasCrashed; step++) {
      await withShelf({ seed: step }, async (shelf) => {
        const { machine } = shelf;
        await shelf.fill(run(0, 3));
        await shelf.store.checkpoint();
        await shelf.fill(run(3, 6));
        const fresh = run(0, 2, { leaderEpoch: 1 });
        let state = "leaving";
        const replace = async () => {
          if (how === "setAside") shelf.store.setAside(shelf.log);
          else shelf.store.delete([shelf.log], 1000);
          await shelf.create();
          state = "made";
          await shelf.fill(fresh);
          state = "committed";
          await shelf.sleep(2000);
        };
        machine.crashAtStep(step, "power-cut");
        await Promise.race([machine.crashed, replace()]).catch((error) => expect(machine.running, error).toBe(false));
        hasCrashed = !machine.running;
        await shelf.restart("power-cut");
        const { log } = shelf;
        if (state !== "leaving")
          expect(await batchesOf(log)).toEqual(fresh.slice(0, state === "made" ? log.endOffset : 2));
        else if (!log.hasLostRecords) expect([[], run(0, 6)]).toContainEqual(await batchesOf(log));
        if (hasCrashed) return;
        const kept = machine.drive.files.files(PATH).filter((path) => /-stray\/.*\.log$/.test(path));
        expect(kept.map((path) => machine.drive.files.read(path))).toEqual(
          how === "delete" ? [] : [Buffer.concat(run(0, 6))],
        );
      });
    }
  },
);

test("a log that a start left out, and that is then made again, gets nothing from the old journal", () =>
  withShelf({}, async (shelf) => {
    await shelf.fill(run(0, 6));
    shelf.machine.crash("kill");
    await shelf.start(0);
    await shelf.create();
    await shelf.fill(run(0, 1, { leaderEpoch: 1 }));
    await shelf.restart("power-cut");
    expect(await batchesOf(shelf.log)).toEqual(run(0, 1, { leaderEpoch: 1 }));
  }));

test("with no checkpoint, the journal may bring back what was cut, so the log is in doubt from then on", () =>
  withShelf({ settings: { "segment.bytes": 500 } }, async (shelf) => {
    const loseCheckpoint = (files) => files.link(`${PATH}/checkpoint`, undefined);
    await shelf.fill(run(0, 1));
    await shelf.restart("stop", loseCheckpoint);
    expect(shelf.log.isInDoubt).toBe(false);
    await shelf.fill(run(1, 9));
    await shelf.log.truncate(2);
    await shelf.restart("kill", loseCheckpoint);
    expect([shelf.log.endOffset, shelf.log.isInDoubt]).toEqual([9, true]);
    await shelf.restart("power-cut");
    expect(shelf.log.isInDoubt).toBe(true);
  }));

test("a log that moves in gets nothing from the journal entries of an earlier stay with a later generation", () =>
  withShelf({}, async (shelf) => {
    const { store, log } = shelf;
    const empty = structuredClone(log.save());
    await shelf.fill(run(0, 2));
    await log.truncate(1);
    await shelf.fill(run(1, 4));
    store.delete([log]);
    await store.persist(store.create(log, empty));
    await shelf.restart("power-cut");
    expect([shelf.log.endOffset, shelf.log.hasLostRecords]).toEqual([0, false]);
  }));

test("removing files gently holds up no sync, however many disks do it", () =>
  withShelf({ tuning: { ownSyncBytes: 1 } }, async (shelf) => {
    const { housekeeper, storage } = shelf.store;
    const { disk } = storage.host;
    const remove = disk.remove.bind(disk);
    let removedCount = 0;
    disk.remove = async (path, pace) => {
      if (pace !== "gently") return remove(path);
      await shelf.sleep(5000);
      removedCount++;
    };
    const removals = [1, 2, 3].map((name) => housekeeper.remove(`${PATH}/${name}.deleted`, "gently"));
    await shelf.fill(run(0, 1));
    expect(removedCount).toBe(0);
    await Promise.all(removals);
    expect(removedCount).toBe(3);
  }));
