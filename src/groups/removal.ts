// How offsets and groups end: on request, with their topics, or of old age.
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { CONSUMER_PROTOCOL_TYPE } from "../protocol/groups/consumer-protocol.ts";
import type { Group, GroupMachine } from "./machine.ts";
import { belongsTo } from "./offsets/fetch.ts";
import type { CommittedOffset, GroupRecord } from "./records.ts";
import type { GroupDecision } from "./world.ts";

/** What one step of a sweep looks at, in offsets. A group counts as one more. */
const SWEEP_STEP = 2000;

function tombstonesOf(group: Group): GroupRecord[] {
  return group.type === "consumer" ? group.tombstones() : [{ type: "classic", groupId: group.id, value: null }];
}

export function deleteGroup(machine: GroupMachine, groupId: string): GroupDecision<ErrorCode> {
  const group = machine.group(groupId);
  if (group === undefined) return { result: Errors.GROUP_ID_NOT_FOUND };
  if (!group.isEmpty) return { result: Errors.NON_EMPTY_GROUP };
  return { records: [...machine.offsets.tombstones(groupId, () => true), ...tombstonesOf(group)], result: Errors.NONE };
}

/** The result is an error for the whole request, or else the topics whose offsets stay because members read them. */
export function deleteOffsets(
  machine: GroupMachine,
  groupId: string,
  doomed: ReadonlyMap<string, ReadonlySet<number>>,
): GroupDecision<ErrorCode | ReadonlySet<string>> {
  const group = machine.group(groupId);
  if (group === undefined) return { result: Errors.GROUP_ID_NOT_FOUND };
  if (group.type === "classic" && !group.isEmpty && group.protocolType !== CONSUMER_PROTOCOL_TYPE) {
    return { result: Errors.NON_EMPTY_GROUP };
  }
  const inUse = group.subscribedTopics() ?? new Set(doomed.keys());
  const records: GroupRecord[] = machine.offsets.tombstones(
    groupId,
    (topic, partition) => !inUse.has(topic) && doomed.get(topic)?.has(partition) === true,
  );
  // A group that was nothing but its offsets outlasts them, until the next sweep.
  if (group.type === "classic" && !machine.classicGroups.has(groupId)) machine.classicGroups.set(groupId, group);
  return { records, result: inUse };
}

/** Removes the offsets of topics that no longer exist. */
export function sweepDeletedTopics(machine: GroupMachine): void {
  const { topicsByName } = machine.world.image;
  sweep(machine, "deleted topics", machine.offsets.groupIds(), (groupId) =>
    machine.offsets.tombstones(groupId, (topic, _, value) => !belongsTo(topicsByName.get(topic), value)),
  );
}

/** From now on, removes expired offsets at intervals, and empty groups that have none left. */
export function keepExpiring(machine: GroupMachine): void {
  const { world } = machine;
  world.context.setTimer("expiry due", world.settings()["offsets.retention.check.interval.ms"], () => {
    sweep(
      machine,
      "expiry",
      machine.groupIds(),
      (groupId) => expire(machine, groupId),
      () => keepExpiring(machine),
    );
    return undefined;
  });
}

function sweep(
  machine: GroupMachine,
  name: string,
  groupIds: string[],
  visit: (groupId: string) => GroupRecord[],
  done?: () => void,
): void {
  if (groupIds.length === 0) return done?.();
  machine.world.context.setTimer(name, 0, () => {
    const records: GroupRecord[][] = [];
    for (let work = 0; work < SWEEP_STEP && groupIds.length > 0; work++) {
      const groupId = groupIds.pop()!;
      records.push(visit(groupId));
      work += machine.offsets.count(groupId);
    }
    sweep(machine, name, groupIds, visit, done);
    return records.flat();
  });
}

/** KIP-211 and KIP-496: an offset stays while a member reads its topic, and for the retention time after. */
function expire(machine: GroupMachine, groupId: string): GroupRecord[] {
  const { offsets, world } = machine;
  const group = machine.group(groupId);
  if (group === undefined || (group.type === "classic" && group.pendingIds.size > 0)) return [];
  const inUse =
    group.state === "Stable" || group.state === "Empty" || group.type === "consumer"
      ? group.subscribedTopics()
      : undefined;
  if (inUse === undefined) return [];

  const nowMs = world.context.nowMs();
  const retentionMs = world.settings()["offsets.retention.minutes"] * 60_000;
  const emptySinceMs = group.type === "classic" ? group.stateSinceMs : group.lastRebalance.rebalancedAtMs;
  const usedUntilMs = group.isEmpty ? emptySinceMs : 0;
  const hasExpired = ({ committedAtMs, expiresAtMs }: CommittedOffset): boolean =>
    nowMs >= (expiresAtMs === -1 ? Math.max(committedAtMs, usedUntilMs) + retentionMs : expiresAtMs);
  const records = offsets.tombstones(
    groupId,
    (topic, partition, value) =>
      !inUse.has(topic) && hasExpired(value) && !offsets.isPending(groupId, topic, partition),
  );
  return group.isEmpty && records.length === offsets.count(groupId) ? [...records, ...tombstonesOf(group)] : records;
}
