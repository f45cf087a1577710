import { pacer } from "../base/clock.ts";
import type { RequestOf } from "../protocol/api.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { READ_COMMITTED } from "../protocol/messages/fetch.ts";
import { ListOffsets } from "../protocol/messages/list-offsets.ts";
import { caughtUp, lookUpOffset, OffsetQuery } from "../replication/offset-lookup.ts";
import type { Partition } from "../replication/partition.ts";
import { serve } from "./handler.ts";

type Topic = RequestOf<typeof ListOffsets>["topics"][number];

/** How long an answer waits for appends that are still being synced. It is given without them after that. */
const MAX_SYNC_WAIT_MS = 5000;

const FIRST_VERSION_OF_QUERY = new Map<number, number>([
  [OffsetQuery.LATEST, 1],
  [OffsetQuery.EARLIEST, 1],
  [OffsetQuery.MAX_TIMESTAMP, 7],
  [OffsetQuery.EARLIEST_LOCAL, 8],
  [OffsetQuery.LATEST_TIERED, 9],
  [OffsetQuery.EARLIEST_PENDING_UPLOAD, 11],
]);

export const listOffsets = serve(ListOffsets, async (request, { replicas, host }, { version }) => {
  const counts = countMentions(request.topics);
  const resolve = (name: string, wanted: Topic["partitions"][number]): Partition | ErrorCode => {
    const { partitionIndex, timestamp, currentLeaderEpoch } = wanted;
    if (counts.get(name)!.get(partitionIndex)! > 1) return Errors.INVALID_REQUEST;
    if (timestamp < 0 && version < (FIRST_VERSION_OF_QUERY.get(timestamp) ?? Infinity))
      return Errors.UNSUPPORTED_VERSION;
    return replicas.leader(replicas.topic(name), partitionIndex, currentLeaderEpoch);
  };

  const deadlineMs = host.clock.nowMs() + MAX_SYNC_WAIT_MS;
  const syncs = request.topics.flatMap(({ name, partitions }) =>
    partitions.flatMap((wanted) => {
      const partition = resolve(name, wanted);
      return (typeof partition === "number" ? undefined : caughtUp(partition, deadlineMs)) ?? [];
    }),
  );
  if (syncs.length > 0) await Promise.all(syncs);

  const readsCommitted = request.isolationLevel === READ_COMMITTED;
  const pace = pacer(host.clock);
  const topics = [];
  for (const { name, partitions: asked } of request.topics) {
    const partitions = [];
    for (const wanted of asked) {
      const partition = resolve(name, wanted);
      let found =
        typeof partition === "number"
          ? { error: partition }
          : lookUpOffset(partition, wanted.timestamp, readsCommitted);
      if (found instanceof Promise) [found] = await Promise.all([found, pace()]);
      partitions.push({ partitionIndex: wanted.partitionIndex, ...found });
    }
    topics.push({ name, partitions });
  }
  return { topics };
});

function countMentions(topics: readonly Topic[]): Map<string, Map<number, number>> {
  const byTopic = new Map<string, Map<number, number>>();
  for (const { name, partitions } of topics) {
    const counts = byTopic.get(name) ?? new Map<number, number>();
    byTopic.set(name, counts);
    for (const { partitionIndex } of partitions) counts.set(partitionIndex, (counts.get(partitionIndex) ?? 0) + 1);
  }
  return byTopic;
}
