import { pacer } from "../base/clock.ts";
import { andThen } from "../base/maybe-promise.ts";
import { inSlices, type Steps } from "../base/steps.ts";
import type { RequestOf } from "../protocol/api.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { INSPECTOR_ID, isIsolationLevel, READ_COMMITTED } from "../protocol/messages/fetch.ts";
import { ListOffsets, OffsetQuery } from "../protocol/messages/list-offsets.ts";
import { caughtUp, type FoundOffset, lookUpOffset } from "../replication/offset-lookup.ts";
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
  async (request, { replicas, host, config }, { version }, access) => {
    const asked = await inSlices(host.clock, byPartition(request.topics));
    const resolve = (name: string, { wanted, isRepeated }: Query): Partition | ErrorCode => {
      const { partitionIndex, timestamp, currentLeaderEpoch } = wanted;
      if (!access.may("describe topic", name)) return Errors.TOPIC_AUTHORIZATION_FAILED;
      if (isRepeated || !isIsolationLevel(request.isolationLevel)) return Errors.INVALID_REQUEST;
      if (timestamp < 0 && version < (FIRST_VERSION_OF_QUERY.get(timestamp) ?? Infinity)) {
        return Errors.UNSUPPORTED_VERSION;
      }
      const topic = replicas.topic(name);
      if (request.replicaId !== INSPECTOR_ID) return replicas.leader(topic, partitionIndex, currentLeaderEpoch);
      const partition = replicas.replica(topic, partitionIndex);
      if (typeof partition === "number") return partition;
      const serves = !partition.isCutOff && !partition.isBeingCut;
      return partition.checkLeaderEpoch(currentLeaderEpoch) || (serves ? partition : Errors.NOT_LEADER_OR_FOLLOWER);
    };

    const pace = pacer(host.clock);
    const syncs = [];
    for (const [name, queries] of asked) {
      for (const query of queries.values()) {
        const partition = resolve(name, query);
        const sync = typeof partition === "number" || !partition.isLeader ? undefined : caughtUp(partition);
        if (sync !== undefined) syncs.push(sync);
      }
      await pace();
    }
    if (syncs.length > 0) await Promise.all(syncs);

    const readsCommitted = request.isolationLevel === READ_COMMITTED;
    const waitMs = request.timeoutMs > 0 ? request.timeoutMs : config.broker["remote.list.offsets.request.timeout.ms"];
    const deadlineMs = host.clock.elapsedMs() + waitMs;
    const topics = [];
    const remoteSearches = [];
    for (const [name, queries] of asked) {
      const partitions = [];
      for (const [partitionIndex, query] of queries) {
        const partition = resolve(name, query);
        const entry = { partitionIndex };
        const fill = (found: FoundOffset): unknown => Object.assign(entry, forVersion(found, version));
        partitions.push(entry);
        if (typeof partition === "number") {
          fill({ error: partition });
          continue;
        }
        const search = andThen(lookUpOffset(partition, query.wanted.timestamp, readsCommitted, deadlineMs), fill);
        if (!(search instanceof Promise)) continue;
        // Those that may wait for the object store do so together.
        if (partition.remote === undefined) await search;
        else remoteSearches.push(search);
        await pace();
      }
      topics.push({ name, partitions });
      await pace();
    }
    await Promise.all(remoteSearches);
    return { topics };
  },
);

function forVersion(found: FoundOffset, version: number): FoundOffset {
  const isUnknownCode =
    found.error === Errors.OFFSET_NOT_AVAILABLE && version < FIRST_VERSION_WITH_OFFSET_NOT_AVAILABLE;
  return isUnknownCode ? { error: Errors.LEADER_NOT_AVAILABLE } : found;
}

/** The reply has one entry for each topic and partition, however often the request names it. */
function* byPartition(topics: readonly Topic[]): Steps<Map<string, Map<number, Query>>> {
  const byTopic = new Map<string, Map<number, Query>>();
  for (const { name, partitions } of topics) {
    const queries = byTopic.get(name) ?? new Map<number, Query>();
    for (const wanted of partitions) {
      queries.set(wanted.partitionIndex, { wanted, isRepeated: queries.has(wanted.partitionIndex) });
    }
    if (queries.size > 0) byTopic.set(name, queries);
    yield;
  }
  return byTopic;
}
