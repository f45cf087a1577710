import { describe, expect, test } from "vitest";
import { KIB } from "../../src/base/bytes.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { DeleteRecords } from "../../src/protocol/messages/delete-records.ts";
import { ElectLeaders } from "../../src/protocol/messages/elect-leaders.ts";
import { logDirs, move } from "../simulation/workload/requests.ts";
import { inCluster, type SimulatedRig } from "./simulated-rig.ts";

const T0 = { topic: { id: "", name: "t" }, index: 0 };

async function directoryOf(rig: SimulatedRig, nodeId: number) {
  const found = Object.entries(await logDirs(rig.at(nodeId)));
  return found.find(([, names]) => Array.isArray(names) && names.includes("t-0"))![0];
}

async function moveAway(rig: SimulatedRig, nodeId: number) {
  const target = (await directoryOf(rig, nodeId)) === "/a" ? "/b" : "/a";
  expect(await move(rig.at(nodeId), T0, target)).toBe(0);
  return target;
}

test("a replica on a failed disk does not keep the others from rejoining", () =>
  inCluster({ "log.dirs": "/b", "metadata.log.dir": "/a" }, 3, async (rig) => {
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    await rig.createTopic("other", [3]);
    rig.machine(3).drive.fault = ({ path }) => (path.startsWith("/b") ? "EIO" : undefined);
    await rig.produce(3, "other", ["a"]);
    await rig.stop(2);
    await rig.start(2);
    await rig.settle();
    expect(await rig.isrOf("t", 1)).toEqual([1, 2]);
    expect(rig.logged(1)).toContain("Broker 2 caught up, and joined the in-sync replicas of t-0.");
  }));

test("a follower whose disk is full deletes what the leader deletes", () =>
  inCluster({ "log.min.free.bytes": 64 * 1024 * KIB }, 3, async (rig) => {
    await rig.createTopic("t");
    await rig.write(1, "t", ["a", "b"]);
    for (const path of ["/a", "/b"]) rig.machine(3).drive.mount(path, 60 * 1024 * KIB);
    await rig.settle();
    await rig.write(1, "t", ["c"], { timeoutMs: 60_000 });
    expect(await rig.isrOf("t", 1)).toEqual([1, 2]);
    const topics = [{ name: "t", partitions: [{ partitionIndex: 0, offset: 2 }] }];
    const deleted = await rig.at(1).call(DeleteRecords, 2, { topics, timeoutMs: 10_000 });
    expect(deleted.topics[0]!.partitions[0]).toMatchObject({ error: 0, lowWatermark: 2 });
  }));

describe("a move between disks", () => {
  test("on every replica at once fails no write, and loses none", () =>
    inCluster({}, 3, async (rig) => {
      await rig.createTopic("t");
      const values = Array.from({ length: 60 }, (_, i) => `${i}`);
      const targets = [];
      for (const value of values) {
        if (value === "5") for (const nodeId of [1, 2, 3]) targets.push(await moveAway(rig, nodeId));
        await rig.write(1, "t", [value]);
      }
      expect(await Promise.all([1, 2, 3].map((nodeId) => directoryOf(rig, nodeId)))).toEqual(targets);
      expect(await rig.isrOf("t", 1)).toEqual([1, 2, 3]);
      await rig.kill(1);
      expect(await rig.fetch((await rig.stateOf("t", 2)).leaderId, "t")).toMatchObject({ values });
    }));

  test("waits for a store that is away, and holds no write meanwhile", () =>
    inCluster({}, 3, async (rig) => {
      await rig.createTopic("t");
      await rig.write(1, "t", ["a"]);
      const comeBack = rig.world.etcd.goOut();
      const target = await moveAway(rig, 1);
      await rig.settle();
      const written = await Promise.race([rig.produce(1, "t", ["b"]), rig.settle()]);
      expect(written).toMatchObject({ error: 0 });
      comeBack();
      await rig.settle();
      expect(await directoryOf(rig, 1)).toBe(target);
      expect(await rig.fetch(1, "t")).toMatchObject({ values: ["a", "b"] });
    }));

  test("that an outage catches in its hand-over does not hold up a stop", () =>
    inCluster({}, 1, async (rig) => {
      await rig.createTopic("t", [1]);
      await rig.write(1, "t", ["a"]);
      const { drive } = rig.machine(1);
      let comeBack: (() => void) | undefined;
      drive.onStep = ({ kind, path }) => {
        if (kind === "rename" && path.includes("t-0")) comeBack ??= rig.world.etcd.goOut();
      };
      await moveAway(rig, 1);
      await rig.settle();
      expect(await Promise.race([rig.stop(1).then(() => "stopped"), rig.settle(30_000)])).toBe("stopped");
      comeBack!();
      await rig.settle();
      await rig.start(1);
      expect(await rig.fetch(1, "t")).toMatchObject({ values: ["a"] });
    }));
});

