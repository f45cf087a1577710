import { entryOf } from "../../base/maps.ts";
import type { Uuid } from "../../base/uuid.ts";
import type { Partitions, Subscriber, Topic } from "./assignor.ts";

/**
 * Cuts each topic into one run of partitions for each subscriber, in a fixed order of members. So members with the
 * same topics get the same indexes of topics that are equally large, which a join of those topics needs.
 */
export function assignRanges(members: readonly Subscriber[]): Partitions[] {
  const shares = members.map((member) => ({ member, partitions: new Map<Uuid, number[]>() }));
  const readers = new Map<Topic, Map<Uuid, number[]>[]>();
  for (const { member, partitions } of shares.toSorted((a, b) => inFixedOrder(a.member, b.member))) {
    for (const topic of member.topics) {
      const taken = entryOf(readers, topic, () => []);
      if (taken.length < topic.partitionCount) taken.push(partitions);
    }
  }
  for (const [{ id, partitionCount }, takers] of readers) {
    let next = 0;
    takers.forEach((partitions, i) => {
      const length = Math.ceil((partitionCount - next) / (takers.length - i));
      partitions.set(
        id,
        Array.from({ length }, () => next++),
      );
    });
  }
  return shares.map(({ partitions }) => partitions);
}

/** Static members come first and by instance id, so that their ranges outlast a restart. */
export function inFixedOrder(a: Subscriber, b: Subscriber): number {
  if ((a.instanceId === null) !== (b.instanceId === null)) return a.instanceId === null ? 1 : -1;
  return (a.instanceId ?? a.memberId) < (b.instanceId ?? b.memberId) ? -1 : 1;
}
