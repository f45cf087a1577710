// Members and their controller on a simulated store, with no logs behind them.
import { expect, test } from "vitest";
import { LiveConfig } from "../../src/config/live-config.ts";
import { loadConfig } from "../../src/config/load.ts";
import { Member } from "../../src/controller/member.ts";
import { changeIsrs } from "../../src/metadata/isr-changes.ts";
import { assignedTopic, creation } from "../metadata/fixtures.ts";
import { type Rig, story } from "../metadata/shared/rig.ts";

const SETTINGS = { "etcd.endpoints": "store:1", "leader.imbalance.check.interval.seconds": 60 };
const PAST_A_LEASE_MS = 3600;

async function join(rig: Rig, nodeId: number, machine = rig.world.addMachine(), more = {}) {
  const overrides = { ...SETTINGS, ...more, "node.id": nodeId };
  const { host, metadata, home, directories, stop } = await rig.start(machine, { config: overrides });
  const member = new Member({ host, config: new LiveConfig(loadConfig({ overrides })), metadata, nodeId });
  const self = {
    clusterId: home.identity.clusterId,
    nodeId,
    directories: directories.images,
    rack: null,
    endpoints: [],
  };
  await member.register(self);
  await member.serve();
  const states = () => Array.from(metadata.image.brokers.values(), ({ state }) => state);
  const partition = () => metadata.image.topicsByName.get("t")!.partitions[0]!;
  return { member, metadata, machine, stop, states, partition };
}

async function threeMembers(rig: Rig, settings = {}) {
  const members = [];
  for (const nodeId of [1, 2, 3]) members.push(await join(rig, nodeId, undefined, settings));
  await members[0]!.metadata.change(creation(assignedTopic("t", [1, 2, 3])));
  await rig.sleep(2 * PAST_A_LEASE_MS);
  return members as [Joined, Joined, Joined];
}

type Joined = Awaited<ReturnType<typeof join>>;

function proposeIsr({ metadata, partition }: Joined, nodeIds: number[]) {
  return metadata.change((image) => {
    const holder = (nodeId: number) => ({ nodeId, brokerEpoch: image.brokers.get(nodeId)!.epoch });
    const change = { ...partition(), topicId: image.topicsByName.get("t")!.id, partition: 0, isr: nodeIds.map(holder) };
    return changeIsrs(image, new LiveConfig(loadConfig({})), holder(partition().leader), [change]);
  });
}

test(
  "a controller that is cut off is fenced by the next, and serves again once it is back",
  story(async (rig) => {
    const [first, second] = await threeMembers(rig);
    expect(second.metadata.controllerId).toBe(1);
    rig.cutOff.add(first.machine);
    await rig.sleep(PAST_A_LEASE_MS);
    expect(second.states()).toEqual(["fenced", "serving", "serving"]);
    expect(second.partition()).toMatchObject({ leader: 2, isr: [2, 3] });
    rig.cutOff.clear();
    await rig.sleep(PAST_A_LEASE_MS);
    expect(second.states()).toEqual(["serving", "serving", "serving"]);
    expect(first.metadata.controllerId).toBe(2);
  }),
);

test.each([
  [true, 1],
  [false, 2],
])("with auto.leader.rebalance.enable=%s, broker %i leads in the end", (isOn, leader) =>
  story(async (rig) => {
    const [first, second] = await threeMembers(rig, { "auto.leader.rebalance.enable": isOn });
    await join(rig, 1, first.machine, { "auto.leader.rebalance.enable": isOn });
    await rig.sleep(100);
    expect(await proposeIsr(second, [2, 3, 1])).toMatchObject({ accepted: [true] });
    expect(second.partition().leader).toBe(2);
    await rig.sleep(61_000);
    expect(second.partition().leader).toBe(leader);
  })(),
);

test(
  "an outage of the store causes no election",
  story(async (rig) => {
    const members = await threeMembers(rig);
    for (const { machine } of members) rig.cutOff.add(machine);
    await rig.sleep(20_000);
    for (const { machine } of members) {
      rig.cutOff.delete(machine);
      await rig.sleep(500);
    }
    await rig.sleep(10_000);
    expect(members[2].partition()).toMatchObject({ leader: 1, partitionEpoch: 0 });
  }),
);

test(
  "switching unclean elections on gives a waiting partition a leader",
  story(async (rig) => {
    const [first, second, third] = await threeMembers(rig);
    await proposeIsr(first, [1, 2]);
    for (const { machine } of [first, second]) rig.cutOff.add(machine);
    await rig.sleep(PAST_A_LEASE_MS);
    expect(third.partition().leader).toBe(-1);
    await third.metadata.change(({ topicsByName }) => {
      const resource = { kind: "topic", id: topicsByName.get("t")!.id } as const;
      return {
        records: [{ type: "configs", resource, changes: [["unclean.leader.election.enable", "true"]] }],
        result: 0,
      };
    });
    await rig.sleep(100);
    expect(third.partition()).toMatchObject({ leader: 3, isr: [3], elr: [] });
  }),
);

test(
  "a clean stop hands over at once, and ends in time even if the store is away",
  story(async (rig) => {
    const [first, second, third] = await threeMembers(rig);
    await first.member.handOver();
    expect(first.partition()).toMatchObject({ leader: 2, isr: [2, 3] });
    await first.member.leave();
    await rig.sleep(100);
    expect(third.metadata.controllerId).toBe(2);
    rig.cutOff.add(second.machine);
    await second.member.handOver();
    await second.member.leave();
    expect(third.states()).toEqual(["stopped", "fenced", "serving"]);
  }),
);

test(
  "a node id is refused while its broker lives, and is free once the lease has ended",
  story(async (rig) => {
    const [first, second] = await threeMembers(rig);
    await expect(join(rig, 1)).rejects.toThrow("A running broker with other data directories has node.id 1.");
    expect(second.partition().leader).toBe(1);
    rig.cutOff.add(first.machine);
    const heir = await join(rig, 1);
    expect(heir.member.brokerEpoch).toBe(4);
    rig.cutOff.clear();
    expect((await first.member.failure).message).toContain("started again elsewhere");
    await rig.sleep(2 * PAST_A_LEASE_MS);
    expect(second.states()).toEqual(["serving", "serving", "serving"]);
  }),
);
