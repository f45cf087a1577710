import { expect, test } from "vitest";
import { KIB } from "../../../src/base/bytes.ts";
import type { ClusterMetadata } from "../../../src/metadata/cluster-metadata.ts";
import { ProducerIds } from "../../../src/metadata/producer-ids.ts";
import type { MetadataRecord } from "../../../src/metadata/records.ts";
import { clusterOf, commit, creation, newTopic } from "../fixtures.ts";
import { COPY, say, story, wordsIn } from "./rig.ts";

const ALONE = { config: {} };
const store = (metadata: ClusterMetadata, records: MetadataRecord[]) => metadata.change(() => ({ records, result: 0 }));

test.each([
  ["is empty", () => []],
  ["has gone backwards", <T>(backup: T) => backup],
])("brokers stop, and do not start, if the store %s", (problem, contents) =>
  story(async (rig) => {
    const { metadata, machine } = await rig.start();
    const backup = await rig.backUp();
    await metadata.change(say("lost"));
    await rig.revertTo(contents(backup));
    const message = new RegExp(`${problem}.*tailrace cluster restore`);
    expect((await metadata.failure).message).toMatch(message);
    await expect(rig.start(machine)).rejects.toThrow(message);
    expect(await rig.backUp()).toEqual(contents(backup));
  })(),
);

test.each([1, 2, 30])("a store that has run on from a backup for %i changes is another history", (count) =>
  story(async (rig) => {
    const { metadata, machine, stop } = await rig.start();
    const backup = await rig.backUp();
    await metadata.change(say("w0", 100 * KIB));
    await stop();
    await rig.revertTo(backup);
    const blank = await rig.start();
    for (let i = 0; i < count; i++) await blank.metadata.change(say(`w${i}`, 100 * KIB));
    await expect(rig.start(machine)).rejects.toThrow(/another history/);
    await machine.boot().disk.remove(COPY);
    expect(wordsIn((await rig.start(machine)).metadata)).toHaveLength(count);
  })(),
);

test(
  "a broker joins no other cluster, and does not run alone once it is in one",
  story(async (rig) => {
    const [member, loner] = [await rig.start(), await rig.start(undefined, ALONE)];
    await loner.metadata.change(say("alone"));
    await expect(rig.start(loner.machine)).rejects.toThrow(/holds cluster .* belongs to cluster/);
    expect(wordsIn((await rig.start(loner.machine, ALONE)).metadata)).toEqual(["alone"]);
    await expect(rig.start(member.machine, ALONE)).rejects.toThrow(/belongs to a cluster; set etcd.endpoints/);
  }),
);

test(
  "keys that are deleted by hand are reported",
  story(async (rig) => {
    await rig.start();
    await rig.revertTo((await rig.backUp()).filter(({ key }) => !key.includes("/blobs/")));
    await expect(rig.start()).rejects.toThrow(/some of its keys are gone/);
  }),
);

test("a lone broker grows into a cluster, whichever step a power cut falls on", async () => {
  let cuts = 0;
  for (let step = 1; step <= 40; step++) {
    await story(async (rig) => {
      const { metadata, machine, home } = await rig.start(undefined, ALONE);
      await store(metadata, [{ type: "cluster", clusterId: home.identity.clusterId }]);
      await metadata.change(say("alone", 300 * KIB));
      const growing = rig.start(machine);
      let steps = 0;
      machine.drive.onStep = rig.onCall = () => ++steps === step && machine.crash("power-cut");
      if ((await Promise.race([growing, machine.crashed])) === undefined) cuts++;
      machine.drive.onStep = rig.onCall = () => {};
      await (await rig.start(machine)).metadata.change(say("together"));
      const second = await rig.start();
      expect(wordsIn(second.metadata)).toEqual(["alone", "together"]);
      expect(second.home.identity.clusterId).toBe(home.identity.clusterId);
    }, step)();
  }
  expect(cuts).toBeGreaterThan(12);
  expect(cuts).toBeLessThan(40);
});

