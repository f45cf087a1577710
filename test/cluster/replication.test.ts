import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Errors } from "../../src/protocol/errors.ts";
import { DeleteRecords } from "../../src/protocol/messages/delete-records.ts";
import { Fetch, INSPECTOR_ID } from "../../src/protocol/messages/fetch.ts";
import { alterTopic, deleteTopic, EARLIEST, LATEST } from "../simulation/workload/requests.ts";
import { eventually, Rig, valuesIn } from "./rig.ts";

describe("followers", () => {
  test("store the leader's bytes as they are", async () => {
    const rig = await Rig.start({ "num.replica.fetchers": 2 });
    await rig.createTopic("t", [1, 2, 3], { "internal.segment.bytes": 4096 });
    for (const compression of ["none", "gzip", "lz4"] as const) {
      for (let i = 0; i < 10; i++) await rig.write(1, "t", [`${i}`.repeat(500), "b"], { compression });
    }
    await rig.cluster.stop();
    expect(valuesIn(rig.stored(1, "t"))).toHaveLength(60);
    expect(rig.stored(2, "t")).toEqual(rig.stored(1, "t"));
    expect(rig.stored(3, "t")).toEqual(rig.stored(1, "t"));
  });

  test("send clients to the leader", async () => {
    const rig = await Rig.start();
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    expect(await rig.produce(2, "t", ["b"])).toMatchObject({
      error: Errors.NOT_LEADER_OR_FOLLOWER,
      currentLeader: { leaderId: 1, leaderEpoch: 0 },
    });
    expect(await rig.fetch(2, "t")).toMatchObject({ error: Errors.NOT_LEADER_OR_FOLLOWER });
  });

  test("take a new partition at once, however long their fetches wait", async () => {
    const rig = await Rig.start({ "replica.fetch.wait.max.ms": 25_000 });
    for (const name of ["first", "second"]) {
      await rig.createTopic(name);
      await rig.write(1, name, ["a"], { timeoutMs: 10_000 });
    }
  });

  test("delete what the leader deletes, before DeleteRecords answers", async () => {
    const rig = await Rig.start();
    await rig.createTopic("t");
    await rig.write(1, "t", ["a", "b", "c"]);
    const topics = [{ name: "t", partitions: [{ partitionIndex: 0, offset: 2 }] }];
    const deleted = await rig.at(1).call(DeleteRecords, 2, { topics, timeoutMs: 10_000 });
    expect(deleted.topics[0]!.partitions[0]).toMatchObject({ error: 0, lowWatermark: 2 });
    await rig.cluster.kill(1);
    expect(await rig.offset(await rig.untilIsr("t", [2, 3]), "t", EARLIEST)).toMatchObject({ offset: 2 });
  });

  test("begin again where the leader's log starts, also inside a batch", async () => {
    const rig = await Rig.start();
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    await rig.cluster.kill(3);
    await rig.untilIsr("t", [1, 2]);
    await rig.write(1, "t", ["b"]);
    await rig.write(1, "t", ["c", "d", "e"]);
    const topics = [{ name: "t", partitions: [{ partitionIndex: 0, offset: 3 }] }];
    await rig.at(1).call(DeleteRecords, 2, { topics, timeoutMs: 10_000 });
    await rig.cluster.restart(3);
    await rig.untilIsr("t", [1, 2, 3]);
    await rig.cluster.stop();
    expect(valuesIn(rig.stored(3, "t"))).toEqual(["c", "d", "e"]);
  });

  test("serve the consumers in their racks", async () => {
    const rig = await Rig.start((nodeId) => ({
      "broker.rack": `rack-${nodeId}`,
      "replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector",
      "replica.fetch.wait.max.ms": 25_000,
    }));
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    expect(await rig.fetch(1, "t", 0, { rackId: "rack-1" })).toMatchObject({ preferredReadReplica: -1, values: ["a"] });
    expect(await rig.fetch(1, "t", 0, { rackId: "nowhere" })).toMatchObject({ values: ["a"] });
    expect(await rig.fetch(1, "t", 0, { rackId: "rack-3" })).toMatchObject({ preferredReadReplica: 3, values: [] });
    await expect
      .poll(() => rig.fetch(3, "t", 0, { rackId: "rack-3" }), { timeout: 10_000 })
      .toMatchObject({ error: 0, values: ["a"] });
    expect(await rig.fetch(3, "t", 9, { rackId: "rack-3" })).toMatchObject({ error: Errors.NOT_LEADER_OR_FOLLOWER });
  });

  test("show what they hold to a tool that inspects replicas, and to nobody else", async () => {
    const rig = await Rig.start();
    await rig.createTopic("t");
    await rig.write(1, "t", ["a", "b"], { timestampMs: Date.now() });
    await eventually(async () =>
      expect(await rig.fetch(3, "t", 0, { replicaId: INSPECTOR_ID })).toMatchObject({ error: 0, values: ["a", "b"] }),
    );
    for (const [query, offset] of [
      [LATEST, 2],
      [EARLIEST, 0],
      [0, 0],
    ] as const) {
      expect(await rig.offset(3, "t", query, 7, INSPECTOR_ID)).toMatchObject({ error: 0, offset });
    }
    expect((await rig.fetch(3, "t")).error).toBe(Errors.NOT_LEADER_OR_FOLLOWER);
    expect((await rig.offset(3, "t", LATEST)).error).toBe(Errors.NOT_LEADER_OR_FOLLOWER);
  });

  test("are believed only in the leader's epoch, and from their brokers' latest starts", async () => {
    const rig = await Rig.start();
    const topicId = await rig.createTopic("t");
    const errorFor = async (replicaId: number, replicaEpoch: number, currentLeaderEpoch: number) => {
      const partitions = [{ partition: 0, fetchOffset: 0, partitionMaxBytes: 1, currentLeaderEpoch }];
      const body = { maxWaitMs: 0, minBytes: 0, isolationLevel: 0, topics: [{ topicId, partitions }] };
      const { responses } = await rig.at(1).call(Fetch, 17, { ...body, replicaState: { replicaId, replicaEpoch } });
      return responses[0]!.partitions[0]!.error;
    };
    expect(await errorFor(2, 0, 0)).toBe(Errors.NOT_LEADER_OR_FOLLOWER);
    expect(await errorFor(2, 99, -1)).toBe(Errors.NOT_LEADER_OR_FOLLOWER);
    expect(await errorFor(2, 99, 1)).toBe(Errors.UNKNOWN_LEADER_EPOCH);
    expect(await errorFor(7, 99, 0)).toBe(Errors.UNKNOWN_LEADER_EPOCH);
  });
});

