import { expect, test } from "vitest";
import { KIB } from "../../src/base/bytes.ts";
import { AlterPartitionReassignments } from "../../src/protocol/messages/alter-partition-reassignments.ts";
import { inCluster } from "./simulated-rig.ts";

const RATE = 20 * KIB;
const SECONDS = 20;

test.each([
  ["leader", "0:1"],
  ["follower", "0:3"],
  ["follower", "*"],
])("a %s's throttle on %s paces a new replica, and no replica that is in sync", (side, replicas) =>
  inCluster({ [`${side}.replication.throttled.rate`]: RATE }, 3, async (rig) => {
    await rig.createTopic("t", [1, 2], { [`${side}.replication.throttled.replicas`]: replicas });
    // Each value is a key too.
    for (let i = 0; i < 2 * SECONDS; i++) await rig.write(1, "t", ["v".repeat(RATE / 4)], { timeoutMs: 1 });
    await rig.settle(60_000);
    const topics = [{ name: "t", partitions: [{ partitionIndex: 0, replicas: [1, 2, 3] }] }];
    await rig.at(1).call(AlterPartitionReassignments, 0, { topics, timeoutMs: 10_000 });
    await rig.settle(SECONDS * 750);
    expect(await rig.isrOf("t", 1)).toEqual([1, 2]);
    await rig.settle(SECONDS * 500);
    expect(await rig.isrOf("t", 1)).toEqual([1, 2, 3]);
  }),
);
