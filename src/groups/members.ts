// Members' requests, each passed to the code for its group's kind.
import { type ErrorCode, Errors, Refusal } from "../protocol/errors.ts";
import { ClassicGroup } from "./classic/group.ts";
import { join as joinClassic } from "./classic/join.ts";
import type {
  JoinRequest,
  JoinResponse,
  Leaver,
  MemberName,
  Reply,
  SyncRequest,
  SyncResponse,
} from "./classic/member.ts";
import { answer } from "./classic/rebalance.ts";
import * as classic from "./classic/requests.ts";
import { decide } from "./consumer/draft.ts";
import { ConsumerGroup, Epoch } from "./consumer/group.ts";
import { heartbeat as heartbeatConsumer, type HeartbeatRequest, type HeartbeatResponse } from "./consumer/heartbeat.ts";
import { resume } from "./consumer/membership.ts";
import type { GroupMachine } from "./machine.ts";
import * as mixed from "./migration/classic-members.ts";
import { upgrade } from "./migration/convert.ts";
import type { Client, GroupDecision } from "./world.ts";

export const NO_CONSUMER_GROUP = new Refusal(Errors.GROUP_ID_NOT_FOUND, "No consumer group has this id.");

/** With the result "again" there is no reply: the group has been made ready, and the request must be run once more. */
export function join(
  machine: GroupMachine,
  request: JoinRequest,
  client: Client,
  reply: Reply<JoinResponse>,
): GroupDecision<"again" | undefined> {
  const { world } = machine;
  const found = machine.group(request.groupId);
  const respond = ({ records, result }: GroupDecision<JoinResponse | ErrorCode>): GroupDecision<undefined> => {
    answer(world, reply, result);
    return { records, result: undefined };
  };
  if (found?.type === "consumer" && !found.isEmpty) {
    return respond(decide(world, found, (draft) => mixed.join(draft, request, client)));
  }
  if (found?.type !== "classic" && request.memberId !== "") return respond({ result: Errors.UNKNOWN_MEMBER_ID });
  if (found?.type === "consumer") {
    return { records: [...found.tombstones(), new ClassicGroup(found.id).record()], result: "again" };
  }
  const group = found ?? new ClassicGroup(request.groupId);
  joinClassic(world, group, request, client, reply);
  if (!group.isEmpty || group.pendingIds.size > 0) machine.classicGroups.set(group.id, group);
  return { records: group.takeRecords(), result: undefined };
}

export function sync(
  machine: GroupMachine,
  request: SyncRequest,
  reply: Reply<SyncResponse>,
): GroupDecision<undefined> {
  const { world } = machine;
  const group = machine.group(request.groupId);
  if (group?.type === "classic") return { records: classic.sync(world, group, request, reply), result: undefined };
  answer(world, reply, group === undefined ? Errors.UNKNOWN_MEMBER_ID : mixed.sync(world, group, request));
  return { result: undefined };
}

export function heartbeat(
  machine: GroupMachine,
  groupId: string,
  generation: number,
  name: MemberName,
): GroupDecision<ErrorCode> {
  const group = machine.group(groupId);
  if (group === undefined) return { result: Errors.UNKNOWN_MEMBER_ID };
  if (group.type === "classic") return { result: classic.heartbeat(machine.world, group, generation, name) };
  return decide(machine.world, group, (draft) => mixed.heartbeat(draft, generation, name));
}

export function leave(machine: GroupMachine, groupId: string, leavers: readonly Leaver[]): GroupDecision<ErrorCode[]> {
  const group = machine.group(groupId);
  if (group === undefined) return { result: leavers.map(() => Errors.UNKNOWN_MEMBER_ID) };
  if (group.type === "consumer") return decide(machine.world, group, (draft) => mixed.leave(draft, leavers));
  const result = classic.leave(machine.world, group, leavers);
  return { records: group.takeRecords(), result };
}

/** The request must have passed `checkHeartbeat`. A member that joins makes the group a consumer group. */
export function consumerHeartbeat(
  machine: GroupMachine,
  request: HeartbeatRequest,
  client: Client,
): GroupDecision<HeartbeatResponse | Refusal> {
  const { world } = machine;
  const found = machine.group(request.groupId);
  if (found?.type === "consumer") return decide(world, found, (draft) => heartbeatConsumer(draft, request, client));
  if (request.memberEpoch !== Epoch.JOIN) return { result: NO_CONSUMER_GROUP };
  return decide(world, new ConsumerGroup(request.groupId), (draft) => {
    const refusal = found && upgrade(draft, found, client);
    if (refusal !== undefined) return refusal;
    resume(world, draft.group);
    return heartbeatConsumer(draft, request, client);
  });
}
