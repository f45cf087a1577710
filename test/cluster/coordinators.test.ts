import { expect, test } from "vitest";
import { Errors } from "../../src/protocol/errors.ts";
import { DescribeProducers } from "../../src/protocol/messages/describe-producers.ts";
import { FindCoordinator } from "../../src/protocol/messages/find-coordinator.ts";
import { OffsetCommit } from "../../src/protocol/messages/offset-commit.ts";
import { OffsetFetch } from "../../src/protocol/messages/offset-fetch.ts";
import { Producer, readCommitted } from "../transactions/producer.ts";
import { eventually, Rig } from "./rig.ts";

const [GROUP, TRANSACTION] = [0, 1];
const othersThan = (nodeId: number) => [1, 2, 3].filter((id) => id !== nodeId);

function coordinatorOf(rig: Rig, keyType: number, among = [1, 2, 3]) {
  return eventually(async () => {
    const { nodeId } = await rig.at(among[0]!).call(FindCoordinator, 3, { key: "key", keyType });
    expect(among).toContain(nodeId);
    expect(await rig.at(nodeId).call(FindCoordinator, 3, { key: "key", keyType })).toMatchObject({ nodeId });
    return nodeId;
  });
}

test("committed offsets fail over, and a coordinator that loses the lead says so", async () => {
  const rig = await Rig.start();
  await rig.createTopic("t");
  const first = await coordinatorOf(rig, GROUP);
  const commit = async (committedOffset: number) => {
    const topics = [{ name: "t", partitions: [{ partitionIndex: 0, committedOffset, committedMetadata: "" }] }];
    return (await rig.at(first).call(OffsetCommit, 8, { groupId: "key", topics })).topics[0]!.partitions[0]!.error;
  };
  await eventually(async () => expect(await commit(5)).toBe(0));
  await rig.cluster.isolate(first);
  expect(await commit(6)).toBe(Errors.NOT_COORDINATOR);
  const second = await coordinatorOf(rig, GROUP, othersThan(first));
  const { topics } = await rig.at(second).call(OffsetFetch, 7, { groupId: "key", topics: null });
  expect(topics[0]!.partitions[0]).toMatchObject({ committedOffset: 5 });
});

test.each([1, 2] as const)("a version %i transaction ends under another coordinator", async (version) => {
  const rig = await Rig.start();
  const first = await coordinatorOf(rig, TRANSACTION);
  const others = othersThan(first);
  for (const nodeId of others) await rig.createTopic(`t${nodeId}`, [nodeId, ...othersThan(nodeId)]);
  const producer = await eventually(() => Producer.start(rig.at(first), "key", version));
  for (const nodeId of others) {
    producer.client = rig.at(first);
    if (version === 1) await eventually(async () => expect(await producer.add([`t${nodeId}`, 0])).toBe(0));
    producer.client = rig.at(nodeId);
    expect(await producer.produce("a", [[`t${nodeId}`, 0]])).toBe(0);
    expect(await readCommitted(rig.at(nodeId), [`t${nodeId}`, 0])).toEqual([]);
  }
  await rig.cluster.kill(first);
  producer.client = rig.at(await coordinatorOf(rig, TRANSACTION, others));
  expect(await producer.end(true)).toBe(0);
  for (const nodeId of others) {
    await eventually(async () => {
      expect(await readCommitted(rig.at(nodeId), [`t${nodeId}`, 0])).toEqual(["a"]);
    });
  }
});

test("a follower describes its replica's open transactions, and a broker with no replica refuses", async () => {
  const rig = await Rig.start();
  const leader = await coordinatorOf(rig, TRANSACTION);
  const [follower, stranger] = othersThan(leader) as [number, number];
  await rig.createTopic("t", [leader, follower]);
  const producer = await eventually(() => Producer.start(rig.at(leader), "key", 2));
  expect(await producer.produce("a", [["t", 0]])).toBe(0);
  const describedBy = async (nodeId: number) => {
    const topics = [{ name: "t", partitionIndexes: [0] }];
    return (await rig.at(nodeId).call(DescribeProducers, 0, { topics })).topics[0]!.partitions[0]!;
  };
  expect(await describedBy(follower)).toMatchObject({ error: 0, activeProducers: [{ currentTxnStartOffset: 0 }] });
  expect(await describedBy(follower)).toEqual(await describedBy(leader));
  await eventually(async () => expect((await describedBy(stranger)).error).toBe(Errors.NOT_LEADER_OR_FOLLOWER));
});
