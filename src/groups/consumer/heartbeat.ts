// ConsumerGroupHeartbeat, by which a member joins, reports, hears its assignment and leaves. A null field is unchanged.
import type { BrokerSettings } from "../../config/broker-settings.ts";
import { quoted } from "../../config/setting.ts";
import type { RequestOf, ResponseOf } from "../../protocol/api.ts";
import { Errors, Refusal } from "../../protocol/errors.ts";
import type { ConsumerGroupHeartbeat } from "../../protocol/messages/consumer-group-heartbeat.ts";
import { compilePattern } from "../../protocol/patterns.ts";
import { heldSince, holdsAll, listOf, NOTHING, sameHeld } from "../partitions.ts";
import type { Profile } from "../records.ts";
import { type Client, memberDid } from "../world.ts";
import type { Draft } from "./draft.ts";
import { Epoch, type Member } from "./group.ts";
import { advance, checkRoom, identify, removeMembers, takeOver } from "./membership.ts";
import { Sights } from "./sights.ts";
import { settingOf } from "./targets.ts";

export type HeartbeatRequest = RequestOf<typeof ConsumerGroupHeartbeat>;
export type HeartbeatResponse = ResponseOf<typeof ConsumerGroupHeartbeat>;

/** A member that is about to get partitions is asked back this soon, so that they do not lie unread for an interval. */
const UNSETTLED_INTERVAL_MS = 500;

/** What is wrong with the request, whatever the state of its group. */
export function checkHeartbeat(
  request: HeartbeatRequest,
  version: number,
  settings: BrokerSettings,
): Refusal | undefined {
  const problem = problemWith(request, version);
  if (problem !== undefined) return new Refusal(Errors.INVALID_REQUEST, problem);
  const offered = settings["group.consumer.assignors"];
  if (request.serverAssignor === null || offered.includes(request.serverAssignor)) return undefined;
  const message = `There is no assignor ${quoted(request.serverAssignor)}; the choice is ${offered.join(", ")}.`;
  return new Refusal(Errors.UNSUPPORTED_ASSIGNOR, message);
}

function problemWith(request: HeartbeatRequest, version: number): string | undefined {
  const { memberEpoch } = request;
  // KIP-1082: from version 1 a client makes up its own id.
  if (request.memberId.trim() === "" && (version > 0 || memberEpoch !== Epoch.JOIN)) return "The member id is empty.";
  if (request.groupId.trim() === "") return "The group id is empty.";
  if (request.instanceId?.trim() === "") return "The instance id is empty.";
  if (request.rackId?.trim() === "") return "The rack id is empty.";
  if (memberEpoch < Epoch.AWAY) return `No member has epoch ${memberEpoch}.`;
  if (memberEpoch === Epoch.AWAY && request.instanceId === null) return "Only a static member may leave for a while.";
  if (memberEpoch !== Epoch.JOIN) return undefined;
  if (request.rebalanceTimeoutMs === -1) return "A member that joins must give its rebalance timeout.";
  if (request.topicPartitions?.length !== 0) return "A member that joins must report an empty list of partitions.";
  return statesSubscription(request) ? undefined : "A member that joins must give topic names or a pattern.";
}

function statesSubscription(request: HeartbeatRequest): boolean {
  return request.subscribedTopicNames !== null || request.subscribedTopicRegex !== null;
}

