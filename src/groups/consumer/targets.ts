// When a consumer group's epoch rises, and how the members' targets follow it.
import { isDeepStrictEqual } from "node:util";
import { crc32c } from "../../base/crc32c.ts";
import { entryOf } from "../../base/maps.ts";
import { groupSetting } from "../../config/group-configs.ts";
import type { Assignor, Subscriber, Topic } from "../../protocol/groups/assignor.ts";
import { assignRanges } from "../../protocol/groups/range.ts";
import { assignUniformly } from "../assignors/uniform.ts";
import { mostVoted } from "../classic/member.ts";
import { NOTHING, samePartitions } from "../partitions.ts";
import type { GroupWorld } from "../world.ts";
import type { Draft } from "./draft.ts";
import type { ConsumerGroup } from "./group.ts";
import { PatternScan } from "./pattern-scan.ts";
import { Sights } from "./sights.ts";

const ASSIGNORS: Readonly<Record<string, Assignor>> = { uniform: assignUniformly, range: assignRanges };
const SCAN_SLICE_MS = 2;

export function settingOf(world: GroupWorld, groupId: string, stem: Parameters<typeof groupSetting>[2]): number {
  return groupSetting(world.settings(), world.image.groupConfigs(groupId), stem);
}

/** The assignor that most members ask for, of those on offer. */
export function assignorOf(world: GroupWorld, group: ConsumerGroup): string {
  const offered = world.settings()["group.consumer.assignors"];
  const votes = offered.map((name): [string, number] => [name, group.assignorVotes.get(name) ?? 0]);
  return mostVoted(new Map(votes))!;
}

/** Brings the patterns' topics up to date, as far as a slice of time allows. Returns whether it got through. */
export function matchPatterns({ world, group, write }: Draft): boolean {
  const groupId = group.id;
  for (const pattern of group.scans.keys()) if (!group.patternCounts.has(pattern)) group.scans.delete(pattern);
  for (const pattern of group.matches.keys()) {
    if (!group.patternCounts.has(pattern)) write({ type: "pattern", groupId, pattern, value: null });
  }
  let untilMs: number | undefined;
  let isThrough = true;
  for (const pattern of group.patternCounts.keys()) {
    const scan = entryOf(group.scans, pattern, () => new PatternScan(pattern));
    const scanned = isThrough ? scan.advance(world, (untilMs ??= world.elapsedMs() + SCAN_SLICE_MS)) : undefined;
    if (scanned === undefined) isThrough = false;
    const before = group.matches.get(pattern)?.topicNames;
    // The old matches stand in meanwhile, and must be hidden from a new member all the same.
    const found = scanned ?? before;
    if (found === undefined) continue;
    const topicNames = world.authorizer.isEnabled
      ? (group.sights ??= new Sights()).narrow(world, group.profiles, pattern, found, before)
      : found;
    if (isDeepStrictEqual(topicNames, before)) continue;
    write({ type: "pattern", groupId, pattern, value: { topicNames, matchedAtMs: world.context.nowMs() } });
  }
  return isThrough;
}

/** Raises the epoch if a step gave a reason to, or if the subscribed topics are not as they were. */
export function raiseEpochIfDue(draft: Draft): void {
  const { world, group } = draft;
  const metadataHash = hashOfTopics(world, group);
  const hasChanged = metadataHash !== group.current.metadataHash;
  const rebalanceReason =
    draft.rebalanceReason ?? (hasChanged ? "a topic that it reads was created, grown or deleted" : undefined);
  if (rebalanceReason === undefined) return;
  const value = {
    epoch: group.current.epoch + 1,
    metadataHash,
    rebalanceReason,
    rebalancedAtMs: world.context.nowMs(),
  };
  draft.write({ type: "epoch", groupId: group.id, value });
  draft.rebalanceReason = undefined;
}

function hashOfTopics(world: GroupWorld, group: ConsumerGroup): number {
  const topicsVersion = world.topicsVersion();
  if (group.hashed?.topicsVersion === topicsVersion) return group.hashed.hash;
  let hash = 0;
  for (const name of group.subscribedTopics()) {
    const topic = world.image.topicsByName.get(name);
    if (topic !== undefined) hash += crc32c(Buffer.from(`${topic.partitions.length} ${topic.id}`)) >>> 0;
  }
  group.hashed = { topicsVersion, hash };
  return hash;
}

/** Whether the targets are behind the epoch, and were worked out at least `intervalMs` ago (KIP-1263). */
export function isAssignmentDue({ world, group }: Draft, intervalMs: number): boolean {
  const { epoch, assignedAtMs } = group.target;
  return group.current.epoch > epoch && Math.abs(world.context.nowMs() - assignedAtMs) >= intervalMs;
}

/** Works out targets for the current epoch, if that is due. */
export function assignIfDue(draft: Draft, intervalMs: number): void {
  if (!isAssignmentDue(draft, intervalMs)) return;
  const { world, group, write } = draft;
  const { epoch } = group.current;
  const nowMs = world.context.nowMs();
  const members = subscribersOf(world, group);
  ASSIGNORS[assignorOf(world, group)]!(members).forEach((value, i) => {
    const { memberId, current } = members[i]!;
    if (group.targets.has(memberId) && samePartitions(current, value)) return;
    write({ type: "target", groupId: group.id, memberId, value });
  });
  write({ type: "target-epoch", groupId: group.id, value: { epoch, assignedAtMs: nowMs } });
}

function subscribersOf({ image }: GroupWorld, group: ConsumerGroup): Subscriber[] {
  const known = new Map<string, Topic>();
  const topicNamed = (name: string): Topic | undefined => {
    const topic = image.topicsByName.get(name);
    return topic && entryOf(known, name, () => ({ id: topic.id, partitionCount: topic.partitions.length }));
  };
  const subscriptions = new Map<string, Topic[]>();
  return Array.from(group.profiles, ([memberId, profile]) => {
    const key = JSON.stringify([profile.pattern || "", profile.topicNames]);
    const topics = entryOf(subscriptions, key, () =>
      [...group.topicsOf(profile)].map(topicNamed).filter((topic) => topic !== undefined),
    );
    return { memberId, instanceId: profile.instanceId, topics, current: group.targets.get(memberId) ?? NOTHING };
  });
}
