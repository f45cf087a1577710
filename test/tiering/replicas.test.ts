import { expect, test } from "vitest";
import { Errors } from "../../src/protocol/errors.ts";
import { AlterPartitionReassignments } from "../../src/protocol/messages/alter-partition-reassignments.ts";
import { OffsetForLeaderEpoch } from "../../src/protocol/messages/offset-for-leader-epoch.ts";
import { Producer, readCommitted } from "../transactions/producer.ts";
import { inTiers, SWEEP_MS, TIERED, type TieredRig, TOPIC, valueAt, valuesBetween } from "./rig.ts";

const TWO = { ...TIERED, "min.insync.replicas": 1 };

async function moveTo(rig: TieredRig, replicas: number[]) {
  const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, replicas }] }];
  await rig.at(1).call(AlterPartitionReassignments, 0, { timeoutMs: 10_000, topics });
  await rig.settle();
  expect(await rig.isrOf(TOPIC, replicas[0]!)).toEqual(replicas);
}

test("a new replica copies only the local tail, with the store away, and knows the producers and epochs before it", () =>
  inTiers(2, async (rig) => {
    await rig.createTopic(TOPIC, [1], TWO);
    const first = { producerId: 7, producerEpoch: 3, baseSequence: 0 };
    expect(await rig.write(1, TOPIC, ["first"], first)).toBe(0);
    await moveTo(rig, [2]);
    await moveTo(rig, [1]);
    await rig.stop(2);
    const place = [TOPIC, 0] as const;
    const aborter = await Producer.start(rig.at(1), "aborter", 2);
    for (let i = 0; i < 22; i++) expect(await aborter.send(valueAt(i), place)).toBe(0);
    expect(await aborter.end(false)).toBe(0);
    await aborter.transact("last", true, place);
    await rig.settle();
    const { local } = await rig.offsets();
    expect(local).toBeGreaterThan(15);

    const heal = rig.interfere(() => ({ fail: "before" }));
    await rig.start(2);
    await moveTo(rig, [2]);
    expect(rig.partition(2).log.segments[0]!.baseOffset).toBe(local);
    expect(await rig.write(2, TOPIC, ["first"], first)).toBe(0);
    const fenced = await rig.produce(2, TOPIC, ["zombie"], { ...first, producerEpoch: 2 });
    expect(fenced.error).toBe(Errors.INVALID_PRODUCER_EPOCH);
    const topics = [{ topic: TOPIC, partitions: [{ partition: 0, leaderEpoch: 0 }] }];
    const ends = await rig.at(2).call(OffsetForLeaderEpoch, 4, { replicaId: -1, topics });
    expect(ends.topics[0]!.partitions[0]).toMatchObject({ leaderEpoch: 0, endOffset: 1 });
    expect(await rig.offset(2, TOPIC, -2)).toMatchObject({ offset: 0, leaderEpoch: 0 });
    heal();
    await rig.settle();
    for (const maxBytes of [1, 10_000])
      expect(await readCommitted(rig.at(2), place, maxBytes)).toEqual(["first", "last"]);
  }));

test("a leader goes on in the middle of a segment that the last one closed early", () =>
  inTiers(2, async (rig) => {
    const heal = rig.interfere(() => ({ fail: "before" }));
    await rig.createTopic(TOPIC, [1, 2], { ...TWO, "local.retention.ms": 5000 });
    await rig.fill(3);
    await rig.alter({ "local.retention.ms": -2, "local.retention.bytes": -2 });
    await rig.fill(3);
    heal();
    await rig.settle();
    await moveTo(rig, [2]);
    await rig.alter(TIERED);
    await rig.fill(6, 2);
    const { remote } = rig.partition(2);
    const sizes = Array.from({ length: remote!.count }, (_, i) => remote!.segment(i).sizeBytes / 170);
    expect(sizes).toEqual([3, 2, 5]);
    expect(await rig.readAll(2)).toEqual(valuesBetween(0, 12));
  }));

test("an unclean election loses nothing that was uploaded", () =>
  inTiers(2, async (rig) => {
    await rig.createTopic(TOPIC, [1, 2], { ...TWO, "unclean.leader.election.enable": "true" });
    await rig.fill(2);
    await rig.kill(2);
    await rig.fill(20);
    await rig.kill(1);
    await rig.start(2);
    await rig.settle();
    expect(await rig.write(2, TOPIC, ["after"])).toBe(20);
    await rig.start(1);
    await rig.settle();
    await moveTo(rig, [1]);
    expect(await rig.readAll(1)).toEqual([...valuesBetween(0, 20), "after"]);
    expect(rig.logged(2).join("\n")).toContain("t-0 lacks records that were uploaded");
  }));

test("a deposed leader's late upload is not recorded, and its sweeps delete nothing of its successor's", () =>
  inTiers(3, async (rig) => {
    await rig.createTopic(TOPIC, [1, 2, 3], TIERED);
    const { address } = rig.machine(1);
    const heal = rig.interfere((call, _key, from) =>
      from === address && call !== "get" && isSlow ? { delayMs: 4000 } : undefined,
    );
    let isSlow = false;
    await rig.fill(6);
    isSlow = true;
    await rig.fill(5);
    rig.cut(1, rig.machine(2), rig.machine(3), rig.world.etcd);
    await rig.settle(20_000);
    const { leaderId } = await rig.stateOf(TOPIC, 2);
    await rig.fill(10, leaderId);
    heal();
    await rig.settle(3 * SWEEP_MS);
    const { remote } = rig.partition(leaderId);
    expect(Array.from({ length: remote!.count }, (_, i) => remote!.segment(i).leaderEpoch > 0)).toEqual([
      false,
      true,
      true,
      true,
    ]);
    expect([rig.keys().length, rig.keys(".index").length]).toEqual([4, 4]);
    expect(await rig.readAll(leaderId)).toEqual(valuesBetween(0, 21));
  }));