describe("the in-sync replicas", () => {
  test("lose a follower that lags, and take it back", async () => {
    const rig = await Rig.start({ "replica.lag.time.max.ms": 1000, "broker.session.timeout.ms": 60_000 });
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    await rig.cluster.isolate(3);
    expect(await rig.produce(1, "t", ["b"], { timeoutMs: 1 })).toMatchObject({
      error: Errors.REQUEST_TIMED_OUT,
      baseOffset: -1,
    });
    await rig.write(1, "t", ["c"]);
    expect((await rig.stateOf("t", 1)).isrNodes).toEqual([1, 2]);
    await rig.cluster.heal();
    await rig.untilIsr("t", [1, 2, 3]);
  });

  test("commit nothing while they are fewer than the minimum", async () => {
    const rig = await Rig.start();
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    await rig.cluster.kill(2);
    await rig.cluster.kill(3);
    await rig.untilIsr("t", [1]);
    expect(await rig.produce(1, "t", ["b"])).toMatchObject({ error: Errors.NOT_ENOUGH_REPLICAS });
    await rig.write(1, "t", ["c"], { acks: 1 });
    expect(await rig.fetch(1, "t")).toMatchObject({ highWatermark: 1, values: ["a"] });
    await alterTopic(rig.at(1), "t", { "min.insync.replicas": 1 });
    await eventually(async () => expect(await rig.fetch(1, "t")).toMatchObject({ values: ["a", "c"] }));
  });
});

