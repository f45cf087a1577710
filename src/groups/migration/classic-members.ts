// Classic members of a consumer group. Each is a follower with no leader, and its generation is its member epoch.
// JoinGroup reports what it owns, SyncGroup tells it what it may own, and Heartbeat tells it when to do both again.
import { type ErrorCode, Errors, Refusal } from "../../protocol/errors.ts";
import { idRequired } from "../classic/join.ts";
import {
  type JoinRequest,
  type JoinResponse,
  type Leaver,
  type MemberName,
  mustFetchId,
  rebalanceTimeoutOf,
  type SyncRequest,
  type SyncResponse,
} from "../classic/member.ts";
import { namesProtocol } from "../classic/requests.ts";
import { CONSUMER_PROTOCOL_TYPE, readSubscription } from "../../protocol/groups/consumer-protocol.ts";
import type { Draft } from "../consumer/draft.ts";
import type { ConsumerGroup, Member } from "../consumer/group.ts";
import {
  advance,
  checkEpoch,
  checkRoom,
  followTopics,
  identify,
  removeMembers,
  renewSession,
  setDeadline,
  takeOver,
} from "../consumer/membership.ts";
import { Progress } from "../records.ts";
import { type Client, type GroupWorld, memberDid } from "../world.ts";
import { classicAssignment, classicProfile, downgradeIfDue, withIds } from "./convert.ts";
import { mayDescribeAll } from "./hidden-topics.ts";

export function join(draft: Draft, request: JoinRequest, client: Client): JoinResponse | ErrorCode {
  const { world, group } = draft;
  const { groupInstanceId: instanceId, protocols } = request;
  const isNew = request.memberId === "";
  const before = instanceId === null ? group.member(request.memberId) : group.staticMember(instanceId);
  if (before === undefined && checkRoom(world, group)) return Errors.GROUP_MAX_SIZE_REACHED;
  const isSupported = protocols.some(({ name }) => (group.protocolCounts.get(name) ?? 0) === group.classicCount);
  if (request.protocolType !== CONSUMER_PROTOCOL_TYPE || !isSupported) return Errors.INCONSISTENT_GROUP_PROTOCOL;
  const memberId = isNew ? world.newId() : request.memberId;
  if (mustFetchId(request, client.version)) return idRequired(memberId);
  const subscription = readSubscription(protocols[0]!.metadata);
  if (subscription === undefined) return Errors.INCONSISTENT_GROUP_PROTOCOL;
  if (!mayDescribeAll(world, client, subscription.topics)) return Errors.TOPIC_AUTHORIZATION_FAILED;
  if (instanceId !== null && !isNew) {
    const known = identify(group, request);
    if (known instanceof Refusal) return known.error;
  }

  if (isNew && before !== undefined) takeOver(draft, before, memberId);
  const traits = { ...request, ...client, instanceId, rebalanceTimeoutMs: rebalanceTimeoutOf(request) };
  const profile = classicProfile(traits, subscription);
  const member = advance(draft, {
    memberId,
    profile,
    owned: withIds(world.image, subscription.owned),
    reason: request.reason,
  });
  group.awaited.delete(memberId);
  expect(world, group, member);
  if (before?.profile.classic === null) downgradeIfDue(draft, memberDid(memberId, "restarted"));
  const protocol = { protocolType: CONSUMER_PROTOCOL_TYPE, protocolName: protocols[0]!.name };
  return { generationId: member.holdings.epoch, ...protocol, leader: "", memberId, members: [] };
}

export function sync(world: GroupWorld, group: ConsumerGroup, request: SyncRequest): SyncResponse | ErrorCode {
  const member = identifyIn(group, request.generationId, request);
  if (typeof member === "number") return member;
  const { profile, holdings } = member;
  const protocolName = profile.classic!.protocols[0]!.name;
  if (!namesProtocol(request, CONSUMER_PROTOCOL_TYPE, protocolName)) return Errors.INCONSISTENT_GROUP_PROTOCOL;
  // A member that must give partitions up stays in its old epoch, and this is how it hears which.
  if (holdings.epoch < group.target.epoch && holdings.progress !== Progress.REVOKING) {
    expect(world, group, member);
    return Errors.REBALANCE_IN_PROGRESS;
  }
  group.awaited.delete(member.memberId);
  renewSession(world, group.id, member);
  const assignment = classicAssignment(world.image, profile, holdings.assigned);
  return { protocolType: request.protocolType, protocolName: request.protocolName, assignment };
}

export function heartbeat(draft: Draft, generation: number, name: MemberName): ErrorCode {
  const { world, group } = draft;
  const member = identifyIn(group, generation, name);
  if (typeof member === "number") return member;
  renewSession(world, group.id, member);
  followTopics(draft);
  if (!mustRejoin(group, member)) return Errors.NONE;
  expect(world, group, member);
  return Errors.REBALANCE_IN_PROGRESS;
}

/** A member that waits for partitions comes back once all are free, since each return costs it a rebalance. */
function mustRejoin(group: ConsumerGroup, { memberId, holdings }: Member): boolean {
  if (holdings.epoch < group.current.epoch || holdings.progress === Progress.REVOKING) return true;
  if (holdings.progress !== Progress.WAITING) return false;
  return [...(group.targets.get(memberId) ?? [])].every(([topicId, indexes]) =>
    indexes.every((index) => holdings.assigned.get(topicId)?.has(index) || !group.isHeld(topicId, index)),
  );
}

/** It also serves an administrator who removes members of either protocol. */
export function leave(draft: Draft, leavers: readonly Leaver[]): ErrorCode[] {
  const { group } = draft;
  const leaving = new Set<string>();
  let reason: string | undefined;
  const errors = leavers.map((leaver) => {
    const member = (leaver.memberId === "" && group.staticMember(leaver.groupInstanceId)) || identify(group, leaver);
    if (member instanceof Refusal) return member.error;
    leaving.add(member.memberId);
    reason ??= memberDid(member.memberId, "left", leaver.reason);
    return Errors.NONE;
  });
  if (reason !== undefined) removeMembers(draft, [...leaving], reason);
  return errors;
}

function identifyIn(group: ConsumerGroup, generation: number, name: MemberName): Member | ErrorCode {
  const member = identify(group, name);
  if (member instanceof Refusal) return member.error;
  if (member.profile.classic === null) return Errors.UNKNOWN_MEMBER_ID;
  return checkEpoch(member, generation) || member;
}

/** The member has its rebalance timeout for its next step, counted from when it was first due. */
function expect(world: GroupWorld, group: ConsumerGroup, member: Member): void {
  if (group.awaited.has(member.memberId)) return;
  group.awaited.add(member.memberId);
  setDeadline(world, group.id, member, "finish rebalancing", ({ awaited }) => awaited.has(member.memberId));
}
