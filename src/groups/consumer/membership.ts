// The steps by which members of either protocol enter, move within and leave a consumer group.
import { isDeepStrictEqual } from "node:util";
import { type ErrorCode, Errors, Refusal } from "../../protocol/errors.ts";
import type { MemberName } from "../classic/member.ts";
import { downgradeIfDue } from "../migration/convert.ts";
import type { PartitionList } from "../partitions.ts";
import { type Profile, Progress } from "../records.ts";
import { type GroupWorld, memberDid, timerKey } from "../world.ts";
import { decide, type Draft } from "./draft.ts";
import { type ConsumerGroup, Epoch, type Member } from "./group.ts";
import { reconcile } from "./reconcile.ts";
import { assignIfDue, isAssignmentDue, matchPatterns, raiseEpochIfDue, settingOf } from "./targets.ts";

/** From this many topics on, a heartbeat leaves the assignment to a turn of its own, a moment later. */
const MANY_TOPICS = 2000;
const MOMENT_MS = 10;

const UNKNOWN_MEMBER = new Refusal(Errors.UNKNOWN_MEMBER_ID, "The group has no such member.");
const FENCED_INSTANCE = new Refusal(Errors.FENCED_INSTANCE_ID, "Another member has this instance id.");

export function identify(group: ConsumerGroup, { memberId, groupInstanceId }: MemberName): Member | Refusal {
  const member = groupInstanceId === null ? group.member(memberId) : group.staticMember(groupInstanceId);
  if (member === undefined) return UNKNOWN_MEMBER;
  return member.memberId === memberId ? member : FENCED_INSTANCE;
}

/** For a member that is not in the group yet, and replaces none. */
export function checkRoom(world: GroupWorld, group: ConsumerGroup): Refusal | undefined {
  const maxSize = world.settings()["group.consumer.max.size"];
  if (group.profiles.size < maxSize) return undefined;
  return new Refusal(
    Errors.GROUP_MAX_SIZE_REACHED,
    `The group has ${maxSize} members, which is group.consumer.max.size.`,
  );
}

/** Whether a request in that epoch is the member's latest, or else the error for its protocol. */
export function checkEpoch({ profile, holdings }: Member, epoch: number): ErrorCode {
  if (epoch === holdings.epoch) return Errors.NONE;
  return profile.classic === null ? Errors.STALE_MEMBER_EPOCH : Errors.ILLEGAL_GENERATION;
}

/** A static member comes back under a new id, and finds its partitions as it left them. */
export function takeOver({ group, write }: Draft, before: Member, memberId: string): void {
  const key = { groupId: group.id, memberId };
  const target = group.targets.get(before.memberId);
  for (const tombstone of group.memberTombstones(before.memberId)) write(tombstone);
  write({ type: "profile", ...key, value: before.profile });
  if (target !== undefined) write({ type: "target", ...key, value: target });
  write({ type: "holdings", ...key, value: { ...before.holdings, epoch: Epoch.JOIN, previousEpoch: Epoch.JOIN } });
}

export interface Report {
  readonly memberId: string;
  readonly profile: Profile;
  readonly owned: PartitionList | null;
  readonly reason?: string | null;
}

/**
 * Takes in what a member reports, and moves the group and the member on. `isUnsettled` says that the member is
 * likely to get more soon. A classic member has no later heartbeat to carry that, so it never waits for an interval.
 */
export function advance(draft: Draft, { memberId, profile, owned, reason }: Report): Member & { isUnsettled: boolean } {
  const { world, group, write } = draft;
  const key = { groupId: group.id, memberId };
  const before = group.profiles.get(memberId);
  const hasResubscribed = before
    ? !sameSubscription(before, profile)
    : profile.topicNames.length > 0 || Boolean(profile.pattern);
  if (!isDeepStrictEqual(before, profile)) write({ type: "profile", ...key, value: profile });
  if (hasResubscribed)
    draft.rebalanceReason ??= memberDid(memberId, before ? "changed its subscription" : "joined", reason);

  const hasMatched = followTopics(draft);
  const intervalMs = profile.classic === null ? settingOf(world, group.id, "assignment.interval.ms") : 0;
  // One that could not be stored is tried here, so that the member hears of it.
  const mayWait =
    profile.classic === null && group.subscriptionSize >= MANY_TOPICS && group.putOff.triedEpoch < group.current.epoch;
  if (!mayWait) assignIfMatched(draft, hasMatched, intervalMs);
  else if (isAssignmentDue(draft, intervalMs)) assignSoon(world, group, intervalMs);
  const member = group.member(memberId)!;
  const holdings = reconcile(world, group, member, owned, hasResubscribed && hasMatched);
  if (holdings !== member.holdings) {
    write({ type: "holdings", ...key, value: holdings });
    watchRevocation(world, group.id, { ...member, holdings });
  }
  renewSession(world, group.id, member);
  const isUnsettled = !hasMatched || holdings.progress === Progress.WAITING || group.target.epoch < group.current.epoch;
  return { memberId, profile, holdings, isUnsettled };
}

