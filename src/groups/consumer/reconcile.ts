// Moves one member towards its target. A partition is given only while no member holds it, and a member holds it
// until it reports otherwise or is removed: so none ever has two owners.
import type { Uuid } from "../../base/uuid.ts";
import { type Held, holdsAny, NOTHING, type PartitionList, type Partitions, sameHeld } from "../partitions.ts";
import { type Holdings, Progress } from "../records.ts";
import type { GroupWorld } from "../world.ts";
import type { ConsumerGroup, Member } from "./group.ts";

/** One topic's part of what is held. */
type ByIndex = ReadonlyMap<number, number>;

const NONE: ByIndex = new Map();

/** The member's next holdings, or the same object. `owned` is what it reports, or null if it reports nothing. */
export function reconcile(
  world: GroupWorld,
  group: ConsumerGroup,
  member: Member,
  owned: PartitionList | null,
  hasResubscribed: boolean,
): Holdings {
  const before = member.holdings;
  const mayOwn = (held: Held): boolean => held.size > 0 && (owned === null || holdsAny(held, owned));
  if (mayOwn(before.revoking)) return before;
  if (before.progress === Progress.STABLE && before.epoch === group.target.epoch && !hasResubscribed) return before;

  const wanted = wantedBy(world, group, member);
  const assigned = new Map<Uuid, ByIndex>();
  const revoking = new Map<Uuid, ByIndex>();
  before.assigned.forEach((byIndex, topicId) => {
    const [kept, lost] = split(byIndex, wanted.get(topicId));
    if (kept.size > 0) assigned.set(topicId, kept);
    if (lost.size > 0) revoking.set(topicId, lost);
  });
  const previousEpoch = before.epoch;
  if (mayOwn(revoking)) return { epoch: before.epoch, previousEpoch, progress: Progress.REVOKING, assigned, revoking };

  const { epoch } = group.target;
  let progress: number = Progress.STABLE;
  wanted.forEach((indexes, topicId) => {
    const kept = assigned.get(topicId);
    let grown: Map<number, number> | undefined;
    for (const index of indexes) {
      if (kept?.has(index)) continue;
      if (group.isHeld(topicId, index) && !before.revoking.get(topicId)?.has(index)) progress = Progress.WAITING;
      else (grown ??= new Map(kept)).set(index, epoch);
    }
    if (grown !== undefined) assigned.set(topicId, grown);
  });
  if (epoch === before.epoch && progress === before.progress && sameHeld(assigned, before.assigned)) return before;
  return { epoch, previousEpoch, progress, assigned, revoking: NOTHING };
}

/** Its target, less the topics that it has dropped since that was worked out. */
function wantedBy({ image }: GroupWorld, group: ConsumerGroup, { memberId, profile }: Member): Partitions {
  const target = group.targets.get(memberId) ?? NOTHING;
  if (target.size === 0 || group.target.epoch >= group.current.epoch) return target;
  const names = group.topicsOf(profile);
  const isRead = (topicId: Uuid): boolean => names.has(image.topicsById.get(topicId)?.name ?? "");
  return [...target.keys()].every(isRead) ? target : new Map([...target].filter(([topicId]) => isRead(topicId)));
}

/** `wanted` is sorted. What wholly stays or goes is passed on as the same object. */
function split(byIndex: ByIndex, wanted: readonly number[] = []): [kept: ByIndex, lost: ByIndex] {
  const keptCount = wanted.reduce(
    (count, index, i) => count + Number(index !== wanted[i - 1] && byIndex.has(index)),
    0,
  );
  if (keptCount === 0) return [NONE, byIndex];
  if (keptCount === byIndex.size) return [byIndex, NONE];
  const stays = new Set(wanted);
  const kept = new Map<number, number>();
  const lost = new Map<number, number>();
  byIndex.forEach((epoch, index) => (stays.has(index) ? kept : lost).set(index, epoch));
  return [kept, lost];
}
