import { ConsumerGroupHeartbeat } from "../../../../src/protocol/messages/consumer-group-heartbeat.ts";
import { DeleteGroups } from "../../../../src/protocol/messages/delete-groups.ts";
import { DescribeGroups } from "../../../../src/protocol/messages/describe-groups.ts";
import { IncrementalAlterConfigs } from "../../../../src/protocol/messages/incremental-alter-configs.ts";
import { ListGroups } from "../../../../src/protocol/messages/list-groups.ts";
import { consumerBeat, consumerJoin } from "../../../groups/requests.ts";
import { classicMember, commit, compareOffsets, consumerMember, newGroup } from "../group-requests.ts";
import { errorsIn } from "../normalise.ts";
import type { Peer } from "../peer.ts";
import { compareConfigs, configList, createTopic, Resource, type Settings } from "../requests.ts";
import { scenario } from "../scenario.ts";

/** One group of each kind, by a label. */
async function groupsOfEachKind(peer: Peer) {
  const topic = await createTopic(peer);
  const [missing, offsetsOnly, left] = [await newGroup(peer), await newGroup(peer), await consumerMember(peer, topic)];
  await commit(peer, offsetsOnly, topic, { 0: 1 });
  await peer.call(ConsumerGroupHeartbeat, consumerBeat(left.groupId, left.memberId, -1));
  return {
    missing,
    "offsets only": offsetsOnly,
    stable: (await classicMember(peer, { groupInstanceId: "one" })).groupId,
    completing: (await classicMember(peer, {}, null)).groupId,
    consumer: (await consumerMember(peer, topic)).groupId,
    "empty consumer": left.groupId,
  };
}

export default [
  scenario(DescribeGroups, "each kind", async (peer, v) => {
    for (const [label, groupId] of Object.entries(await groupsOfEachKind(peer))) {
      await peer.ask(label, DescribeGroups, v, { groups: [groupId], includeAuthorizedOperations: true });
    }
  }),

  scenario(ListGroups, "filters", async (peer, v) => {
    await groupsOfEachKind(peer);
    const ask = (label: string, filters: object) =>
      peer.ask(label, ListGroups, v, filters, (reply) => ({
        ...reply,
        groups: reply.groups.filter(({ groupId }) => peer.owns(groupId)),
      }));
    await ask("all", {});
    await ask("by state", { statesFilter: [" stable", "EMPTY"] });
    await ask("by type", { typesFilter: ["Consumer"] });
    await ask("by both", { statesFilter: ["Empty"], typesFilter: ["classic", "share"] });
    await ask("unknown ones", { statesFilter: ["other"], typesFilter: ["other"] });
  }),

  scenario(DeleteGroups, "each kind", async (peer, v) => {
    const groups = await groupsOfEachKind(peer);
    for (const [label, groupId] of Object.entries(groups))
      await peer.ask(label, DeleteGroups, v, { groupsNames: [groupId] });
    await peer.ask("again", DeleteGroups, v, { groupsNames: [groups["empty consumer"], groups["empty consumer"]] });
    await compareOffsets(peer, "its offsets", groups["offsets only"]);
  }),

  scenario(IncrementalAlterConfigs, "groups", async (peer, v) => {
    const resource = { resourceType: Resource.GROUP, resourceName: await newGroup(peer) };
    const ask = (label: string, settings: Settings, configOperation = 0, resourceName = resource.resourceName) => {
      const configs = configList(settings).map((config) => ({ ...config, configOperation }));
      const request = { resources: [{ ...resource, resourceName, configs }], validateOnly: false };
      return peer.ask(label, IncrementalAlterConfigs, v, request, errorsIn);
    };
    const [interval, timeout] = ["consumer.heartbeat.interval.ms", "consumer.session.timeout.ms"];
    await ask("set", { [interval]: 7000 });
    await compareConfigs(peer, "described", resource, [interval, timeout]);
    await peer.ask("in force", ConsumerGroupHeartbeat, 1, consumerJoin(resource.resourceName, "first", []));
    await ask("out of bounds", { [timeout]: 1000 });
    await ask("not a number", { [timeout]: "soon" });
    await ask("unknown", { other: 1 });
    await ask("no group id", { [interval]: 7000 }, 0, "");
    await ask("deleted", { [interval]: null }, 1);
    await compareConfigs(peer, "described again", resource, [interval]);
  }),
];
