import { NO_BYTES } from "../../base/bytes.ts";
import { type ErrorCode, Errors } from "../../protocol/errors.ts";
import { type Client, type GroupWorld, memberDid } from "../world.ts";
import { type ClassicGroup, storedSizeOf } from "./group.ts";
import {
  type ClassicMember,
  type JoinRequest,
  type JoinResponse,
  mustFetchId,
  newMemberId,
  rebalanceTimeoutOf,
  type Reply,
  sameProtocols,
} from "./member.ts";
import {
  after,
  answer,
  drop,
  endJoiningIfAllCame,
  expel,
  joinResponse,
  park,
  rebalance,
  renewSession,
} from "./rebalance.ts";

/** Past this many, the oldest pending id is forgotten, and its client is told to fetch another. */
export const MAX_PENDING_IDS = 10_000;
/** A new member that has waited this long has timed out and come back under another id. */
const NEW_MEMBER_WAIT_MS = 300_000;

/** The reply comes now or at the end of the rebalance. */
export function join(
  world: GroupWorld,
  group: ClassicGroup,
  request: JoinRequest,
  client: Client,
  reply: Reply<JoinResponse>,
): void {
  const response = admit(world, group, request, client, reply);
  if (response !== undefined) answer(world, reply, response);
}

export function idRequired(memberId: string): JoinResponse {
  return { error: Errors.MEMBER_ID_REQUIRED, protocolName: null, leader: "", memberId, members: [] };
}

/** Undefined if the request waits. */
function admit(
  world: GroupWorld,
  group: ClassicGroup,
  request: JoinRequest,
  client: Client,
  reply: Reply<JoinResponse>,
): JoinResponse | ErrorCode | undefined {
  const { groupInstanceId, protocols, sessionTimeoutMs } = request;
  const isNew = request.memberId === "";
  const before = isNew ? group.staticMember(groupInstanceId) : group.members.get(request.memberId);
  const member: ClassicMember = {
    memberId: isNew ? newMemberId(groupInstanceId ?? client.clientId, world.newId()) : request.memberId,
    instanceId: before === undefined ? groupInstanceId : before.instanceId,
    clientId: client.clientId,
    clientHost: client.clientHost,
    protocols,
    sessionTimeoutMs,
    rebalanceTimeoutMs: rebalanceTimeoutOf(request),
    assignment: before?.assignment ?? NO_BYTES,
  };
  const { memberId } = member;
  if (!hasRoom(world, group, member, before)) {
    if (!isNew) expel(world, group, memberId, "no longer fits in the group");
    endJoiningIfAllCame(world, group);
    return Errors.GROUP_MAX_SIZE_REACHED;
  }
  if (!group.supports(request.protocolType, protocols)) return Errors.INCONSISTENT_GROUP_PROTOCOL;
  if (mustFetchId(request, client.version)) return handOutId(world, group, member);

  const joinAndRebalance = (deed: string): undefined => {
    group.put(member);
    park(world, group.joins, memberId, reply);
    rebalance(world, group, memberDid(memberId, deed, request.reason));
  };

  if (isNew ? before === undefined : groupInstanceId === null && group.pendingIds.delete(memberId)) {
    group.protocolType = request.protocolType;
    if (group.initialDelay !== undefined) group.initialDelay.hasNewcomers = true;
    after(world, group, memberId, NEW_MEMBER_WAIT_MS, () => expel(world, group, memberId, "waited too long to join"));
    return joinAndRebalance("joined");
  }
  if (isNew) {
    const { leaderId } = group;
    takeOver(world, group, before!, member);
    if (group.state !== "Stable" || group.chooseProtocol() !== group.protocolName) return joinAndRebalance("restarted");
    group.mustStore = true;
    const response = joinResponse(group, memberId);
    // KIP-814: a returning leader must not assign. Before version 9 the only way is to hide that it leads.
    if (client.version >= 9) return { ...response, skipAssignment: memberId === group.leaderId };
    return { ...response, leader: leaderId ?? "", members: [] };
  }

  const known = group.identify(request);
  if (typeof known === "number") return known;
  if (!sameProtocols(known.protocols, protocols)) return joinAndRebalance("changed its subscription");
  // A leader rejoins when it has seen a change that calls for a new assignment.
  const isAsking = group.state === "Stable" && memberId === group.leaderId;
  if (isAsking || group.state === "PreparingRebalance") return joinAndRebalance("asked for it as the leader");
  return joinResponse(group, memberId);
}

/** There is a limit on members, and one on their bytes, since one record must hold them all. */
function hasRoom(
  world: GroupWorld,
  group: ClassicGroup,
  member: ClassicMember,
  before: ClassicMember | undefined,
): boolean {
  const grownBytes = storedSizeOf(member) - (before === undefined ? 0 : storedSizeOf(before));
  if (grownBytes > 0 && group.sizeBytes + grownBytes > world.maxBatchBytes()) return false;
  const maxSize = world.settings()["group.max.size"];
  if (group.state !== "PreparingRebalance") return before !== undefined || group.members.size < maxSize;
  // Counting those who have come shrinks a group that is over the limit.
  return (before !== undefined && group.joins.has(before.memberId)) || group.joins.size < maxSize;
}

function handOutId(
  world: GroupWorld,
  group: ClassicGroup,
  { memberId, sessionTimeoutMs }: ClassicMember,
): JoinResponse {
  const [oldest] = group.pendingIds;
  if (group.pendingIds.size >= MAX_PENDING_IDS) drop(world, group, oldest!);
  group.pendingIds.add(memberId);
  after(world, group, memberId, sessionTimeoutMs, () => {
    drop(world, group, memberId);
    endJoiningIfAllCame(world, group);
  });
  return idRequired(memberId);
}

/** KIP-345: a static member comes back under a new id, which fences the old. */
function takeOver(world: GroupWorld, group: ClassicGroup, before: ClassicMember, member: ClassicMember): void {
  drop(world, group, before.memberId, Errors.FENCED_INSTANCE_ID);
  group.put(member);
  if (group.leaderId === before.memberId) group.leaderId = member.memberId;
  renewSession(world, group, member);
}
