import { ZERO_UUID } from "../base/uuid.ts";
import { NO_LEADER, NO_NODES, type PartitionImage } from "../metadata/records.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { Errors } from "../protocol/errors.ts";
import { DescribeTopicPartitions } from "../protocol/messages/describe-topic-partitions.ts";
import { TOPIC_OPERATIONS } from "./authorized-operations.ts";
import { ClusterView, missingTopicEntry, type PartitionEntry, topicEntry } from "./cluster-view.ts";
import { serve } from "./handler.ts";

type Response = ResponseOf<typeof DescribeTopicPartitions>;
type Topic = Response["topics"][number];
type Cursor = NonNullable<Response["nextCursor"]>;

const START: Cursor = { topicName: "", partitionIndex: 0 };

/** Pages through partitions in the order of their topics' names (KIP-966). No topics means all. */
export const describeTopicPartitions = serve(DescribeTopicPartitions, (request, services, { origin }) => {
  const {
    config,
    metadata: { image },
  } = services;
  const asked = new Set(request.topics.map(({ name }) => name));
  const { cursor } = request;
  if (cursor !== null && (cursor.partitionIndex < 0 || (asked.size > 0 && !asked.has(cursor.topicName)))) {
    const refused = { error: Errors.INVALID_REQUEST, topicId: ZERO_UUID, isInternal: false, partitions: [] };
    return { topics: request.topics.map(({ name }) => ({ name, ...refused })) };
  }
  const limit = Math.min(request.responsePartitionLimit, config.broker["max.request.partition.size.limit"]);
  const names = [...(asked.size > 0 ? asked : image.topicsByName.keys())];
  return page(new ClusterView(services, origin), names, cursor ?? START, Math.max(1, limit));
});

function page(view: ClusterView, names: readonly string[], from: Cursor, limit: number): Response {
  const topics: Topic[] = [];
  let room = limit;
  for (const topicName of names.filter((name) => name >= from.topicName).sort()) {
    if (room === 0) return { topics, nextCursor: { topicName, partitionIndex: 0 } };
    const topic = view.image.topicsByName.get(topicName);
    if (topic === undefined) {
      topics.push(missingTopicEntry(topicName, TOPIC_OPERATIONS));
      continue;
    }
    const first = topicName === from.topicName ? from.partitionIndex : 0;
    const end = first + room;
    const partitions = view
      .partitions(topic, first, end)
      .map((entry) => describe(entry, topic.partitions[entry.partitionIndex]!));
    topics.push(topicEntry(topic, partitions, TOPIC_OPERATIONS));
    if (end < topic.partitions.length) return { topics, nextCursor: { topicName, partitionIndex: end } };
    room -= partitions.length;
  }
  return { topics };
}

/** Unlike Metadata, this API shows a missing leader by its id alone. */
function describe(entry: PartitionEntry, { elr, lastLeader }: PartitionImage): Topic["partitions"][number] {
  const lastKnownElr = lastLeader === NO_LEADER ? NO_NODES : [lastLeader];
  return { ...entry, error: Errors.NONE, eligibleLeaderReplicas: elr, lastKnownElr };
}
