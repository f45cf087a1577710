import { Errors } from "../../protocol/errors.ts";
import { OffsetCommit } from "../../protocol/messages/offset-commit.ts";
import { OffsetDelete } from "../../protocol/messages/offset-delete.ts";
import { OffsetFetch } from "../../protocol/messages/offset-fetch.ts";
import type { Cluster } from "../cluster.ts";
import { check } from "../errors.ts";
import { type CallOptions, demand } from "./asking.ts";
import { atCoordinator, describeGroup } from "./groups.ts";
import { listOffsets, offsetOf, type PartitionOffset } from "./offsets.ts";
import { byTopic, comparePartitions, flatten, keyOf, type TopicPartition } from "./partitions.ts";

export interface PartitionLag extends TopicPartition {
  /** The committed offset, or null if there is none. */
  readonly offset: number | null;
  /** Null while the partition has no leader, or is gone. */
  readonly endOffset: number | null;
  /** The offsets that are still to be read. Those that retention has taken do not count. */
  readonly lag: number | null;
  readonly memberId: string | null;
}

/** Later versions have topics' ids in place of their names. */
const LAST_NAMING_VERSION = 9;

export function groupOffsets(cluster: Cluster, group: string, options: CallOptions): Promise<PartitionOffset[]> {
  return atCoordinator(cluster, group, options, async (connection, limit) => {
    const version = connection.requireVersion(OffsetFetch, 2, LAST_NAMING_VERSION);
    const body = { groupId: group, topics: null, groups: [{ groupId: group, topics: null }] };
    const response = await connection.call(OffsetFetch, body, { ...limit, version });
    const { error, topics } = response.groups[0] ?? response;
    if (error === Errors.GROUP_ID_NOT_FOUND) return [];
    const failed = `The offsets of group ${group} cannot be read`;
    check(error, failed);
    const offsets: PartitionOffset[] = [];
    for (const { name: topic, partitions } of topics) {
      for (const { error, partitionIndex: partition, committedOffset: offset } of partitions) {
        check(error, failed);
        if (offset >= 0) offsets.push({ topic, partition, offset });
      }
    }
    return offsets.sort(comparePartitions);
  });
}

export function setGroupOffsets(
  cluster: Cluster,
  group: string,
  offsets: readonly PartitionOffset[],
  options: CallOptions,
): Promise<void> {
  return atCoordinator(cluster, group, options, async (connection, limit) => {
    const version = connection.requireVersion(OffsetCommit, undefined, LAST_NAMING_VERSION);
    const topics = byTopic(offsets, (it) => ({
      partitionIndex: it.partition,
      committedOffset: offsetOf(it),
      committedMetadata: "",
    }));
    const response = await connection.call(
      OffsetCommit,
      { groupId: group, memberId: "", topics },
      { ...limit, version },
    );
    for (const entry of flatten(response.topics)) {
      // A commit from outside is refused as coming from an unknown member, when the group has any.
      const isInUse = entry.error === Errors.UNKNOWN_MEMBER_ID || entry.error === Errors.REBALANCE_IN_PROGRESS;
      if (isInUse) check(Errors.NON_EMPTY_GROUP, `The offsets of group ${group} were not set`);
      demand(entry, `The offset of group ${group} in ${keyOf(entry)} was not set`);
    }
  });
}

export function deleteGroupOffsets(
  cluster: Cluster,
  group: string,
  partitions: readonly TopicPartition[],
  options: CallOptions,
): Promise<void> {
  return atCoordinator(cluster, group, options, async (connection, limit) => {
    const topics = byTopic(partitions, ({ partition }) => ({ partitionIndex: partition }));
    const response = await connection.call(OffsetDelete, { groupId: group, topics }, limit);
    demand(response, `The offsets of group ${group} were not deleted`);
    for (const it of flatten(response.topics))
      demand(it, `The offset of group ${group} in ${keyOf(it)} was not deleted`);
  });
}

export async function groupLag(cluster: Cluster, group: string, options: CallOptions): Promise<PartitionLag[]> {
  const [{ members }, committed] = await Promise.all([
    describeGroup(cluster, group, options),
    groupOffsets(cluster, group, options),
  ]);
  const owned = members.flatMap(({ memberId, assignment }) => assignment.map((it) => ({ ...it, memberId })));
  const rows = new Map<string, TopicPartition & { offset?: number; memberId?: string }>();
  for (const it of [...committed, ...owned]) rows.set(keyOf(it), { ...rows.get(keyOf(it)), ...it });
  const partitions = [...rows.values()].sort(comparePartitions);

  await cluster.retry(() => cluster.refresh(partitions.map(({ topic }) => topic)), options);
  const led = partitions.filter(({ topic, partition }) => {
    const layout = cluster.metadata.topic(topic);
    return layout?.error === Errors.NONE && (layout.leaders[partition]?.leaderId ?? -1) >= 0;
  });
  const [starts, ends] = await Promise.all([
    listOffsets(cluster, led, "earliest", options),
    listOffsets(cluster, led, "latest", options),
  ]);
  const ranges = new Map(led.map((it, at) => [it, { start: starts[at]!.offset, end: ends[at]!.offset }]));
  return partitions.map((it) => {
    const { topic, partition, offset = null, memberId = null } = it;
    const range = ranges.get(it);
    const lag = range && offset !== null ? Math.max(0, range.end - Math.max(offset, range.start)) : null;
    return { topic, partition, offset, endOffset: range?.end ?? null, lag, memberId };
  });
}