test(
  "a broker that ran alone after it had half grown does not lose those changes",
  story(async (rig) => {
    const { metadata, machine } = await rig.start(undefined, ALONE);
    await metadata.change(say("first"));
    const loneLog = Buffer.from(machine.drive.files.read(COPY));
    await (await rig.start(machine)).stop();
    machine.drive.files.put(COPY, loneLog);
    await (await rig.start(machine, ALONE)).metadata.change(say("second"));
    await expect(rig.start(machine)).rejects.toThrow(/before this broker last ran alone/);
  }),
);

test(
  "a restore from a stale copy rewinds no epoch or producer id, and the newer copy must be dealt with",
  story(async (rig) => {
    const [stale, newest] = [await rig.start(), await rig.start()];
    const { clusterId } = stale.metadata.image;
    const model = clusterOf(1);
    commit(model, creation(newTopic("t", 3)));
    await store(stale.metadata, [...model.snapshot(), { type: "cluster", clusterId }]);
    await stale.stop();
    const { id: topicId, partitions } = model.topicsByName.get("t")!;
    const state = { ...partitions[0]!, leaderEpoch: 5000, partitionEpoch: 9000 };
    await store(newest.metadata, [
      { type: "partitions", topicId, runs: [{ first: 0, count: 3, state }] },
      { type: "broker-epochs", lastBrokerEpoch: 700 },
      { type: "producer-ids", nextProducerId: 50_000_000 },
    ]);
    await newest.metadata.change(say("newest"));
    await newest.stop();
    await rig.revertTo([]);

    await rig.restore([stale.machine]);
    const { metadata, stop } = await rig.start(stale.machine);
    const restored = metadata.image.topicsById.get(topicId)!.partitions[2]!;
    expect(restored.leaderEpoch).toBeGreaterThan(5000);
    expect(restored.partitionEpoch).toBeGreaterThan(9000);
    expect(metadata.image.lastBrokerEpoch).toBeGreaterThan(700);
    const producerId = await new ProducerIds(metadata).next();
    expect(producerId).toBeGreaterThan(50_000_000);
    await stop();

    await expect(rig.start(newest.machine)).rejects.toThrow(/restored from an older copy.*--force/);
    await rig.restore([newest.machine], { force: true });
    for (const { machine } of [stale, newest]) {
      const { image } = (await rig.start(machine)).metadata;
      expect(wordsIn({ image })).toEqual(["newest"]);
      expect(image.topicsById.get(topicId)!.partitions[2]!.leaderEpoch).toBeGreaterThan(restored.leaderEpoch);
      expect(image.nextProducerId).toBeGreaterThan(producerId + 1000);
    }
  }),
);

test(
  "a restore takes the store's state if that is the newest, and spares running brokers and other clusters",
  story(async (rig) => {
    const [a, b] = [await rig.start(), await rig.start()];
    await a.stop();
    await b.metadata.change(say("only in the store"));
    await b.metadata.leases.hold(2, 1);
    await expect(rig.restore([a.machine])).rejects.toThrow(/leases for node.id 2/);
    await b.metadata.leases.release();
    await rig.restore([a.machine], { isComplete: true });
    expect((await b.metadata.failure).message).toMatch(/restored while this broker ran/);
    const again = await rig.start(a.machine);
    expect([wordsIn(again.metadata), again.metadata.image.nextProducerId]).toEqual([["only in the store"], 0]);

    await again.stop();
    await rig.revertTo([]);
    const stranger = await rig.start();
    await expect(rig.restore([a.machine, stranger.machine])).rejects.toThrow(/different clusters/);
    await expect(rig.restore([a.machine])).rejects.toThrow(/another cluster/);
    await rig.restore([a.machine], { force: true });
    expect(wordsIn((await rig.start(b.machine)).metadata)).toEqual(["only in the store"]);
  }),
);
