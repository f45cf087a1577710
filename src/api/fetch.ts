import type { ResponseOf } from "../protocol/api.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { Fetch, isIsolationLevel } from "../protocol/messages/fetch.ts";
import { ConsumerAudience, FollowerAudience, readsByRack } from "../replication/audience.ts";
import { type FetchedPartition, followerIdOf } from "../replication/fetch-session.ts";
import { FetchSessions } from "../replication/fetch-sessions.ts";
import { Fetching } from "../replication/fetching.ts";
import type { PartitionRead } from "../replication/partition-read.ts";
import type { Partition } from "../replication/partition.ts";
import type { Caller, Handler } from "./handler.ts";
import { leaderHint, leadersNamed } from "./leader-hints.ts";
import type { Services } from "./services.ts";

type Response = ResponseOf<typeof Fetch>;

const FIRST_VERSION_WITH_IDS = 13;
const FIRST_VERSION_WITH_LEADER_HINTS = 16;

export const fetch: Handler<typeof Fetch, "read topic" | "cluster-action cluster"> = {
  api: Fetch,
  permission: { judges: ["read topic", "cluster-action cluster"] },
  start(request, services, exchange, access) {
    const { replicas, fetchSessions, config, host, turn } = services;
    const usesTopicIds = exchange.version >= FIRST_VERSION_WITH_IDS;
    const claimsToFollow = followerIdOf(request) >= 0;
    const follower =
      claimsToFollow && access.may("cluster-action cluster") ? new FollowerAudience(replicas, request) : undefined;
    const session = fetchSessions.open(request, usesTopicIds, follower?.isPeer === true, exchange.origin.principal);
    if (typeof session === "number") return exchange.respond({ error: session, responses: [] });
    if (!access.isUnlimited) session.judgeUnder(services.metadata.image.acls.version);

    const isFollower = follower !== undefined;
    session.isEager = isFollower && readsByRack(replicas.world);
    const resolve = ({ topic: { name, id }, wanted }: FetchedPartition): Partition | ErrorCode => {
      if (!isIsolationLevel(request.isolationLevel)) return Errors.INVALID_REQUEST;
      // The right can be lost while the fetch waits.
      const mayFollow = isFollower && access.may("cluster-action cluster");
      if (claimsToFollow && !mayFollow) return Errors.TOPIC_AUTHORIZATION_FAILED;
      const topic = replicas.topic(name, id);
      if (topic === undefined && usesTopicIds) return Errors.UNKNOWN_TOPIC_ID;
      if (!isFollower && !access.may("read topic", topic?.image.name ?? name)) return Errors.TOPIC_AUTHORIZATION_FAILED;
      return replicas.replica(topic, wanted.partition);
    };
    const maxBytes = Math.min(request.maxBytes, config.broker["fetch.max.bytes"]);
    const fetching = new Fetching(host.clock, turn, session, {
      maxWaitMs: exchange.abandoned ? 0 : request.maxWaitMs,
      remoteWaitMs: exchange.abandoned ? 0 : config.broker["remote.fetch.max.wait.ms"],
      minBytes: Math.min(request.minBytes, maxBytes),
      maxBytes,
      audience: follower ?? new ConsumerAudience(replicas.world, request),
      isIncremental: FetchSessions.isIncremental(request),
      resolve,
      finish: (reads) => exchange.respond(respond(session.id, reads, isFollower, services, exchange)),
    });
    exchange.onAbandon = fetching.hurry;
    if (follower !== undefined) {
      exchange.onFollowUp = fetching.hurry;
      exchange.onAbandon = () => {
        follower.hungUp();
        fetching.hurry();
      };
    }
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
  let hasHints = false;
  let last: FetchedPartition["topic"] | undefined;
  for (const read of unknownLast(reads)) {
    const { topic } = read.fetched;
    if (topic === last) responses[responses.length - 1]!.partitions.push(read);
    else responses.push({ topic: topic.name, topicId: topic.id, partitions: [read] });
    last = topic;
    if (read.error === Errors.NONE || caller.version < FIRST_VERSION_WITH_LEADER_HINTS) continue;
    read.currentLeader = leaderHint(read.error, image.topicsById.get(topic.id), read.partitionIndex);
    hasHints = !isFollower;
  }
  return { sessionId, responses, nodeEndpoints: hasHints ? leadersNamed(reads, image, caller.origin) : undefined };
}

/** Kafka's order: the partitions that exist, then unknown topic ids, then other unknown partitions. */
function unknownLast(reads: PartitionRead[]): PartitionRead[] {
  if (!reads.some((read) => read.isUnknown)) return reads;
  const rank = ({ isUnknown, error }: PartitionRead): number =>
    !isUnknown ? 0 : error === Errors.UNKNOWN_TOPIC_ID ? 1 : 2;
  return reads.sort((a, b) => rank(a) - rank(b));
}
