// Groups as administrators see them.
import { NO_BYTES } from "../base/bytes.ts";
import type { ResponseOf } from "../protocol/api.ts";
import type { ConsumerGroupDescribe } from "../protocol/messages/consumer-group-describe.ts";
import type { DescribeGroups } from "../protocol/messages/describe-groups.ts";
import type { ClassicGroup } from "./classic/group.ts";
import { metadataFor } from "./classic/member.ts";
import { CONSUMER_PROTOCOL_TYPE } from "../protocol/groups/consumer-protocol.ts";
import type { ConsumerGroup } from "./consumer/group.ts";
import { assignorOf } from "./consumer/targets.ts";
import type { GroupMachine } from "./machine.ts";
import { type Held, listOf, NOTHING, type Partitions } from "./partitions.ts";
import type { GroupWorld } from "./world.ts";

type Listing = Record<"groupId" | "protocolType" | "groupState" | "groupType", string>;
export type ClassicDescription = ResponseOf<typeof DescribeGroups>["groups"][number];
export type ConsumerDescription = ResponseOf<typeof ConsumerGroupDescribe>["groups"][number];

const MemberType = { CLASSIC: 0, CONSUMER: 1 } as const;

export function listGroups(machine: GroupMachine): Listing[] {
  return machine.groupIds().map((groupId) => {
    const group = machine.group(groupId)!;
    const protocolType = group.type === "classic" ? group.protocolType : CONSUMER_PROTOCOL_TYPE;
    return { groupId, protocolType, groupState: group.state, groupType: group.type };
  });
}

/** The protocol and the members' metadata for it are told only once they are agreed. */
export function describeClassic(group: ClassicGroup): ClassicDescription {
  const isStable = group.state === "Stable";
  return {
    groupId: group.id,
    groupState: group.state,
    protocolType: group.protocolType,
    protocolData: isStable ? (group.protocolName ?? "") : "",
    members: Array.from(group.members.values(), (member) => ({
      memberId: member.memberId,
      groupInstanceId: member.instanceId,
      clientId: member.clientId,
      clientHost: member.clientHost,
      memberMetadata: isStable ? metadataFor(member.protocols, group.protocolName) : NO_BYTES,
      memberAssignment: member.assignment,
    })),
  };
}

export function describeConsumer(world: GroupWorld, group: ConsumerGroup): ConsumerDescription {
  const named = (partitions: Partitions | Held): ConsumerDescription["members"][number]["assignment"] => ({
    topicPartitions: listOf(partitions).flatMap((entry) => {
      const topicName = world.image.topicsById.get(entry.topicId)?.name;
      return topicName === undefined ? [] : { ...entry, topicName };
    }),
  });
  return {
    groupId: group.id,
    groupState: group.state,
    groupEpoch: group.current.epoch,
    assignmentEpoch: group.target.epoch,
    assignorName: assignorOf(world, group),
    members: group.members().map(({ memberId, profile, holdings }) => ({
      memberId,
      instanceId: profile.instanceId,
      rackId: profile.rackId,
      memberEpoch: holdings.epoch,
      clientId: profile.clientId,
      clientHost: profile.clientHost,
      subscribedTopicNames: profile.topicNames,
      subscribedTopicRegex: profile.pattern,
      assignment: named(holdings.assigned),
      targetAssignment: named(group.targets.get(memberId) ?? NOTHING),
      memberType: profile.classic === null ? MemberType.CONSUMER : MemberType.CLASSIC,
    })),
  };
}
