import { expect, test } from "vitest";
import { KIB, MIB } from "../../../src/base/bytes.ts";
import type { MetadataDelta, MetadataImage } from "../../../src/metadata/image.ts";
import { ProducerIds } from "../../../src/metadata/producer-ids.ts";
import { dryRun } from "../../../src/metadata/records.ts";
import { StoreError } from "../../../src/metadata/store.ts";
import { Errors } from "../../../src/protocol/errors.ts";
import { idOf, topicNames } from "../fixtures.ts";
import { COPY, say, story, wordsIn } from "./rig.ts";

const numbered = (stem: string, count: number) => Array.from({ length: count }, (_, index) => `${stem}${index}`);

test("blank brokers form one cluster, in which each change counts once, whatever is lost or repeated", async () => {
  for (let seed = 0; seed < 12; seed++) {
    await story(async (rig) => {
      rig.faultRate = 0.15;
      const brokers = await Promise.all([rig.start(), rig.start(), rig.start()]);
      expect(
        new Set(brokers.flatMap(({ home, metadata }) => [home.identity.clusterId, metadata.image.clusterId])).size,
      ).toBe(1);
      const said = await Promise.all(
        brokers.flatMap(({ metadata, nodeId }) =>
          numbered(`${nodeId}-`, 12).map((word) =>
            metadata.change(say(word, rig.world.random.pick([0, 0, 100 * KIB]))),
          ),
        ),
      );
      await rig.sleep(10_000);
      for (const { metadata } of brokers) expect(wordsIn(metadata)).toEqual(wordsIn(brokers[0].metadata));
      expect(wordsIn(brokers[0].metadata).toSorted()).toEqual(said.toSorted());
    }, seed)();
  }
});

test(
  "an append whose reply was lost is known to have landed, even once its entry has been deleted",
  story(async (rig) => {
    const [a, b] = [await rig.start(), await rig.start()];
    await rig.sleep(100);
    rig.onCall = () => {
      rig.cutOff.add(a.machine);
      rig.onCall = () => {};
    };
    const inDoubt = a.metadata.change(say("once"));
    await rig.sleep(1000);
    expect(wordsIn(b.metadata)).toEqual(["once"]);
    for (const word of numbered("b", 20)) await b.metadata.change(say(word, 100 * KIB));
    rig.cutOff.clear();
    await inDoubt;
    expect(wordsIn(a.metadata)).toEqual(["once", ...numbered("b", 20)]);
  }),
);

test(
  "no value outgrows a request, and neither the store nor a copy grows with the number of changes",
  story(async (rig) => {
    const [a, b] = [await rig.start(), await rig.start()];
    for (const word of numbered("w", 12)) await a.metadata.change(say(word, 2 * MIB));
    await rig.sleep(1000);
    const sizes = (await rig.backUp()).map(({ value }) => value.length);
    expect(Math.max(...sizes)).toBeLessThanOrEqual(256 * KIB);
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(11 * MIB);
    expect(b.machine.drive.files.read(COPY).length).toBeLessThan(7 * MIB);
    expect(wordsIn((await rig.start()).metadata)).toEqual(numbered("w", 12));
    expect(wordsIn((await rig.start(b.machine)).metadata)).toEqual(numbered("w", 12));
  }),
);

test(
  "a broker that fell far behind gets a snapshot, with a delta that names old and new topics",
  story(async (rig) => {
    const [a, b] = [await rig.start(), await rig.start()];
    const topic = (name: string) => ({ type: "topic", id: idOf(name), name, runs: [] }) as const;
    await b.metadata.change(() => ({ records: [topic("old")], result: 0 }));
    rig.cutOff.add(b.machine);
    await a.metadata.change(() => ({ records: [topic("new"), { type: "topic-deleted", id: idOf("old") }], result: 0 }));
    for (const word of numbered("w", 20)) await a.metadata.change(say(word, 100 * KIB));
    const { image } = b.metadata;
    const deltas: MetadataDelta[] = [];
    b.metadata.subscribe((delta) => deltas.push(delta));
    rig.cutOff.clear();
    await rig.sleep(1000);
    expect(deltas[0]).toEqual({ topicIds: new Set([idOf("old"), idOf("new")]), brokers: true, brokerConfigs: true });
    expect(topicNames({ image })).toEqual(["new"]);
    expect(wordsIn({ image })).toHaveLength(20);
  }),
);

