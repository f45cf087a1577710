import { ZERO_UUID } from "../base/uuid.ts";
import { NO_LEADER, NO_NODES, type PartitionImage } from "../metadata/records.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { Errors } from "../protocol/errors.ts";
import { DescribeTopicPartitions } from "../protocol/messages/describe-topic-partitions.ts";
import { type Access, check } from "../security/acl/access.ts";
import { ClusterView, deniedTopicEntry, missingTopicEntry, type PartitionEntry, topicEntry } from "./cluster-view.ts";
import { serve } from "./handler.ts";
import { screen } from "./screen.ts";

type Response = ResponseOf<typeof DescribeTopicPartitions>;
type Topic = Response["topics"][number];
type Cursor = NonNullable<Response["nextCursor"]>;

const START: Cursor = { topicName: "", partitionIndex: 0 };

/** Pages through partitions in the order of their topics' names (KIP-966). No topics means all. */
export const describeTopicPartitions = serve(
  DescribeTopicPartitions,
  { judges: ["describe topic"] },
  (request, services, { origin }, access) => {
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
    const from = cursor ?? START;
    const [names, denied] =
      asked.size > 0
        ? screen(
            [...asked].filter((name) => name >= from.topicName),
            (name) => check(access, "describe topic", name),
            deniedTopicEntry,
          )
        : [
            [...image.topicsByName.keys()].filter(
              (name) => name >= from.topicName && access.holds("describe topic", name),
            ),
            [],
          ];
    const response = page(new ClusterView(services, origin), names.sort(), from, Math.max(1, limit), access);
    return { ...response, topics: [...response.topics, ...denied] };
  },
);

function page(
  view: ClusterView,
  names: readonly string[],
  from: Cursor,
  limit: number,
  access: Access<never>,
): Response {
  const topics: Topic[] = [];
  let room = limit;
  for (const topicName of names) {
    if (room === 0) return { topics, nextCursor: { topicName, partitionIndex: 0 } };
    const topic = view.image.topicsByName.get(topicName);
    const operations = access.operationsOn("topic", topicName);
    if (topic === undefined) {
      topics.push(missingTopicEntry(topicName, operations));
      continue;
    }
    const first = topicName === from.topicName ? from.partitionIndex : 0;
    const end = first + room;
    const partitions = view
      .partitions(topic, first, end)
      .map((entry) => describe(entry, topic.partitions[entry.partitionIndex]!));
    topics.push(topicEntry(topic, partitions, operations));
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
