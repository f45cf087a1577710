import type { ResponseOf } from "../protocol/api.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { Fetch, isIsolationLevel, READ_COMMITTED } from "../protocol/messages/fetch.ts";
import type { FetchedPartition } from "../replication/fetch-session.ts";
import { FetchSessions } from "../replication/fetch-sessions.ts";
import { Fetching } from "../replication/fetching.ts";
import type { PartitionRead } from "../replication/partition-read.ts";
import type { Partition } from "../replication/partition.ts";
import { brokersSeenFrom } from "./cluster-view.ts";
import type { Caller, Handler } from "./handler.ts";
import type { Services } from "./services.ts";

type Response = ResponseOf<typeof Fetch>;

const FIRST_VERSION_WITH_IDS = 13;
const FIRST_VERSION_WITH_LEADER_HINTS = 16;

export const fetch: Handler<typeof Fetch> = {
  api: Fetch,
  start(request, services, exchange) {
    const { replicas, fetchSessions, config, host, turn } = services;
    const usesTopicIds = exchange.version >= FIRST_VERSION_WITH_IDS;
    const session = fetchSessions.open(request, usesTopicIds);
    if (typeof session === "number") return exchange.respond({ error: session, responses: [] });

    const isFollower = Math.max(request.replicaId, request.replicaState.replicaId) >= 0;
    const resolve = ({ topic: { name, id }, wanted }: FetchedPartition): Partition | ErrorCode => {
      if (!isIsolationLevel(request.isolationLevel)) return Errors.INVALID_REQUEST;
      const topic = replicas.topic(name, id);
      if (topic === undefined && usesTopicIds) return Errors.UNKNOWN_TOPIC_ID;
      const partition = replicas.leader(topic, wanted.partition);
      if (!isFollower || typeof partition === "number") return partition;
      // No other broker has a replica, so the caller's metadata must be wrong.
      return wanted.currentLeaderEpoch < 0 ? Errors.NOT_LEADER_OR_FOLLOWER : Errors.UNKNOWN_LEADER_EPOCH;
    };
    const maxBytes = Math.min(request.maxBytes, config.broker["fetch.max.bytes"]);
    const fetching = new Fetching(host.clock, turn, session, {
      maxWaitMs: exchange.abandoned ? 0 : request.maxWaitMs,
      minBytes: Math.min(request.minBytes, maxBytes),
      maxBytes,
      readsCommitted: request.isolationLevel === READ_COMMITTED,
      isIncremental: FetchSessions.isIncremental(request),
      resolve,
      finish: (reads) => exchange.respond(respond(session.id, reads, isFollower, services, exchange)),
    });
    exchange.onAbandon = fetching.hurry;
    fetching.look();
  },
};

function respond(
  sessionId: number,
  reads: PartitionRead[],
  isFollower: boolean,
  { metadata: { image } }: Services,
  caller: Caller,
): Response {
  const responses: { topic: string; topicId: string; partitions: PartitionRead[] }[] = [];
  let leaders: Set<number> | undefined;
  let last: FetchedPartition["topic"] | undefined;
  for (const read of unknownLast(reads)) {
    const { topic } = read.fetched;
    if (topic === last) responses[responses.length - 1]!.partitions.push(read);
    else responses.push({ topic: topic.name, topicId: topic.id, partitions: [read] });
    last = topic;
    // KIP-951: a client with stale metadata is told the leader, and spared a Metadata request.
    const isStale = read.error === Errors.FENCED_LEADER_EPOCH || read.error === Errors.NOT_LEADER_OR_FOLLOWER;
    if (!isStale || caller.version < FIRST_VERSION_WITH_LEADER_HINTS) continue;
    const state = image.topicsById.get(topic.id)?.partitions[read.partitionIndex];
    if (state === undefined) continue;
    read.currentLeader = { leaderId: state.leader, leaderEpoch: state.leaderEpoch };
    if (!isFollower) (leaders ??= new Set()).add(state.leader);
  }
  const nodeEndpoints = leaders && brokersSeenFrom(image, caller.origin).filter((it) => leaders.has(it.nodeId));
  return { sessionId, responses, nodeEndpoints };
}

/** Kafka's order: the partitions that exist, then unknown topic ids, then other unknown partitions. */
function unknownLast(reads: PartitionRead[]): PartitionRead[] {
  if (!reads.some((read) => read.isUnknown)) return reads;
  const rank = ({ isUnknown, error }: PartitionRead): number =>
    !isUnknown ? 0 : error === Errors.UNKNOWN_TOPIC_ID ? 1 : 2;
  return reads.sort((a, b) => rank(a) - rank(b));
}