test(
  "a request's change times out, and never happens if it had not begun",
  story(async (rig) => {
    const { metadata, machine } = await rig.start();
    rig.cutOff.add(machine);
    const outcomes = await Promise.all([metadata.tryChange(say("begun")), metadata.tryChange(say("queued"))]);
    expect(outcomes).toMatchObject([{ error: Errors.REQUEST_TIMED_OUT }, { error: Errors.REQUEST_TIMED_OUT }]);
    rig.cutOff.clear();
    await metadata.change(say("later"));
    expect(wordsIn(metadata)).toEqual(["begun", "later"]);
  }),
);

test(
  "a request that stores nothing is decided on the latest image",
  story(async (rig) => {
    const [a, b] = [await rig.start(), await rig.start()];
    rig.cutOff.add(b.machine);
    await a.metadata.change(say("news"));
    rig.cutOff.clear();
    expect(await b.metadata.tryChange((image) => ({ records: [], result: wordsIn({ image }) }))).toEqual(["news"]);
  }),
);

test(
  "a start waits for the store, says so, and can be given up; a stop does not wait for long",
  story(async (rig) => {
    const machine = rig.world.addMachine();
    rig.cutOff.add(machine);
    const giveUp = new AbortController();
    void rig.sleep(15_000).then(() => giveUp.abort());
    await expect(rig.start(machine, { signal: giveUp.signal })).rejects.toMatchObject({ code: "STORE_UNUSABLE" });
    expect(machine.log.filter(({ message }) => message.startsWith("Waiting for"))).toHaveLength(2);
    expect(machine.drive.files.files()).toEqual([]);

    void rig.sleep(15_000).then(() => rig.cutOff.clear());
    const { metadata, stop } = await rig.start(machine);
    rig.cutOff.add(machine);
    const [change] = await Promise.allSettled([metadata.change(say("stuck")), stop()]);
    expect(change).toMatchObject({ reason: expect.any(StoreError) });
    expect(machine.drive.openDescriptors).toBe(0);
  }),
);

test(
  "a broker whose disk is full applies nothing and loses its lease, until there is room",
  story(async (rig) => {
    const [a, b] = [await rig.start(), await rig.start()];
    await b.metadata.leases.hold(b.nodeId, 1);
    b.machine.drive.fault = ({ kind }) => (kind === "write" ? "ENOSPC" : undefined);
    await a.metadata.change(say("news"));
    await rig.sleep(4000);
    expect([wordsIn(b.metadata), b.metadata.leases.isHeld, a.metadata.leases.holders]).toEqual([[], false, []]);
    b.machine.drive.fault = () => undefined;
    await rig.sleep(2000);
    expect([wordsIn(b.metadata), b.metadata.leases.isHeld]).toEqual([["news"], true]);
  }),
);

test(
  "a broker whose copy cannot be synced fails",
  story(async (rig) => {
    const { metadata, machine } = await rig.start();
    machine.drive.fault = ({ kind }) => (kind === "sync" ? "EIO" : undefined);
    await expect(metadata.change(say("word"))).rejects.toThrow(StoreError);
    expect((await metadata.failure).message).toContain(COPY);
    expect(wordsIn(metadata)).toEqual([]);
  }),
);

test(
  "a block of producer ids is at hand when the store goes away, and after it a request fails in time",
  story(async (rig) => {
    const [a, b] = [await rig.start(), await rig.start()];
    const [ours, theirs] = [new ProducerIds(a.metadata), new ProducerIds(b.metadata)];
    await rig.sleep(1000);
    rig.cutOff.add(a.machine);
    const ids = Array.from({ length: 1000 }, () => ours.next());
    await expect(ours.next()).rejects.toThrow(StoreError);
    rig.cutOff.clear();
    for (let i = 0; i < 1500; i++) ids.push(await ours.next(), await theirs.next());
    expect(new Set(ids.map(Number)).size).toBe(4000);
  }),
);

/** As `say`, in many steps. It throws if the image moves under it. */
function sayAtLength(word: string, stepCount: number, onStart = () => {}) {
  return function* (image: MetadataImage) {
    onStart();
    const words = wordsIn({ image }).join();
    for (let step = 0; step < stepCount; step++) {
      if (wordsIn({ image }).join() !== words) throw new Error("The image has moved.");
      yield;
    }
    return say(word)(image);
  };
}

test(
  "a long decision begins again when another broker's change comes in a pause, and in the end does not pause",
  story(async (rig) => {
    const [a, b] = [await rig.start(), await rig.start()];
    rig.slow.add(a.machine);
    const others: Promise<string>[] = [];
    const interfere = () => {
      if (others.length < 3) others.push(b.metadata.change(say(`b${others.length}`)));
    };
    const pausedInFinished: boolean[] = [];
    await a.metadata.change(function* (image) {
      let hasPaused = false;
      a.host.clock.defer(() => (hasPaused = true));
      const decision = yield* sayAtLength("long", 100_000, interfere)(image);
      pausedInFinished.push(hasPaused);
      return decision;
    });
    expect(pausedInFinished).toEqual([false]);
    expect(wordsIn(a.metadata)).toEqual([...numbered("b", 3), "long"]);
  }),
);

