import { expect, test } from "vitest";
import { GIB, MIB } from "../../src/base/bytes.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { ElectLeaders } from "../../src/protocol/messages/elect-leaders.ts";
import { logDirs } from "../simulation/workload/requests.ts";
import { inCluster, type SimulatedRig } from "./simulated-rig.ts";

const CONFIG = { "log.min.free.bytes": 64 * MIB, "leader.imbalance.check.interval.seconds": 5 };

function resize(rig: SimulatedRig, nodeId: number, capacityBytes: number, paths = ["/a", "/b"]) {
  for (const path of paths) rig.machine(nodeId).drive.mount(path, capacityBytes);
}
const fill = (rig: SimulatedRig, nodeId: number, paths?: string[]) => resize(rig, nodeId, 60 * MIB, paths);
const free = (rig: SimulatedRig, nodeId: number) => resize(rig, nodeId, 1024 * GIB);
const leaderOf = async (rig: SimulatedRig, name = "t") => (await rig.stateOf(name, 2)).leaderId;

test("a leader whose disk is full hands over, and leads again only once it has room", () =>
  inCluster(CONFIG, 3, async (rig) => {
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    fill(rig, 1);
    await rig.settle();
    const { leaderId, leaderEpoch } = await rig.stateOf("t", 2);
    expect(leaderId).toBe(2);

    // It has every record, so it is still in sync.
    await rig.settle(60_000);
    expect(await rig.isrOf("t", 2)).toEqual([1, 2, 3]);
    const request = { electionType: 0, topicPartitions: [{ topic: "t", partitions: [0] }], timeoutMs: 10_000 };
    const { replicaElectionResults } = await rig.at(2).call(ElectLeaders, 2, request);
    expect(replicaElectionResults[0]!.partitionResult[0]!.error).toBe(Errors.PREFERRED_LEADER_NOT_AVAILABLE);
    expect(await rig.stateOf("t", 2)).toMatchObject({ leaderId, leaderEpoch });

    await rig.write(2, "t", ["b"], { timeoutMs: 4000 });
    expect(await rig.isrOf("t", 2)).toEqual([2, 3]);
    free(rig, 1);
    await rig.settle(60_000);
    expect(await rig.fetch(1, "t")).toMatchObject({ error: 0, values: ["a", "b"] });
  }));

test("a disk that hovers at the floor costs one change of leader", () =>
  inCluster(CONFIG, 3, async (rig) => {
    await rig.createTopic("t");
    const { leaderEpoch } = await rig.stateOf("t", 2);
    for (let round = 0; round < 10; round++) {
      fill(rig, 1);
      await rig.settle();
      free(rig, 1);
      await rig.settle(20_000);
    }
    expect(await rig.stateOf("t", 2)).toMatchObject({ leaderId: 2, leaderEpoch: leaderEpoch + 1 });
  }));

test("a partition stays put while no replica in sync has room, and goes to the first that has", () =>
  inCluster(CONFIG, 3, async (rig) => {
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    for (const nodeId of [3, 2, 1]) {
      fill(rig, nodeId);
      await rig.settle();
    }
    expect(await rig.produce(1, "t", ["b"])).toMatchObject({ error: Errors.KAFKA_STORAGE_ERROR });
    expect(await rig.fetch(1, "t")).toMatchObject({ values: ["a"] });
    free(rig, 3);
    await rig.settle(60_000);
    expect(await leaderOf(rig)).toBe(3);
  }));

test("a full replica still takes over from the last other one", () =>
  inCluster(CONFIG, 3, async (rig) => {
    await rig.createTopic("t", [1, 3]);
    await rig.write(1, "t", ["a"]);
    fill(rig, 1);
    await rig.settle();
    await rig.kill(3);
    expect(await rig.fetch(1, "t")).toMatchObject({ error: 0, values: ["a"] });
  }));

test("only the partitions on the full disk are handed over", () =>
  inCluster(CONFIG, 3, async (rig) => {
    for (const name of ["t", "u"]) await rig.createTopic(name);
    const [onA, onB] = (await logDirs(rig.at(1)))["/a"]!.toString() === "t-0" ? ["t", "u"] : ["u", "t"];
    fill(rig, 1, ["/b"]);
    await rig.settle();
    expect([await leaderOf(rig, onA), await leaderOf(rig, onB)]).toEqual([1, 2]);
  }));

test("a broker that is full gives up a new topic, and takes nothing back after a restart", () =>
  inCluster(CONFIG, 3, async (rig) => {
    fill(rig, 1);
    await rig.settle();
    await rig.createTopic("t");
    await rig.settle(1000);
    const { leaderEpoch } = await rig.stateOf("t", 2);
    await rig.stop(1);
    await rig.start(1);
    await rig.settle(60_000);
    expect(await rig.stateOf("t", 2)).toMatchObject({ leaderId: 2, leaderEpoch });
  }));

test("a leader whose writes fail for want of space hands over too", () =>
  inCluster({ "log.dirs": "/b", "metadata.log.dir": "/a" }, 3, async (rig) => {
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    rig.machine(1).drive.fault = ({ kind, path }) => (kind === "write" && path.startsWith("/b") ? "EDQUOT" : undefined);
    expect(await rig.produce(1, "t", ["unanswered"])).toMatchObject({ error: Errors.KAFKA_STORAGE_ERROR });
    await rig.settle(3000);
    await rig.write(2, "t", ["b"], { timeoutMs: 4000 });
    rig.machine(1).drive.fault = () => undefined;
    await rig.settle();
    expect(await rig.isrOf("t", 2)).toEqual([1, 2, 3]);
  }));
