import { ConsumerGroupDescribe } from "../../../../src/protocol/messages/consumer-group-describe.ts";
import { ConsumerGroupHeartbeat } from "../../../../src/protocol/messages/consumer-group-heartbeat.ts";
import { Heartbeat } from "../../../../src/protocol/messages/heartbeat.ts";
import { JoinGroup } from "../../../../src/protocol/messages/join-group.ts";
import { LeaveGroup } from "../../../../src/protocol/messages/leave-group.ts";
import { ListGroups } from "../../../../src/protocol/messages/list-groups.ts";
import { SyncGroup } from "../../../../src/protocol/messages/sync-group.ts";
import {
  assignment,
  consumerBeat,
  consumerJoin,
  joinRequest,
  protocol,
  subscription,
  syncRequest,
} from "../../../groups/requests.ts";
import { classicMember, consumerMember, newGroup } from "../group-requests.ts";
import type { Peer } from "../peer.ts";
import { createTopic, deleteTopic } from "../requests.ts";
import { scenario } from "../scenario.ts";

/** Which partitions `uniform` picks is free; `range` is fixed by the order of the member ids. */
const RANGE = { serverAssignor: "range" };

const asking = (peer: Peer, v: number) => (label: string, request: ReturnType<typeof consumerBeat>) =>
  peer.ask(label, ConsumerGroupHeartbeat, v, request);