describe("a failover", () => {
  test("keeps what was acknowledged, and knows a producer's retry", async () => {
    const rig = await Rig.start();
    await rig.createTopic("t");
    const producer = { producerId: 7, producerEpoch: 0 };
    await rig.write(1, "t", ["a"], { ...producer, baseSequence: 0 });
    await rig.write(1, "t", ["b"], { ...producer, baseSequence: 1 });
    await rig.cluster.kill(1);
    const leader = await rig.untilIsr("t", [2, 3]);
    expect(await rig.write(leader, "t", ["b"], { ...producer, baseSequence: 1 })).toBe(1);
    expect(await rig.fetch(leader, "t")).toMatchObject({ values: ["a", "b"] });
  });

  test("stops an isolated leader, which later drops what it alone had", async () => {
    const rig = await Rig.start();
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    await rig.cluster.isolate(1);
    await rig.write(1, "t", ["lost"], { acks: 1 });
    expect(await rig.produce(1, "t", ["lost too"])).toMatchObject({ error: Errors.NOT_LEADER_OR_FOLLOWER });
    expect(await rig.fetch(1, "t")).toMatchObject({ error: Errors.NOT_LEADER_OR_FOLLOWER });
    await rig.write(await rig.untilIsr("t", [2, 3]), "t", ["b"]);
    await rig.cluster.heal();
    await rig.untilIsr("t", [1, 2, 3], 2);
    await rig.cluster.stop();
    expect(valuesIn(rig.stored(1, "t"))).toEqual(["a", "b"]);
  });

  test("is not needed while only the store is away", async () => {
    const rig = await Rig.start({ "broker.session.timeout.ms": 500 }, 1);
    await rig.createTopic("t", [1]);
    await rig.cluster.isolate(1);
    await new Promise((resolve) => setTimeout(resolve, 1500));
    await rig.write(1, "t", ["a"]);
  });

  test("shows no latest offset that could be behind an earlier one", async () => {
    const rig = await Rig.start({ "replica.fetch.wait.max.ms": 25_000 });
    await rig.createTopic("t", [1, 2], { "min.insync.replicas": 2 });
    await rig.write(1, "t", ["a"]);
    await rig.cluster.kill(1);
    await rig.untilIsr("t", [2]);
    expect(await rig.offset(2, "t", LATEST)).toMatchObject({ error: Errors.OFFSET_NOT_AVAILABLE });
    expect(await rig.offset(2, "t", LATEST, 4)).toMatchObject({ error: Errors.LEADER_NOT_AVAILABLE });
    await rig.cluster.restart(1);
    await eventually(async () => expect(await rig.offset(2, "t", LATEST)).toMatchObject({ error: 0, offset: 1 }));
  });

  test("to a replica that is behind happens only where the topic allows it", async () => {
    const rig = await Rig.start();
    await rig.createTopic("t", [1, 2]);
    await rig.write(1, "t", ["a"]);
    await rig.cluster.kill(2);
    await rig.untilIsr("t", [1]);
    await rig.write(1, "t", ["lost"]);
    await rig.cluster.kill(1);
    await rig.cluster.restart(2);
    await eventually(async () => expect((await rig.stateOf("t", 2)).leaderId).toBe(-1));
    await alterTopic(rig.at(2), "t", { "unclean.leader.election.enable": "true" });
    await rig.untilIsr("t", [2]);
    await rig.write(2, "t", ["b"]);
    await rig.cluster.restart(1);
    await rig.untilIsr("t", [1, 2]);
    await rig.cluster.stop();
    expect(valuesIn(rig.stored(1, "t"))).toEqual(["a", "b"]);
  });
});

describe("a broker that comes back", () => {
  test("with a blank disk copies its replicas anew", async () => {
    const rig = await Rig.start();
    await rig.createTopic("t");
    await rig.createTopic("only", [1]);
    await rig.write(1, "t", ["a"]);
    await rig.write(1, "only", ["a"]);
    await rig.cluster.kill(1);
    rmSync(rig.folderOf(1), { recursive: true });
    for (let starts = 0; starts < 2; starts++) {
      await rig.cluster.restart(1);
      await rig.untilIsr("t", [1, 2, 3]);
      expect((await rig.stateOf("only", 1)).leaderId).toBe(-1);
    }
    await rig.cluster.stop();
    expect(valuesIn(rig.stored(1, "t"))).toEqual(["a"]);
  });

  test("deletes the topics that were deleted meanwhile", async () => {
    const rig = await Rig.start();
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    await rig.cluster.kill(3);
    expect(existsSync(rig.folderOf(3, "t-0"))).toBe(true);
    await deleteTopic(rig.at(1), "t");
    await rig.cluster.restart(3);
    await eventually(() => expect(readdirSync(rig.folderOf(3)).filter((name) => name.startsWith("t-0"))).toEqual([]));
  });

  test("with damaged records gives way, and copies them anew", async () => {
    const rig = await Rig.start({ "auto.leader.rebalance.enable": false });
    await rig.createTopic("t", [1, 2]);
    for (const value of ["first", "second", "third"]) await rig.write(1, "t", [value]);
    await rig.cluster.kill(2);
    await rig.untilIsr("t", [1]);
    await rig.cluster.kill(1);
    await rig.cluster.restart(1);
    await rig.cluster.restart(2);
    expect(await rig.untilIsr("t", [1, 2])).toBe(1);
    await rig.cluster.kill(2);
    await rig.cluster.kill(1);
    const path = rig.folderOf(1, "t-0", `${"0".repeat(20)}.log`);
    writeFileSync(path, readFileSync(path, "latin1").replaceAll("second", "sec0nd"), "latin1");
    await rig.cluster.restart(1);
    await rig.cluster.restart(2);
    await eventually(async () => {
      const { leaderId } = await rig.stateOf("t", 2);
      expect(await rig.fetch(leaderId, "t")).toMatchObject({ values: ["first", "second", "third"] });
    });
    expect(await rig.untilIsr("t", [1, 2])).toBe(2);
    await rig.cluster.stop();
    expect(rig.stored(1, "t")).toEqual(rig.stored(2, "t"));
  });
});
