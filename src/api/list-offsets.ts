import { pacer } from "../base/clock.ts";
import type { RequestOf } from "../protocol/api.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { isIsolationLevel, READ_COMMITTED } from "../protocol/messages/fetch.ts";
import { ListOffsets, OffsetQuery } from "../protocol/messages/list-offsets.ts";
import { caughtUp, lookUpOffset } from "../replication/offset-lookup.ts";
import type { Partition } from "../replication/partition.ts";
import { serve } from "./handler.ts";

type Topic = RequestOf<typeof ListOffsets>["topics"][number];

interface Query {
  readonly wanted: Topic["partitions"][number];
  readonly isRepeated: boolean;
}

const FIRST_VERSION_WITH_OFFSET_NOT_AVAILABLE = 5;
const FIRST_VERSION_OF_QUERY = new Map<number, number>([
  [OffsetQuery.LATEST, 1],
  [OffsetQuery.EARLIEST, 1],
  [OffsetQuery.MAX_TIMESTAMP, 7],
  [OffsetQuery.EARLIEST_LOCAL, 8],
  [OffsetQuery.LATEST_TIERED, 9],
  [OffsetQuery.EARLIEST_PENDING_UPLOAD, 11],
]);

export const listOffsets = serve(
  ListOffsets,
  { judges: ["describe topic"] },
  async (request, { replicas, host }, { version }, access) => {
    const asked = byPartition(request.topics);
    const resolve = (name: string, { wanted, isRepeated }: Query): Partition | ErrorCode => {
      const { partitionIndex, timestamp, currentLeaderEpoch } = wanted;
      if (!access.may("describe topic", name)) return Errors.TOPIC_AUTHORIZATION_FAILED;
      if (isRepeated || !isIsolationLevel(request.isolationLevel)) return Errors.INVALID_REQUEST;
      if (timestamp < 0 && version < (FIRST_VERSION_OF_QUERY.get(timestamp) ?? Infinity)) {
        return Errors.UNSUPPORTED_VERSION;
      }
      return replicas.leader(replicas.topic(name), partitionIndex, currentLeaderEpoch);
    };

    const syncs = [...asked].flatMap(([name, queries]) =>
      [...queries.values()].flatMap((query) => {
        const partition = resolve(name, query);
        return (typeof partition === "number" ? undefined : caughtUp(partition)) ?? [];
      }),
    );
    if (syncs.length > 0) await Promise.all(syncs);

    const readsCommitted = request.isolationLevel === READ_COMMITTED;
    const pace = pacer(host.clock);
    const topics = [];
    for (const [name, queries] of asked) {
      const partitions = [];
      for (const [partitionIndex, query] of queries) {
        const partition = resolve(name, query);
        let found =
          typeof partition === "number"
            ? { error: partition }
            : lookUpOffset(partition, query.wanted.timestamp, readsCommitted);
        if (found instanceof Promise) [found] = await Promise.all([found, pace()]);
        if (found.error === Errors.OFFSET_NOT_AVAILABLE && version < FIRST_VERSION_WITH_OFFSET_NOT_AVAILABLE) {
          found = { error: Errors.LEADER_NOT_AVAILABLE };
        }
        partitions.push({ partitionIndex, ...found });
      }
      topics.push({ name, partitions });
    }
    return { topics };
  },
);

/** The reply has one entry for each topic and partition, however often the request names it. */
function byPartition(topics: readonly Topic[]): Map<string, Map<number, Query>> {
  const byTopic = new Map<string, Map<number, Query>>();
  for (const { name, partitions } of topics) {
    const queries = byTopic.get(name) ?? new Map<number, Query>();
    for (const wanted of partitions) {
      queries.set(wanted.partitionIndex, { wanted, isRepeated: queries.has(wanted.partitionIndex) });
    }
    if (queries.size > 0) byTopic.set(name, queries);
  }
  return byTopic;
}
