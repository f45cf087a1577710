// What the leader of a classic group does for its members.
import { entryOf } from "../../../base/maps.ts";
import type { Assignor, Partitions, Subscriber, Topic } from "../../../protocol/groups/assignor.ts";
import { readSubscribedTopics, writeAssignment } from "../../../protocol/groups/consumer-protocol.ts";
import { assignRanges, inFixedOrder } from "../../../protocol/groups/range.ts";
import { TailraceError } from "../../errors.ts";

interface Joiner {
  readonly memberId: string;
  readonly groupInstanceId: string | null;
  readonly metadata: Buffer;
}

/** By protocol name, the preferred first. Java and librdkafka offer "range"; the last is KafkaJS's only one. */
export const ASSIGNORS: ReadonlyMap<string, Assignor> = new Map([
  ["range", assignRanges],
  ["roundrobin", assignInTurn],
  ["RoundRobinAssigner", assignInTurn],
]);

export function topicsOf(members: readonly Joiner[]): string[] {
  return [...new Set(members.flatMap(({ metadata }) => readSubscribedTopics(metadata) ?? []))];
}

/** `counts` has the partitions of each of `topicsOf(members)`. The result is in version 0, which every client reads. */
export function assignShares(
  protocolName: string | null,
  members: readonly Joiner[],
  counts: ReadonlyMap<string, number>,
): { memberId: string; assignment: Buffer }[] {
  const assign = ASSIGNORS.get(protocolName ?? "");
  if (assign === undefined) {
    throw new TailraceError("INCONSISTENT_GROUP_PROTOCOL", `The group chose ${protocolName}, which was not offered.`);
  }
  const topics = new Map(Array.from(counts, ([id, partitionCount]) => [id, { id, partitionCount }]));
  const shares = assign(
    members.map(({ memberId, groupInstanceId, metadata }) => ({
      memberId,
      instanceId: groupInstanceId,
      topics: Array.from(new Set(readSubscribedTopics(metadata)), (name) => topics.get(name)!),
      current: new Map(),
    })),
  );
  return members.map(({ memberId }, index) => {
    const named = Array.from(shares[index]!, ([topic, partitions]) => ({ topic, partitions }));
    return { memberId, assignment: writeAssignment(named, 0) };
  });
}

/** Deals each topic's partitions out among its subscribers, going on from where the topic before left off. */
function assignInTurn(members: readonly Subscriber[]): Partitions[] {
  const shares = new Map(members.map((member) => [member, new Map<string, number[]>()]));
  const readers = new Map<Topic, Map<string, number[]>[]>();
  for (const member of members.toSorted(inFixedOrder)) {
    for (const topic of member.topics) entryOf(readers, topic, () => []).push(shares.get(member)!);
  }
  let turn = 0;
  for (const [{ id, partitionCount }, takers] of readers) {
    for (let index = 0; index < partitionCount; index++) {
      entryOf(takers[turn++ % takers.length]!, id, () => []).push(index);
    }
  }
  return [...shares.values()];
}
