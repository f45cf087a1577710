import { afterAll, beforeAll, expect, it } from "vitest";
import { Client } from "../../src/client.ts";
import { eventually, unique, useCluster } from "./rig/brokers.ts";

const site = useCluster();
let client: Client;
let admin: Client["admin"];
beforeAll(() => void ({ admin } = client = new Client({ bootstrap: site.bootstrap })));
afterAll(() => client.close());

async function placed(replicas: number[]) {
  const topic = unique("t");
  await admin.createTopics([{ name: topic, assignments: [replicas] }]);
  return { topic, partition: 0 };
}

const stateOf = async ({ topic }) => (await admin.describeTopics([topic]))[0].partitions[0];

it("moves a partition under a throttle, elects its preferred leader, and clears the throttle", async () => {
  const partition = await placed([1, 2]);
  const throttles = async () =>
    (
      await admin.describeConfigs([
        { type: "topic", name: partition.topic },
        { type: "broker", nodeId: 3 },
      ])
    )
      .flat()
      .filter(({ name, source }) => name.includes("throttled") && source !== "default")
      .map(({ value }) => value);
  await admin.reassign([{ ...partition, replicas: [3, 1] }], { throttleBytesPerSecond: 5_000_000 });
  await eventually(async () => {
    expect(await admin.listReassignments()).toEqual([]);
    expect(await stateOf(partition)).toMatchObject({ replicas: [3, 1] });
    expect(await throttles()).toEqual(["0:3", "0:1,0:2", "5000000", "5000000"]);
  });
  await admin.electLeaders("preferred", [partition]);
  await eventually(async () => expect(await stateOf(partition)).toMatchObject({ leader: 3 }));
  expect(await admin.electLeaders("preferred", [partition])).toEqual([{ ...partition, outcome: "not-needed" }]);
  await admin.clearThrottles([partition.topic]);
  await eventually(async () => expect(await throttles()).toEqual([]));
  await admin.deleteTopics([partition.topic]);
});

it("works on through a broker's death, and cancels a move to it", async () => {
  const [partition, group] = [await placed([3, 1]), unique("g")];
  const waiting = await placed([1]);
  await admin.setGroupOffsets(group, [{ ...partition, offset: 0 }]);
  await site.inSync();
  await site.kill(3);
  expect(await admin.listOffsets([partition], "latest")).toMatchObject([{ offset: 0 }]);
  await eventually(async () => {
    // No broker lists a group while it passes from one coordinator to the next.
    expect((await admin.listGroups()).map((it) => it.group)).toContain(group);
    const { brokers } = await admin.describeCluster();
    expect(brokers.map(({ isFenced }) => isFenced)).toEqual([false, false, true]);
  });
  expect(await admin.electLeaders("preferred", [partition])).toMatchObject([{ outcome: "no-candidate" }]);

  await admin.reassign([{ ...waiting, replicas: [3] }]);
  await eventually(async () =>
    expect(await admin.listReassignments()).toMatchObject([{ ...waiting, adding: [3], removing: [1] }]),
  );
  expect(await admin.cancelReassignments([waiting, partition])).toEqual([waiting]);
  await eventually(async () => expect(await stateOf(waiting)).toMatchObject({ replicas: [1] }));
  await admin.deleteTopics([partition.topic, waiting.topic]);
});
