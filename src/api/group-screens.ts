// Keeps the topics that a client may not describe out of a group's description.
import type { ClassicDescription, ConsumerDescription } from "../groups/describe.ts";
import type { Refusal } from "../protocol/errors.ts";
import {
  assignmentWithOnly,
  CONSUMER_PROTOCOL_TYPE,
  subscriptionWithOnly,
} from "../protocol/groups/consumer-protocol.ts";
import { type Access, denial } from "../security/acl/access.ts";

/** As in Kafka, a hidden topic in an assignment hides the whole group. */
export function screenConsumerGroup(
  group: ConsumerDescription,
  access: Access<"describe topic">,
): ConsumerDescription | Refusal {
  if (access.isUnlimited) return group;
  for (const { assignment, targetAssignment } of group.members) {
    const topics = [...assignment.topicPartitions, ...targetAssignment.topicPartitions];
    if (!topics.every(({ topicName }) => access.may("describe topic", topicName))) return denial("describe topic");
  }
  const members = group.members.map((member) => ({
    ...member,
    subscribedTopicNames: member.subscribedTopicNames.filter((name) => access.holds("describe topic", name)),
  }));
  return { ...group, members };
}

/** Kafka shows a classic group's topics to whoever may describe the group, so its tools expect no refusal here. */
export function screenClassicGroup(group: ClassicDescription, access: Access<"describe topic">): ClassicDescription {
  if (access.isUnlimited || group.protocolType !== CONSUMER_PROTOCOL_TYPE) return group;
  const isShown = (name: string): boolean => access.holds("describe topic", name);
  const members = group.members.map((member) => ({
    ...member,
    memberMetadata: subscriptionWithOnly(Buffer.from(member.memberMetadata), isShown),
    memberAssignment: assignmentWithOnly(Buffer.from(member.memberAssignment), isShown),
  }));
  return { ...group, members };
}