export function heartbeat(draft: Draft, request: HeartbeatRequest, client: Client): HeartbeatResponse | Refusal {
  if (request.memberEpoch < Epoch.JOIN) return leave(draft, request);
  const { world, group } = draft;
  const memberId = request.memberId || world.newId();
  const isJoining = request.memberEpoch === Epoch.JOIN;
  const before = isJoining ? enter(draft, memberId, request.instanceId) : resumeAt(draft, request);
  if (before instanceof Refusal) return before;
  const pattern = request.subscribedTopicRegex;
  const matcher = pattern && !group.patternCounts.has(pattern) ? compilePattern(pattern) : undefined;
  if (matcher instanceof Refusal) return matcher;

  const owned = request.topicPartitions;
  const profile = profileAfter(request, client, before?.profile);
  if (profile.pattern && world.authorizer.isEnabled && client.asker)
    (group.sights ??= new Sights()).note(memberId, client.asker);
  const { holdings, isUnsettled } = advance(draft, { memberId, profile, owned });
  // A client sends every field again when it may have missed a reply.
  const isFull = request.rebalanceTimeoutMs !== -1 && statesSubscription(request) && owned !== null;
  const mustTell = isFull || !sameHeld(holdings.assigned, before?.holdings.assigned ?? NOTHING);
  const intervalMs = settingOf(world, group.id, "heartbeat.interval.ms");
  return {
    memberId,
    memberEpoch: holdings.epoch,
    heartbeatIntervalMs: isUnsettled ? Math.min(intervalMs, UNSETTLED_INTERVAL_MS) : intervalMs,
    assignment: mustTell ? { topicPartitions: listOf(holdings.assigned) } : null,
  };
}

/** The member that a join continues, if any. */
function enter(draft: Draft, memberId: string, instanceId: string | null): Member | Refusal | undefined {
  const { world, group } = draft;
  const known = group.member(memberId);
  const holder = group.staticMember(instanceId);
  if (holder === undefined || holder.memberId === memberId) return known ?? checkRoom(world, group);
  // A classic member never says that it is going away.
  if (known !== undefined || (holder.holdings.epoch !== Epoch.AWAY && holder.profile.classic === null)) {
    return new Refusal(Errors.UNRELEASED_INSTANCE_ID, "The member that has this instance id has not left.");
  }
  takeOver(draft, holder, memberId);
  return group.member(memberId);
}

/** The member, if it is in its epoch, or missed only the reply that raised that. */
function resumeAt({ group }: Draft, request: HeartbeatRequest): Member | Refusal {
  const { memberId, memberEpoch, topicPartitions: owned } = request;
  const member = identify(group, { memberId, groupInstanceId: request.instanceId });
  if (member instanceof Refusal) return member;
  const { epoch, previousEpoch, assigned } = member.holdings;
  if (memberEpoch === epoch) return member;
  if (memberEpoch < epoch && memberEpoch === previousEpoch && owned !== null && holdsAll(assigned, owned))
    return member;
  const message = `The member is in epoch ${epoch}, not ${memberEpoch}. It must give up its partitions and join again.`;
  return new Refusal(Errors.FENCED_MEMBER_EPOCH, message);
}

function profileAfter(
  request: HeartbeatRequest,
  { clientId, clientHost }: Client,
  before: Profile | undefined,
): Profile {
  const { subscribedTopicNames: names, rebalanceTimeoutMs } = request;
  return {
    instanceId: request.instanceId ?? before?.instanceId ?? null,
    rackId: request.rackId ?? before?.rackId ?? null,
    clientId,
    clientHost,
    topicNames: names === null ? (before?.topicNames ?? []) : [...new Set(names)].sort(),
    pattern: request.subscribedTopicRegex ?? before?.pattern ?? "",
    rebalanceTimeoutMs: rebalanceTimeoutMs === -1 ? before!.rebalanceTimeoutMs : rebalanceTimeoutMs,
    assignor: request.serverAssignor ?? before?.assignor ?? null,
    classic: null,
  };
}

function leave(draft: Draft, { memberId, memberEpoch, instanceId }: HeartbeatRequest): HeartbeatResponse | Refusal {
  const member = identify(draft.group, { memberId, groupInstanceId: instanceId });
  if (member instanceof Refusal) return member;
  if (memberEpoch === Epoch.LEAVE) removeMembers(draft, [memberId], memberDid(memberId, "left"));
  else {
    // Its partitions are kept for it until its session ends. Whoever comes back may commit them in any epoch.
    const assigned = heldSince(Epoch.JOIN, listOf(member.holdings.assigned));
    const value = { ...member.holdings, epoch: Epoch.AWAY, assigned, revoking: NOTHING };
    draft.write({ type: "holdings", groupId: draft.group.id, memberId, value });
  }
  return { memberId, memberEpoch, heartbeatIntervalMs: 0 };
}
