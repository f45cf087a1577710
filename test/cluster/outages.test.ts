import { describe, expect, test } from "vitest";
import { Errors } from "../../src/protocol/errors.ts";
import { AlterPartitionReassignments } from "../../src/protocol/messages/alter-partition-reassignments.ts";
import { Fetch } from "../../src/protocol/messages/fetch.ts";
import { FindCoordinator } from "../../src/protocol/messages/find-coordinator.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { alterTopic } from "../simulation/workload/requests.ts";
import { Producer } from "../transactions/producer.ts";
import { inCluster, type SimulatedRig } from "./simulated-rig.ts";

const IN_RACKS = (nodeId: number) => ({
  "broker.rack": `rack-${nodeId}`,
  "replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector",
});

async function coordinatorOf(rig: SimulatedRig, askedId: number) {
  const { nodeId } = await rig.at(askedId).call(FindCoordinator, 3, { key: "key", keyType: 1 });
  await rig.settle();
  return nodeId;
}

test("while the store is away, the leader serves the consumers of every rack", () =>
  inCluster(IN_RACKS, 3, async (rig) => {
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    rig.world.etcd.goOut();
    await rig.settle();
    expect(await rig.fetch(3, "t", 0, { rackId: "rack-3" })).toMatchObject({ error: Errors.NOT_LEADER_OR_FOLLOWER });
    expect(await rig.fetch(1, "t", 0, { rackId: "rack-3" })).toMatchObject({ preferredReadReplica: -1, values: ["a"] });
  }));

test("a leader that is alone in sync stops without its lease, as an eligible replica replaces it", () =>
  inCluster({ "replica.lag.time.max.ms": 2000 }, 3, async (rig) => {
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    rig.cut(1, rig.machine(2), rig.machine(3));
    await rig.write(1, "t", ["lost"], { acks: 1 });
    await rig.settle();
    expect(await rig.isrOf("t", 1)).toEqual([1]);
    rig.cut(1, rig.world.etcd);
    await rig.settle();
    expect(await rig.isrOf("t", 2)).toEqual([2, 3]);
    expect(await rig.produce(1, "t", ["b"], { acks: 1 })).toMatchObject({ error: Errors.NOT_LEADER_OR_FOLLOWER });
  }));

test("a leader that has lost only the store stops as soon as its followers turn to another", () =>
  inCluster({}, 3, async (rig) => {
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    rig.cut(1, rig.world.etcd);
    while ((await rig.stateOf("t", 2)).leaderId === 1) await rig.settle(50);
    await rig.settle(1000);
    expect(await rig.produce(1, "t", ["b"], { acks: 1 })).toMatchObject({ error: Errors.NOT_LEADER_OR_FOLLOWER });
  }));

test("a coordinator that may have been replaced gives no answer that ends a producer", () =>
  inCluster({}, 3, async (rig) => {
    const first = await coordinatorOf(rig, 1);
    const producer = await Producer.start(rig.at(first), "key", 2);
    producer.producerId++;
    expect(await producer.end(true)).toBe(Errors.INVALID_PRODUCER_ID_MAPPING);
    rig.cut(first, rig.world.etcd, ...[1, 2, 3].filter((id) => id !== first).map((id) => rig.machine(id)));
    expect(await producer.end(true)).toBe(Errors.NOT_COORDINATOR);
  }));

test("a topic that was made while too few brokers were up to commit outlives the one that was", () =>
  inCluster({}, 3, async (rig) => {
    for (const nodeId of [2, 3]) await rig.kill(nodeId);
    await rig.createTopic("t");
    await rig.kill(1);
    for (const nodeId of [2, 3]) await rig.start(nodeId);
    await rig.settle();
    expect(await rig.isrOf("t", 2)).toEqual([2, 3]);
  }));

test("an isolated broker leaves itself out of its metadata, but not one that has only lost the store", () =>
  inCluster({}, 3, async (rig) => {
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    const shownBy = async (nodeId: number) =>
      (await rig.at(nodeId).call(Metadata, 12, { topics: [] })).brokers.map((broker) => broker.nodeId);
    const comeBack = rig.world.etcd.goOut();
    await rig.settle();
    expect([await shownBy(1), await shownBy(2)]).toEqual([
      [1, 2, 3],
      [1, 2, 3],
    ]);
    comeBack();
    await rig.settle();
    rig.cut(1, rig.world.etcd);
    await rig.settle();
    expect(await shownBy(1)).toEqual([2, 3]);
    expect(await rig.stateOf("t", 1)).toMatchObject({ error: Errors.LEADER_NOT_AVAILABLE, leaderId: -1 });
  }));

test("after a power cut on all brokers, the first to return leads", () =>
  inCluster({}, 3, async (rig) => {
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    for (const nodeId of [1, 2, 3]) rig.machine(nodeId).crash("power-cut");
    await rig.settle();
    await rig.start(3);
    expect(await rig.stateOf("t", 3)).toMatchObject({ leaderId: 3 });
    await alterTopic(rig.at(3), "t", { "min.insync.replicas": 1 });
    await rig.settle();
    expect(await rig.fetch(3, "t")).toMatchObject({ values: ["a"] });
  }));

test("a broker that starts as an outage of the store ends fences none that only lost its lease", () =>
  inCluster({}, 3, async (rig) => {
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    const { network, etcd } = rig.world;
    const routes = [1, 2].map((nodeId) => network.route(rig.machine(nodeId).address, etcd.address));
    for (const route of routes) route.cuts++;
    await rig.kill(3);
    const starting = rig.start(3);
    await rig.settle(500);
    for (const route of routes) route.cuts--;
    await starting;
    await rig.settle();
    expect(await rig.stateOf("t", 1)).toMatchObject({ leaderId: 1, leaderEpoch: 0 });
  }));

