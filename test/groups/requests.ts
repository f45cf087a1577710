// Requests of the group APIs, with plain values for the fields that a test does not care about.

export interface NamedTopic {
  readonly name: string;
  readonly id: string;
}

const int16 = (value: number) => Buffer.of(value >> 8, value);
const int32 = (value: number) => Buffer.of(value >> 24, value >> 16, value >> 8, value);
const text = (value: string) => Buffer.concat([int16(value.length), Buffer.from(value)]);
const list = (items: Buffer[]) => Buffer.concat([int32(items.length), ...items]);
const NULL = int32(-1);

export type ByTopic = Record<string, number[]>;

const byTopic = (partitions: ByTopic) =>
  list(Object.entries(partitions).map(([name, indexes]) => Buffer.concat([text(name), list(indexes.map(int32))])));

/** A consumer's metadata, in version 1. */
export function subscription(topics: string[], owned: ByTopic = {}): Buffer {
  return Buffer.concat([int16(1), list(topics.map(text)), NULL, byTopic(owned)]);
}

export function assignment(partitions: ByTopic): Buffer {
  return Buffer.concat([int16(1), byTopic(partitions), NULL]);
}

export function protocol(metadata: string | Buffer, name = "range") {
  return { name, metadata: Buffer.from(metadata) };
}

export function joinRequest(groupId: string, options: object = {}) {
  const timeouts = { sessionTimeoutMs: 30_000, rebalanceTimeoutMs: 60_000 };
  const who = { memberId: "", groupInstanceId: null as string | null, reason: null };
  return { groupId, ...timeouts, ...who, protocolType: "workers", protocols: [protocol("about me")], ...options };
}

export function syncRequest<M extends object>(member: M, assignments: Record<string, Buffer> = {}) {
  return {
    groupInstanceId: null,
    protocolType: "workers",
    protocolName: "range",
    assignments: Object.entries(assignments).map(([memberId, assignment]) => ({ memberId, assignment })),
    ...member,
  };
}

/** A heartbeat that reports no change but what the options say. */
export function consumerBeat(groupId: string, memberId: string, memberEpoch: number, options: object = {}) {
  const unchanged = { instanceId: null, rackId: null, serverAssignor: null, topicPartitions: null };
  const topics = { subscribedTopicNames: null, subscribedTopicRegex: null };
  return { groupId, memberId, memberEpoch, rebalanceTimeoutMs: -1, ...unchanged, ...topics, ...options };
}

export function consumerJoin(groupId: string, memberId: string, topics: string[] | null, options: object = {}) {
  const full = { rebalanceTimeoutMs: 60_000, subscribedTopicNames: topics, topicPartitions: [] };
  return consumerBeat(groupId, memberId, 0, { ...full, ...options });
}

export function commitRequest<W extends { groupId: string }>(
  who: W,
  { name, id: topicId }: NamedTopic,
  offsets: Record<number, number>,
  committedMetadata: string | null = "note",
) {
  const partitions = Object.entries(offsets).map(([index, committedOffset]) => ({
    partitionIndex: Number(index),
    committedOffset,
    committedLeaderEpoch: 3,
    committedMetadata,
  }));
  return { memberId: "", generationIdOrMemberEpoch: -1, ...who, topics: [{ name, topicId, partitions }] };
}
