import { expect, test } from "vitest";
import { inCluster } from "./simulated-rig.ts";

test.each([
  ["leads", 1],
  ["only follows", 3],
])("a broker that %s is not ready while it is cut off from the store and its peers", (_, nodeId) =>
  inCluster({}, 3, async (rig) => {
    await rig.createTopic("t");
    await rig.write(1, "t", ["a"]);
    const peers = [1, 2, 3].filter((id) => id !== nodeId);
    const mend = rig.cut(nodeId, rig.world.etcd, ...peers.map((id) => rig.machine(id)));
    await rig.settle(5000);
    expect(rig.readiness()).toEqual([1, 2, 3].map((id) => id !== nodeId));
    mend();
    await rig.settle(60_000);
    expect(rig.readiness()).toEqual([true, true, true]);
  }),
);

test("a leader that has lost only the store is not ready once it is replaced", () =>
  inCluster({}, 3, async (rig) => {
    await rig.createTopic("t");
    await rig.createTopic("followed", [2, 1, 3]);
    rig.cut(1, rig.world.etcd);
    await rig.settle();
    expect(rig.readiness()).toEqual([false, true, true]);
  }));

test("an outage of the store leaves every broker ready, whether it leads, follows or has nothing", () =>
  inCluster({}, 5, async (rig) => {
    await rig.createTopic("t");
    await rig.createTopic("single", [4]);
    await rig.write(1, "t", ["a"]);
    rig.world.etcd.goOut();
    for (let step = 0; step < 300; step++) {
      await rig.settle(200);
      expect(rig.readiness()).not.toContain(false);
    }
  }));