export default [
  scenario(ConsumerGroupHeartbeat, "bad requests", async (peer, v) => {
    const ask = asking(peer, v);
    const groupId = await newGroup(peer);
    const join = (label: string, options: object) => ask(label, consumerJoin(groupId, "first", ["t"], options));
    await join("no group id", { groupId: "" });
    await join("an empty instance id", { instanceId: "" });
    await join("an empty rack", { rackId: " " });
    await join("no rebalance timeout", { rebalanceTimeoutMs: -1 });
    await join("no partitions", { topicPartitions: null });
    await join("no topics", { subscribedTopicNames: null });
    await join("an unknown assignor", { serverAssignor: "other" });
    await join("a bad pattern", { subscribedTopicNames: null, subscribedTopicRegex: "(" });
    for (const epoch of [-3, -2, -1, 1]) await ask(`epoch ${epoch} in no group`, consumerBeat(groupId, "first", epoch));
    await join("no member id", { memberId: "" });
    const workers = await classicMember(peer);
    await join("a group of another protocol type", { groupId: workers.groupId });
    await ask("a heartbeat to a classic group", consumerBeat(workers.groupId, "first", 1));
  }),

  scenario(ConsumerGroupHeartbeat, "a partition changes hands", async (peer, v) => {
    const ask = asking(peer, v);
    const topic = await createTopic(peer, { partitions: 2 });
    const groupId = await newGroup(peer);
    const beat = (label: string, memberId: string, epoch: number, partitions?: number[], more = {}) =>
      ask(
        label,
        consumerBeat(groupId, memberId, epoch, {
          topicPartitions: partitions ? [{ topicId: topic.id, partitions }] : null,
          ...more,
        }),
      );
    const { memberEpoch: epoch } = (await ask("the first joins", consumerJoin(groupId, "a", [topic.name], RANGE)))!;
    await beat("it confirms", "a", epoch, [0, 1]);
    await ask("the second joins", consumerJoin(groupId, "b", [topic.name], RANGE));
    await beat("the first hears", "a", epoch);
    await beat("it still has both", "a", epoch, [0, 1]);
    await beat("the second waits", "b", epoch + 1);
    await beat("the first gives one up", "a", epoch, [0]);
    await beat("it missed the reply", "a", epoch, [0]);
    await beat("an old epoch with too much", "a", epoch, [0, 1]);
    await beat("a future epoch", "a", epoch + 5, [0]);
    await beat("the second gets it", "b", epoch + 1);
    await beat("a full request", "b", epoch + 1, [1], { rebalanceTimeoutMs: 5000, subscribedTopicNames: [topic.name] });
    await beat("a stranger", "c", epoch);
    await beat("a stranger leaves", "c", -1);
    await ask("the second joins again", consumerJoin(groupId, "b", [topic.name], RANGE));
    await beat("the first leaves", "a", -1);
    await beat("the second gets all", "b", epoch + 1);
    await deleteTopic(peer, topic);
    await beat("the topic is gone", "b", epoch + 2, [0, 1]);
    await beat("it lets go", "b", epoch + 2, []);
  }),

  scenario(ConsumerGroupHeartbeat, "static members", async (peer, v) => {
    const ask = asking(peer, v);
    const topic = await createTopic(peer);
    const one = { instanceId: "one" };
    const { groupId, memberId, memberEpoch } = await consumerMember(peer, topic, one);
    await ask("the instance is taken", consumerJoin(groupId, "second", [topic.name], one));
    await ask("another member's instance", consumerBeat(groupId, "second", memberEpoch, one));
    await ask("an unknown instance", consumerBeat(groupId, memberId, memberEpoch, { instanceId: "two" }));
    await ask("away", consumerBeat(groupId, memberId, -2, one));
    await peer.ask("meanwhile", ConsumerGroupDescribe, 1, { groupIds: [groupId], includeAuthorizedOperations: false });
    await ask("back", consumerJoin(groupId, "second", [topic.name], one));
    await ask("the old id", consumerBeat(groupId, memberId, memberEpoch, one));
    await peer.ask("removed by an administrator", LeaveGroup, 5, {
      groupId,
      members: [{ memberId: "", groupInstanceId: "one" }],
    });
    await ask("after that", consumerBeat(groupId, "second", memberEpoch, one));
  }),

  scenario(ConsumerGroupHeartbeat, "a classic group moves over and back", async (peer, v) => {
    const ask = asking(peer, v);
    const topic = await createTopic(peer, { partitions: 2 });
    const consumer = (owned: number[]) => ({
      protocolType: "consumer",
      protocols: [protocol(subscription([topic.name], { [topic.name]: owned }))],
      groupInstanceId: "one",
    });
    const old = await classicMember(peer, consumer([]), assignment({ [topic.name]: [0, 1] }));
    const { groupId } = old;
    const list = (label: string) =>
      peer.ask(label, ListGroups, 5, {}, ({ groups }) => groups.filter((group) => group.groupId === groupId));
    const rejoin = async (label: string, owned: number[]) => {
      await peer.ask(`${label}: heartbeat`, Heartbeat, 4, old);
      const request = joinRequest(groupId, { ...consumer(owned), memberId: old.memberId });
      old.generationId = (await peer.ask(`${label}: join`, JoinGroup, 9, request))!.generationId;
      await peer.ask(`${label}: sync`, SyncGroup, 5, syncRequest({ ...old, protocolType: "consumer" }));
    };
    const { memberEpoch } = (await ask("a new member", consumerJoin(groupId, "new", [topic.name], RANGE)))!;
    await list("moved");
    await rejoin("told to give one up", [0, 1]);
    await rejoin("has given it up", [0]);
    await ask("the new member gets it", consumerBeat(groupId, "new", memberEpoch));
    await peer.ask("both kinds", ConsumerGroupDescribe, 1, { groupIds: [groupId], includeAuthorizedOperations: false });
    await peer.ask("a worker", JoinGroup, 9, joinRequest(groupId));
    await peer.ask("the new member as a classic one", Heartbeat, 4, {
      groupId,
      memberId: "new",
      generationId: memberEpoch,
    });
    await ask("it leaves", consumerBeat(groupId, "new", -1));
    await list("moved back");
    await rejoin("on its own", [0]);
  }),

  scenario(ConsumerGroupDescribe, "states", async (peer, v) => {
    const ask = (label: string, groupId: string, includeAuthorizedOperations = false) =>
      peer.ask(label, ConsumerGroupDescribe, v, { groupIds: [groupId], includeAuthorizedOperations });
    const topic = await createTopic(peer, { partitions: 2 });
    await ask("no id", "");
    await ask("no group", await newGroup(peer), true);
    await ask("a classic group", (await classicMember(peer)).groupId);
    const { groupId } = await consumerMember(peer, topic, { rackId: "rack", ...RANGE });
    await ask("stable", groupId, true);
    await consumerMember(peer, topic, { groupId, memberId: "second" });
    await ask("reconciling", groupId);
    await peer.call(ConsumerGroupHeartbeat, consumerBeat(groupId, "first", -1));
    await ask("assigning", groupId);
    await peer.call(ConsumerGroupHeartbeat, consumerBeat(groupId, "second", -1));
    await ask("empty", groupId);
  }),
];