/** Has the broker make a small change every 50 ms. The function that it returns stops it, and gives the longest wait. */
function chatter(rig: Rig, { metadata, host }: Awaited<ReturnType<Rig["start"]>>): () => Promise<number> {
  const state = { goesOn: true, longestMs: 0 };
  const chatting = (async () => {
    while (state.goesOn) {
      const startMs = host.clock.elapsedMs();
      await metadata.change(({ nextProducerId }) => ({
        records: [{ type: "producer-ids", nextProducerId: nextProducerId + 1 }],
        result: 0,
      }));
      state.longestMs = Math.max(state.longestMs, host.clock.elapsedMs() - startMs);
      await rig.sleep(50);
    }
  })();
  return async () => {
    state.goesOn = false;
    await chatting;
    return state.longestMs;
  };
}

test(
  "a long change lands while another broker keeps making small ones",
  story(async (rig) => {
    const [a, b] = [await rig.start(), await rig.start()];
    rig.slow.add(a.machine);
    const stop = chatter(rig, b);
    // To store its parts takes longer than the other broker rests, so it would lose even without pauses.
    const long = function* (image: MetadataImage) {
      yield* sayAtLength("", 3000)(image);
      return say("long", 12 * MIB)(image);
    };
    expect(await a.metadata.tryChange(long)).toBe("long");
    expect(await stop()).toBeLessThan(1000);
    await b.metadata.catchUp();
    expect(wordsIn(b.metadata)).toEqual(["long"]);
  }),
);

test(
  "a broker gives up a claim that it has no use for, and one that dies holds up the others only for a while",
  story(async (rig) => {
    const [a, b] = [await rig.start(), await rig.start()];
    rig.slow.add(a.machine);
    let stop = chatter(rig, b);
    const idle = function* (image: MetadataImage) {
      return dryRun(yield* sayAtLength("dry", 3000)(image));
    };
    expect(await a.metadata.tryChange(idle)).toBe("dry");
    await rig.sleep(100);
    expect(await stop()).toSatisfy((waitMs: number) => waitMs > 100 && waitMs < 1000);

    stop = chatter(rig, b);
    let tries = 0;
    const cutOffOnceClaimed = () => {
      if (++tries === 3) rig.cutOff.add(a.machine);
    };
    expect(await a.metadata.tryChange(sayAtLength("lost", 3000, cutOffOnceClaimed))).toMatchObject({
      error: Errors.REQUEST_TIMED_OUT,
    });
    expect(await stop()).toSatisfy((waitMs: number) => waitMs > 1000 && waitMs < 2500);
    expect(wordsIn(b.metadata)).toEqual([]);
  }),
);

test(
  "a request's long decision is dropped at its deadline",
  story(async (rig) => {
    const { metadata, machine } = await rig.start();
    rig.slow.add(machine);
    expect(await metadata.tryChange(sayAtLength("late", 100_000), 10)).toMatchObject({
      error: Errors.REQUEST_TIMED_OUT,
    });
    await metadata.change(say("next"));
    expect(wordsIn(metadata)).toEqual(["next"]);
  }),
);

test(
  "a snapshot that is made in slices has no part of the changes that arrive meanwhile",
  story(async (rig) => {
    const [a, b] = [await rig.start(), await rig.start()];
    const topics = (stem: string, count: number) => () => ({
      records: numbered(stem, count).map((name) => ({ type: "topic", id: idOf(name), name, runs: [] }) as const),
      result: 0,
    });
    await a.metadata.change(topics("t", 5000));
    // A copy's own snapshot holds changes back too, so that one comes first, while the store's is left undone.
    const gone = await rig.start();
    await gone.metadata.change(say("due", 300 * KIB));
    gone.machine.crash("kill");
    await rig.sleep(2000);
    rig.slow.add(a.machine).add(b.machine);
    await a.metadata.change(say("overdue"));
    for (const name of numbered("t", 5000).slice(-5)) {
      await b.metadata.change(() => ({ records: [{ type: "topic-deleted", id: idOf(name) }], result: 0 }));
    }
    await rig.sleep(2000);
    expect(topicNames((await rig.start()).metadata)).toEqual(numbered("t", 4995));
  }),
);
