// The phases of a classic rebalance, and the timers that bound them.
import { type ErrorCode, Errors } from "../../protocol/errors.ts";
import type { ClassicSnapshot } from "../records.ts";
import { type GroupWorld, logRebalance, memberDid, timerKey } from "../world.ts";
import type { ClassicGroup, ClassicState } from "./group.ts";
import { type ClassicMember, type JoinResponse, metadataFor, type Reply, type SyncResponse } from "./member.ts";

/** How long the first members of a group wait for others that have fetched an id and are on their way. */
const FIRST_JOIN_WAIT_MS = 250;

/** Replies once all that has been written is committed. */
export function answer<R>({ context }: GroupWorld, reply: Reply<R>, response: R | ErrorCode): void {
  context.afterCommit((error) => reply(error || response));
}

/** Answers the member's request, if one waits there. */
function release<R>(
  world: GroupWorld,
  waiting: Map<string, Reply<R>>,
  memberId: string,
  response: R | ErrorCode,
): void {
  const reply = waiting.get(memberId);
  if (reply === undefined) return;
  waiting.delete(memberId);
  answer(world, reply, response);
}

/** Makes the request wait, in place of any earlier one that the client has given up on. */
export function park<R>(world: GroupWorld, waiting: Map<string, Reply<R>>, memberId: string, reply: Reply<R>): void {
  release(world, waiting, memberId, Errors.REBALANCE_IN_PROGRESS);
  waiting.set(memberId, reply);
}

/** A group has one timer for its phase, and one for each member or pending id. */
export function after(
  world: GroupWorld,
  group: ClassicGroup,
  memberId: string,
  delayMs: number,
  task: () => void,
): void {
  world.context.setTimer(timerKey("classic", group.id, memberId), delayMs, () => {
    task();
    return group.takeRecords();
  });
}

const PHASE = "";

function cancel(world: GroupWorld, group: ClassicGroup, memberId: string): void {
  world.context.cancelTimer(timerKey("classic", group.id, memberId));
}

/** A member whose request is waiting cannot send heartbeats; the reply renews its session. */
export function renewSession(world: GroupWorld, group: ClassicGroup, member: ClassicMember): void {
  const { memberId, sessionTimeoutMs } = member;
  after(world, group, memberId, sessionTimeoutMs, () => {
    if (group.joins.has(memberId) || group.syncs.has(memberId)) return;
    expel(world, group, memberId, `was silent for ${sessionTimeoutMs} ms`);
  });
}

export function expel(world: GroupWorld, group: ClassicGroup, memberId: string, deed: string): void {
  if (drop(world, group, memberId)) rebalance(world, group, memberDid(memberId, deed));
}

/** Forgets a member or a pending id, and tells whether it was a member. */
export function drop(
  world: GroupWorld,
  group: ClassicGroup,
  memberId: string,
  error: ErrorCode = Errors.UNKNOWN_MEMBER_ID,
): boolean {
  const member = group.members.get(memberId);
  if (member === undefined && !group.pendingIds.delete(memberId)) return false;
  cancel(world, group, memberId);
  if (member === undefined) return false;
  release(world, group.joins, memberId, error);
  release(world, group.syncs, memberId, error);
  group.remove(member);
  return true;
}

function enter(world: GroupWorld, group: ClassicGroup, state: ClassicState): void {
  group.state = state;
  group.stateSinceMs = world.context.nowMs();
}

/** Starts a rebalance, or moves on the one under way. */
export function rebalance(world: GroupWorld, group: ClassicGroup, reason: string): void {
  if (group.state !== "PreparingRebalance") {
    const wasEmpty = group.state === "Empty";
    releaseSyncs(world, group, () => Errors.REBALANCE_IN_PROGRESS);
    group.unsynced.clear();
    enter(world, group, "PreparingRebalance");
    group.lastRebalance = { rebalanceReason: reason, rebalancedAtMs: group.stateSinceMs };
    group.rebalances.note(group.lastRebalance);
    logRebalance(world, group.id, reason);
    const delayMs = world.settings()["group.initial.rebalance.delay.ms"];
    const timeoutMs = group.rebalanceTimeoutMs;
    if (wasEmpty && delayMs > 0) holdOpen(world, group, delayMs, timeoutMs - delayMs);
    else after(world, group, PHASE, wasEmpty ? FIRST_JOIN_WAIT_MS : timeoutMs, () => endJoining(world, group));
  }
  endJoiningIfAllCame(world, group);
}

/** KIP-134: wait again for as long as members keep coming, up to the rebalance timeout. */
function holdOpen(world: GroupWorld, group: ClassicGroup, delayMs: number, leftMs: number): void {
  const delay = (group.initialDelay = { hasNewcomers: false });
  after(world, group, PHASE, delayMs, () => {
    if (delay.hasNewcomers && leftMs > 0) holdOpen(world, group, Math.min(delayMs, leftMs), leftMs - delayMs);
    else endJoining(world, group);
  });
}

