import { type Uuid, ZERO_UUID } from "../../base/uuid.ts";
import type { TopicImage } from "../../metadata/image.ts";
import type { RequestOf, ResponseOf } from "../../protocol/api.ts";
import { type ErrorCode, Errors } from "../../protocol/errors.ts";
import type { OffsetFetch } from "../../protocol/messages/offset-fetch.ts";
import type { Access } from "../../security/acl/access.ts";
import { checkEpoch } from "../consumer/membership.ts";
import type { GroupMachine } from "../machine.ts";
import type { CommittedOffset } from "../records.ts";
import type { Entry } from "./store.ts";

export type OffsetQuery = RequestOf<typeof OffsetFetch>["groups"][number];
export type FetchedTopics = NonNullable<ResponseOf<typeof OffsetFetch>["groups"]>[number]["topics"];
type Fetched = FetchedTopics[number]["partitions"][number];

export function noOffset(partitionIndex: number, error: ErrorCode): Fetched {
  return { partitionIndex, committedOffset: -1, committedLeaderEpoch: -1, metadata: "", error };
}

/** Whether the offset was committed for this topic, and not for a deleted one of its name. */
export function belongsTo(topic: TopicImage | undefined, { topicId }: CommittedOffset): boolean {
  return topic !== undefined && (topicId === topic.id || topicId === ZERO_UUID);
}

/** With `requireStable`, a partition that an open transaction has an offset for must be asked about again (KIP-447). */
export function fetchOffsets(
  machine: GroupMachine,
  query: OffsetQuery,
  byId: boolean,
  requireStable: boolean,
  access: Access<"describe topic">,
): FetchedTopics | ErrorCode {
  const { groupId } = query;
  const { offsets, world } = machine;
  const error = checkFetcher(machine, query);
  if (error !== Errors.NONE) return error;
  const table = offsets.committed(groupId);
  // Each offset is sent once, or four bytes could ask for kilobytes again and again.
  const sent = new Set<Entry>();

  const fetchTopic = (
    name: string,
    topicId: Uuid,
    topic: TopicImage | undefined,
    indexes: Iterable<number>,
  ): FetchedTopics[number] => {
    const partitions: Fetched[] = [];
    const isDenied = !(byId && topic === undefined) && !access.may("describe topic", topic?.name ?? name);
    for (const partitionIndex of indexes) {
      const entry = topic && table?.get(topic.name)?.get(partitionIndex);
      if (isDenied) partitions.push(noOffset(partitionIndex, Errors.TOPIC_AUTHORIZATION_FAILED));
      else if (topic === undefined)
        partitions.push(noOffset(partitionIndex, byId ? Errors.UNKNOWN_TOPIC_ID : Errors.NONE));
      else if (requireStable && offsets.isPending(groupId, topic.name, partitionIndex)) {
        partitions.push(noOffset(partitionIndex, Errors.UNSTABLE_OFFSET_COMMIT));
      } else if (entry === undefined || !belongsTo(topic, entry.value))
        partitions.push(noOffset(partitionIndex, Errors.NONE));
      else if (!sent.has(entry)) {
        const { offset: committedOffset, leaderEpoch: committedLeaderEpoch, metadata } = entry.value;
        sent.add(entry);
        partitions.push({ partitionIndex, committedOffset, committedLeaderEpoch, metadata });
      }
    }
    return { name, topicId, partitions };
  };

  const { topicsById, topicsByName } = world.image;
  if (query.topics !== null) {
    return query.topics.map(({ name, topicId, partitionIndexes }) =>
      fetchTopic(name, topicId, byId ? topicsById.get(topicId) : topicsByName.get(name), partitionIndexes),
    );
  }
  const topics: FetchedTopics[number][] = [];
  table?.forEach((entries, name) => {
    const topic = topicsByName.get(name);
    const indexes: number[] = [];
    for (const index of entries.keys()) if (belongsTo(topic, entries.get(index)!.value)) indexes.push(index);
    if (topic === undefined || indexes.length === 0 || !access.holds("describe topic", name)) return;
    if (indexes.length > 1) indexes.sort((a, b) => a - b);
    topics.push(fetchTopic(name, topic.id, topic, indexes));
  });
  return topics;
}

/** A member of a consumer group may name itself, and is then refused if it is out of date. */
function checkFetcher(machine: GroupMachine, { groupId, memberId, memberEpoch }: OffsetQuery): ErrorCode {
  const group = machine.world.consumerGroups.get(groupId);
  if (group === undefined || (memberId === null && memberEpoch < 0)) return Errors.NONE;
  const member = group.member(memberId ?? "");
  return member === undefined ? Errors.UNKNOWN_MEMBER_ID : checkEpoch(member, memberEpoch);
}