describe("a broker on an older copy of its directory", () => {
  /** All three have "a" and "b", and are down and eligible. Then broker 1's disks go back to before "b". */
  async function rewind(rig: SimulatedRig) {
    await rig.createTopic("t", [2, 1, 3], { "min.insync.replicas": 3 });
    await rig.createTopic("only", [1]);
    await rig.write(2, "t", ["a"]);
    await rig.write(1, "only", ["a"]);
    await rig.stop(1);
    const snapshot = rig.machine(1).drive.files.clone();
    await rig.start(1);
    await rig.settle();
    await rig.write(2, "t", ["b"]);
    for (const nodeId of [2, 3, 1]) await rig.stop(nodeId);
    rig.machine(1).drive.files = snapshot;
  }

  async function expectNoLoss(rig: SimulatedRig) {
    await rig.start(1);
    expect(await rig.stateOf("t", 1)).toMatchObject({ leaderId: -1 });
    for (const nodeId of [2, 3]) await rig.start(nodeId);
    await rig.settle();
    expect(await rig.isrOf("t", 1)).toEqual([1, 2, 3]);
    expect(await rig.fetch(2, "t")).toMatchObject({ values: ["a", "b"] });
    expect(await rig.fetch(1, "only")).toMatchObject({ values: ["a"] });
  }

  test("leads only once it has caught up, and is trusted again at its next start", () =>
    inCluster({}, 3, async (rig) => {
      await rewind(rig);
      await expectNoLoss(rig);
      for (const nodeId of [2, 3, 1]) await rig.stop(nodeId);
      await rig.start(1);
      expect(await rig.stateOf("t", 1)).toMatchObject({ leaderId: 1 });
      expect(rig.logged(1).filter((line) => line.includes("older copy"))).toHaveLength(1);
    }));

  test("is still known for one after a crash that came before it could register", () =>
    inCluster({}, 3, async (rig) => {
      await rewind(rig);
      const machine = rig.machine(1);
      machine.onLog = (_, message) => message.includes("older copy") && machine.crash("power-cut");
      const starting = rig.start(1);
      await Promise.race([starting, machine.crashed]);
      expect(machine.running).toBe(false);
      machine.onLog = () => {};
      await expectNoLoss(rig);
    }));

  test("does not take the place of the original, while that runs", () =>
    inCluster({}, 1, async (rig) => {
      await rig.stop(1);
      const clone = rig.world.addMachine();
      clone.drive.files = rig.machine(1).drive.files.clone();
      await rig.start(1);
      await expect(rig.start(1, clone)).rejects.toThrow("A running broker with other data directories has node.id 1");
    }));

  test("leads a partition that no other replica has in full only by an unclean election", () =>
    inCluster({}, 2, async (rig) => {
      await rig.createTopic("t", [1, 2]);
      await rig.write(1, "t", ["a"]);
      const snapshot = rig.machine(1).drive.files.clone();
      await rig.stop(2);
      await rig.write(1, "t", ["b"]);
      await rig.stop(1);
      rig.machine(1).drive.files = snapshot;
      await rig.start(1);
      expect(await rig.fetch(1, "t")).toMatchObject({ error: Errors.NOT_LEADER_OR_FOLLOWER });
      const topicPartitions = [{ topic: "t", partitions: [0] }];
      await rig.at(1).call(ElectLeaders, 2, { electionType: 1, topicPartitions, timeoutMs: 10_000 });
      expect(await rig.fetch(1, "t")).toMatchObject({ values: ["a"] });
    }));
});