export function endJoiningIfAllCame(world: GroupWorld, group: ClassicGroup): void {
  if (group.initialDelay !== undefined || group.pendingIds.size > 0) return;
  if (group.joins.size === group.members.size) endJoining(world, group);
}

/** Opens the next generation with those who have joined. Static members stay until their sessions end. */
function endJoining(world: GroupWorld, group: ClassicGroup): void {
  if (group.state !== "PreparingRebalance") return;
  group.initialDelay = undefined;
  for (const { memberId, instanceId } of group.members.values()) {
    if (instanceId === null && !group.joins.has(memberId)) drop(world, group, memberId);
  }
  if (group.members.size > 0 && group.joins.size === 0) {
    return after(world, group, PHASE, Math.max(group.rebalanceTimeoutMs, FIRST_JOIN_WAIT_MS), () =>
      endJoining(world, group),
    );
  }
  if (group.leaderId === null || !group.joins.has(group.leaderId)) {
    group.leaderId = [...group.members.keys()].find((memberId) => group.joins.has(memberId)) ?? null;
  }
  group.generation++;
  group.protocolName = group.chooseProtocol();
  if (group.members.size === 0) {
    enter(world, group, "Empty");
    group.mustStore = true;
    return cancel(world, group, PHASE);
  }
  enter(world, group, "CompletingRebalance");
  for (const member of group.members.values()) {
    group.unsynced.add(member.memberId);
    if (group.joins.has(member.memberId)) renewSession(world, group, member);
    release(world, group.joins, member.memberId, joinResponse(group, member.memberId));
  }
  after(world, group, PHASE, group.rebalanceTimeoutMs, () => {
    const late = [...group.unsynced].filter((memberId) => drop(world, group, memberId));
    if (late.length > 0) rebalance(world, group, memberDid(late[0]!, "did not ask for its assignment in time"));
  });
}

export function joinResponse(group: ClassicGroup, memberId: string): JoinResponse {
  const { generation: generationId, protocolType, protocolName } = group;
  const members = Array.from(memberId === group.leaderId ? group.members.values() : [], (member) => ({
    memberId: member.memberId,
    groupInstanceId: member.instanceId,
    metadata: metadataFor(member.protocols, protocolName),
  }));
  return { generationId, protocolType, protocolName, leader: group.leaderId ?? "", memberId, members };
}

export function syncResponse(
  { protocolType, protocolName }: ClassicGroup,
  { assignment }: ClassicMember,
): SyncResponse {
  return { protocolType, protocolName, assignment };
}

function releaseSyncs(
  world: GroupWorld,
  group: ClassicGroup,
  respond: (member: ClassicMember) => SyncResponse | ErrorCode,
): void {
  for (const memberId of group.syncs.keys()) {
    const member = group.members.get(memberId)!;
    renewSession(world, group, member);
    release(world, group.syncs, memberId, respond(member));
  }
}

/** The group's own record has been written. If that holds the leader's assignment, the rebalance is over. */
export function adopt(world: GroupWorld, group: ClassicGroup, { members }: ClassicSnapshot): void {
  if (group.state !== "CompletingRebalance") return;
  for (const { memberId, assignment } of members) group.members.get(memberId)!.assignment = assignment;
  enter(world, group, "Stable");
  releaseSyncs(world, group, (member) => syncResponse(group, member));
}

/** The leader's assignment could not be written. Those who wait for it hear why, and the group starts again. */
export function abandonAssignment(world: GroupWorld, group: ClassicGroup, error: ErrorCode): void {
  const { generation } = group;
  if (group.state !== "CompletingRebalance") return;
  after(world, group, PHASE, 0, () => {
    if (group.state !== "CompletingRebalance" || group.generation !== generation) return;
    releaseSyncs(world, group, () => error);
    rebalance(world, group, "its assignment could not be stored");
  });
}

/** Takes up a group that was read from its record. */
export function resume(world: GroupWorld, group: ClassicGroup, mustRebalance: boolean): void {
  for (const member of group.members.values()) renewSession(world, group, member);
  if (mustRebalance) rebalance(world, group, group.lastRebalance.rebalanceReason);
  else if (group.members.size > world.settings()["group.max.size"]) {
    rebalance(world, group, "it has more members than group.max.size");
  }
}

/** Stops its timers, and refuses the requests that wait. */
export function disband(world: GroupWorld, group: ClassicGroup, error: ErrorCode): void {
  for (const memberId of [...group.members.keys(), ...group.pendingIds]) drop(world, group, memberId, error);
  group.state = "Empty";
  cancel(world, group, PHASE);
}
