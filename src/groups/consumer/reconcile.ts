// Moves one member towards its target. A partition is given only while no member holds it, and a member holds it
// until it reports otherwise or is removed: so none ever has two owners.
import { entryOf } from "../../base/maps.ts";
import type { Uuid } from "../../base/uuid.ts";
import { type Held, holdsAny, NOTHING, type PartitionList, sameHeld } from "../partitions.ts";
import { type Holdings, Progress } from "../records.ts";
import type { GroupWorld } from "../world.ts";
import type { ConsumerGroup, Member } from "./group.ts";

type Growing = Map<Uuid, Map<number, number>>;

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
  const assigned: Growing = new Map();
  const revoking: Growing = new Map();
  for (const [topicId, byIndex] of before.assigned) {
    for (const [index, epoch] of byIndex)
      add(wanted.get(topicId)?.delete(index) ? assigned : revoking, topicId, index, epoch);
  }
  const previousEpoch = before.epoch;
  if (mayOwn(revoking)) return { epoch: before.epoch, previousEpoch, progress: Progress.REVOKING, assigned, revoking };

  const { epoch } = group.target;
  let progress: number = Progress.STABLE;
  for (const [topicId, indexes] of wanted) {
    for (const index of indexes) {
      if (group.isHeld(topicId, index) && !before.revoking.get(topicId)?.has(index)) progress = Progress.WAITING;
      else add(assigned, topicId, index, epoch);
    }
  }
  if (epoch === before.epoch && progress === before.progress && sameHeld(assigned, before.assigned)) return before;
  return { epoch, previousEpoch, progress, assigned, revoking: NOTHING };
}

/** Its target, less the topics that it has dropped since that was worked out. */
function wantedBy({ image }: GroupWorld, group: ConsumerGroup, { memberId, profile }: Member): Map<Uuid, Set<number>> {
  const target = [...(group.targets.get(memberId) ?? NOTHING)];
  const names = group.target.epoch < group.current.epoch ? group.topicsOf(profile) : undefined;
  const kept = target.filter(([topicId]) => names?.has(image.topicsById.get(topicId)?.name ?? "") ?? true);
  return new Map(kept.map(([topicId, indexes]) => [topicId, new Set(indexes)]));
}

function add(held: Growing, topicId: Uuid, index: number, epoch: number): void {
  entryOf(held, topicId, () => new Map()).set(index, epoch);
}