/** Until the patterns are matched, an assignment would take their topics away. */
function assignIfMatched(draft: Draft, hasMatched: boolean, intervalMs: number): void {
  if (hasMatched || draft.group.patternCounts.size === draft.group.matches.size) assignIfDue(draft, intervalMs);
}

/** Each heartbeat would put the timer off, so it is set only if it is not running. */
function assignSoon(world: GroupWorld, group: ConsumerGroup, intervalMs: number): void {
  if (group.putOff.isPending) return;
  group.putOff.isPending = true;
  later(world, group.id, "assignment", "", MOMENT_MS, (draft) => {
    assignIfMatched(draft, followTopics(draft), intervalMs);
    draft.group.putOff = { isPending: false, triedEpoch: draft.group.target.epoch };
  });
}

function sameSubscription(a: Profile, b: Profile): boolean {
  const hasSameTopics = (a.pattern || "") === (b.pattern || "") && isDeepStrictEqual(a.topicNames, b.topicNames);
  return hasSameTopics && (a.assignor === b.assignor || a.classic !== null || b.classic !== null);
}

/** Raises the epoch if need be. Returns false if patterns are still being matched, which then goes on by itself. */
export function followTopics(draft: Draft): boolean {
  const hasMatched = matchPatterns(draft);
  raiseEpochIfDue(draft);
  if (!hasMatched) later(draft.world, draft.group.id, "patterns", "", 0, followTopics);
  return hasMatched;
}

export function removeMembers(draft: Draft, memberIds: readonly string[], reason: string): void {
  for (const memberId of memberIds) {
    for (const tombstone of draft.group.memberTombstones(memberId)) draft.write(tombstone);
    draft.group.awaited.delete(memberId);
  }
  draft.rebalanceReason = reason;
  if (downgradeIfDue(draft, reason)) return;
  followTopics(draft);
  // There is nothing to assign, and the next member to come need not wait for an interval.
  const { id: groupId, current, isEmpty } = draft.group;
  if (isEmpty) draft.write({ type: "target-epoch", groupId, value: { epoch: current.epoch, assignedAtMs: 0 } });
}

/** Timers are never cancelled, since the decision to do so might not be stored. Each checks that it still applies. */
function later(
  world: GroupWorld,
  groupId: string,
  purpose: string,
  memberId: string,
  delayMs: number,
  steps: (draft: Draft) => unknown,
): void {
  world.context.setTimer(timerKey(purpose, groupId, memberId), delayMs, () => {
    const group = world.consumerGroups.get(groupId);
    return group && decide(world, group, steps).records;
  });
}

export function renewSession(world: GroupWorld, groupId: string, { memberId, profile }: Member): void {
  const timeoutMs = profile.classic?.sessionTimeoutMs ?? settingOf(world, groupId, "session.timeout.ms");
  later(world, groupId, "session", memberId, timeoutMs, (draft) => {
    if (draft.group.profiles.has(memberId))
      removeMembers(draft, [memberId], memberDid(memberId, `was silent for ${timeoutMs} ms`));
  });
}

/** Removes the member if it is still late once its rebalance timeout has passed. */
export function setDeadline(
  world: GroupWorld,
  groupId: string,
  { memberId, profile }: Member,
  duty: string,
  isLate: (group: ConsumerGroup) => boolean,
): void {
  later(world, groupId, "deadline", memberId, profile.rebalanceTimeoutMs, (draft) => {
    if (!draft.group.profiles.has(memberId) || !isLate(draft.group)) return;
    removeMembers(draft, [memberId], memberDid(memberId, `did not ${duty} within ${profile.rebalanceTimeoutMs} ms`));
  });
}

function watchRevocation(world: GroupWorld, groupId: string, member: Member): void {
  const { memberId, profile, holdings } = member;
  if (holdings.revoking.size === 0 || profile.classic !== null) return;
  setDeadline(world, groupId, member, "give up partitions", (group) => {
    const now = group.holdings.get(memberId);
    return now?.epoch === holdings.epoch && now.revoking.size > 0;
  });
}

/** Starts the timers of members that were read from records. */
export function resume(world: GroupWorld, group: ConsumerGroup): void {
  for (const member of group.members()) {
    renewSession(world, group.id, member);
    watchRevocation(world, group.id, member);
  }
}