test.each([
  [{}, Errors.NONE],
  [{ "transaction.state.log.min.isr": 2 }, Errors.COORDINATOR_NOT_AVAILABLE],
])("with one of two brokers down and %o, a transactional producer gets error %i", (config, error) =>
  inCluster(config, 2, async (rig) => {
    const nodeId = await coordinatorOf(rig, 1);
    await rig.kill(3 - nodeId);
    expect(await new Producer(rig.at(nodeId), "key", 2).init()).toBe(error);
  }),
);

describe("a batch cannot overtake a first one that was told to retry", () => {
  const errorAt = async (rig: SimulatedRig, baseSequence: number) =>
    (await rig.produce(1, "t", [`${baseSequence}`], { producerId: 7, producerEpoch: 0, baseSequence })).error;

  test("by a leader that had not heard of the topic", () =>
    inCluster({}, 2, async (rig) => {
      expect(await errorAt(rig, 0)).toBe(Errors.UNKNOWN_TOPIC_OR_PARTITION);
      await rig.createTopic("t", [1, 2]);
      expect(await errorAt(rig, 1)).toBe(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER);
      expect([await errorAt(rig, 0), await errorAt(rig, 1)]).toEqual([0, 0]);
      expect(await rig.fetch(1, "t")).toMatchObject({ values: ["0", "1"] });
    }));

  test("unless that was long ago", () =>
    inCluster({}, 1, async (rig) => {
      await errorAt(rig, 0);
      await rig.createTopic("t", [1]);
      await rig.settle(60_000);
      expect(await errorAt(rig, 1)).toBe(0);
    }));

  test("for want of its transaction's coordinator", () =>
    inCluster({}, 3, async (rig) => {
      const coordinatorId = await coordinatorOf(rig, 1);
      const leaderId = (coordinatorId % 3) + 1;
      await rig.createTopic("t", [leaderId]);
      await rig.settle();
      const producer = await Producer.start(rig.at(coordinatorId), "key", 1);
      expect(await producer.add(["t", 0])).toBe(0);
      producer.client = rig.at(leaderId);
      const send = (baseSequence: number) => producer.produce("a", [["t", 0]], { baseSequence });
      rig.machine(coordinatorId).crash("kill");
      expect(await send(0)).toBe(Errors.NOT_ENOUGH_REPLICAS);
      await rig.settle();
      expect([await send(5), await send(0)]).toEqual([Errors.OUT_OF_ORDER_SEQUENCE_NUMBER, 0]);
    }));
});

test("a reassignment that ends with a new leader is logged", () =>
  inCluster({}, 2, async (rig) => {
    await rig.createTopic("t", [1]);
    const topics = [{ name: "t", partitions: [{ partitionIndex: 0, replicas: [2] }] }];
    await rig.at(1).call(AlterPartitionReassignments, 0, { topics, timeoutMs: 10_000 });
    await rig.settle();
    expect(rig.logged(1)).toContain(
      "Broker 2 caught up, and joined the in-sync replicas of t-0. " +
        "Partitions: 1 given a new leader (t-0); 1 no longer being reassigned (t-0).",
    );
  }));

test("only another broker's latest start takes a consumer's fetch session", () =>
  inCluster({ "max.incremental.fetch.session.cache.slots": 1 }, 2, async (rig) => {
    const topicId = await rig.createTopic("t", [1]);
    const getsSession = async (replicaId: number, replicaEpoch: number) => {
      const topics = [{ topicId, partitions: [{ partition: 0, fetchOffset: 0, partitionMaxBytes: 1 }] }];
      const body = { maxWaitMs: 0, minBytes: 0, isolationLevel: 0, sessionEpoch: 0, topics };
      return (await rig.at(1).call(Fetch, 17, { ...body, replicaState: { replicaId, replicaEpoch } })).sessionId > 0;
    };
    expect(await getsSession(-1, -1)).toBe(true);
    expect([await getsSession(7, 2), await getsSession(1, 1), await getsSession(2, 99)]).toEqual([false, false, false]);
    expect(await getsSession(2, 2)).toBe(true);
  }));

test("a follower that names a partition again, and has not moved on, is told its high watermark again", () =>
  inCluster({}, 2, async (rig) => {
    const topicId = await rig.createTopic("t", [1, 2]);
    await rig.settle();
    const { brokers, topicsById } = rig.services(1).metadata.image;
    const currentLeaderEpoch = topicsById.get(topicId)!.partitions[0]!.leaderEpoch;
    const named = [
      { topicId, partitions: [{ partition: 0, fetchOffset: 0, partitionMaxBytes: 1, currentLeaderEpoch }] },
    ];
    const replicaState = { replicaId: 2, replicaEpoch: brokers.get(2)!.epoch };
    const body = { maxWaitMs: 0, minBytes: 0, isolationLevel: 0, replicaState };
    const { sessionId } = await rig.at(1).call(Fetch, 17, { ...body, sessionEpoch: 0, topics: named });
    const next = async (sessionEpoch: number, topics: typeof named) =>
      (await rig.at(1).call(Fetch, 17, { ...body, sessionId, sessionEpoch, topics })).responses;
    expect(await next(1, [])).toEqual([]);
    expect(await next(2, named)).toMatchObject([{ partitions: [{ error: 0, highWatermark: 0 }] }]);
  }));
