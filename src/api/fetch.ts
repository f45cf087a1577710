import type { ResponseOf } from "../protocol/api.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { Fetch, READ_COMMITTED } from "../protocol/messages/fetch.ts";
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
      const topic = replicas.topic(name, id);
      if (topic === undefined && usesTopicIds) return Errors.UNKNOWN_TOPIC_ID;
      const partition = replicas.leader(topic, wanted.partition);
      if (!isFollower || typeof partition === "number") return partition;
      // No other broker has a replica, so the caller's metadata must be wrong.
      return wanted.currentLeaderEpoch === -1 ? Errors.NOT_LEADER_OR_FOLLOWER : Errors.UNKNOWN_LEADER_EPOCH;
    };
    const maxBytes = Math.min(request.maxBytes, config.broker["fetch.max.bytes"]);
    const fetching = new Fetching(host.clock, turn, session, {
      maxWaitMs: exchange.abandoned ? 0 : request.maxWaitMs,
      minBytes: Math.min(request.minBytes, maxBytes),
      maxBytes,
      readsCommitted: request.isolationLevel === READ_COMMITTED,
      isIncremental: FetchSessions.isIncremental(request),
      resolve,
      finish: (reads) => exchange.respond(respond(session.id, reads, services, exchange)),
    });
    exchange.onAbandon = fetching.hurry;
    fetching.look();
  },
};

function respond(sessionId: number, reads: PartitionRead[], { metadata }: Services, caller: Caller): Response {
  const responses: { topic: string; topicId: string; partitions: PartitionRead[] }[] = [];
  let leaders: Set<number> | undefined;
  let last: FetchedPartition["topic"] | undefined;
  for (const read of reads) {
    const { topic } = read.fetched;
    if (topic === last) responses[responses.length - 1]!.partitions.push(read);
    else responses.push({ topic: topic.name, topicId: topic.id, partitions: [read] });
    last = topic;
    // KIP-951: a client with an old epoch is told the leader, and spared a Metadata request.
    if (read.error === Errors.FENCED_LEADER_EPOCH && caller.version >= FIRST_VERSION_WITH_LEADER_HINTS) {
      const { leader, leaderEpoch } = read.partition!.state;
      read.currentLeader = { leaderId: leader, leaderEpoch };
      (leaders ??= new Set()).add(leader);
    }
  }
  const nodeEndpoints =
    leaders && brokersSeenFrom(metadata.image, caller.origin).filter((it) => leaders.has(it.nodeId));
  return { sessionId, responses, nodeEndpoints };
}
