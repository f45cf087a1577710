// The requests of a classic group's members, other than to join.
import { NO_BYTES } from "../../base/bytes.ts";
import { type ErrorCode, Errors } from "../../protocol/errors.ts";
import type { GroupRecord } from "../records.ts";
import { type GroupWorld, memberDid } from "../world.ts";
import type { ClassicGroup } from "./group.ts";
import type { Leaver, MemberName, Reply, SyncRequest, SyncResponse } from "./member.ts";
import {
  abandonAssignment,
  answer,
  drop,
  endJoiningIfAllCame,
  park,
  rebalance,
  renewSession,
  syncResponse,
} from "./rebalance.ts";

/** The leader's request gives a record. Applying that is what answers those who wait. */
export function sync(
  world: GroupWorld,
  group: ClassicGroup,
  request: SyncRequest,
  reply: Reply<SyncResponse>,
): GroupRecord[] {
  const respond = (response: SyncResponse | ErrorCode): GroupRecord[] => {
    answer(world, reply, response);
    return [];
  };
  const member = group.identifyIn(request.generationId, request);
  if (typeof member === "number") return respond(member);
  if (!namesProtocol(request, group.protocolType, group.protocolName))
    return respond(Errors.INCONSISTENT_GROUP_PROTOCOL);
  if (group.state === "PreparingRebalance") return respond(Errors.REBALANCE_IN_PROGRESS);
  group.unsynced.delete(member.memberId);
  if (group.state === "Stable") {
    renewSession(world, group, member);
    return respond(syncResponse(group, member));
  }
  park(world, group.syncs, member.memberId, reply);
  if (member.memberId !== group.leaderId) return [];
  world.context.afterCommit((error) => {
    if (error !== Errors.NONE && group.generation === request.generationId) abandonAssignment(world, group, error);
  });
  const assignments = new Map(request.assignments.map(({ memberId, assignment }) => [memberId, assignment]));
  return [group.record(({ memberId }) => assignments.get(memberId) ?? NO_BYTES)];
}

/** KIP-559: a request may say which protocol it believes in. */
export function namesProtocol(request: SyncRequest, type: string, name: string | null): boolean {
  return (request.protocolType ?? type) === type && (request.protocolName ?? name) === name;
}

export function heartbeat(world: GroupWorld, group: ClassicGroup, generation: number, name: MemberName): ErrorCode {
  const member = group.identifyIn(generation, name);
  if (typeof member === "number") return member;
  renewSession(world, group, member);
  return group.state === "PreparingRebalance" ? Errors.REBALANCE_IN_PROGRESS : Errors.NONE;
}

/** An administrator may name a static member by its instance id alone. */
export function leave(world: GroupWorld, group: ClassicGroup, leavers: readonly Leaver[]): ErrorCode[] {
  let reason: string | undefined;
  const errors = leavers.map((leaver) => {
    if (group.pendingIds.has(leaver.memberId)) {
      drop(world, group, leaver.memberId);
      return Errors.NONE;
    }
    const member = (leaver.memberId === "" && group.staticMember(leaver.groupInstanceId)) || group.identify(leaver);
    if (typeof member === "number") return member;
    drop(world, group, member.memberId);
    reason ??= memberDid(member.memberId, "left", leaver.reason);
    return Errors.NONE;
  });
  if (reason === undefined) endJoiningIfAllCame(world, group);
  else rebalance(world, group, reason);
  return errors;
}
