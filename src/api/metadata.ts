import { andThen } from "../base/maybe-promise.ts";
import { type Uuid, ZERO_UUID } from "../base/uuid.ts";
import type { TopicImage } from "../metadata/image.ts";
import type { RequestOf, ResponseOf } from "../protocol/api.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { Metadata } from "../protocol/messages/metadata.ts";
import { OPERATIONS_OMITTED } from "../protocol/operations.ts";
import { CLUSTER_OPERATIONS, TOPIC_OPERATIONS } from "./authorized-operations.ts";
import { autoCreate } from "./auto-create.ts";
import { brokersSeenFrom, missingTopicEntry, partitionEntries, topicEntry } from "./cluster-view.ts";
import { serve } from "./handler.ts";
import type { Services } from "./services.ts";

type Response = ResponseOf<typeof Metadata>;
type Topic = Response["topics"][number];

/** Versions 10 and 11 have the field, but may not use it. */
const FIRST_VERSION_WITH_IDS = 12;

export const metadata = serve(Metadata, (request, services, { version, origin }) => {
  const { image, controllerId } = services.metadata;
  const operations = request.includeTopicAuthorizedOperations ? TOPIC_OPERATIONS : OPERATIONS_OMITTED;
  const respond = (topics: Topic[]): Response => ({
    brokers: brokersSeenFrom(image, origin),
    clusterId: image.clusterId,
    controllerId,
    topics,
    clusterAuthorizedOperations: request.includeClusterAuthorizedOperations ? CLUSTER_OPERATIONS : OPERATIONS_OMITTED,
  });

  const { topics } = request;
  if (topics === null || (version === 0 && topics.length === 0)) {
    return respond(Array.from(image.topicsByName.values(), (topic) => describe(services, topic, operations)));
  }
  const ids = new Set(topics.map(({ topicId }) => topicId).filter((id) => id !== ZERO_UUID));
  const lacksName = topics.some(({ name }) => name === null);
  if (version < FIRST_VERSION_WITH_IDS && (ids.size > 0 || lacksName)) return refuse(topics, Errors.INVALID_REQUEST);
  // One id is enough for Kafka to ignore all the names.
  if (ids.size > 0) return respond(Array.from(ids, (id) => describeById(services, id, operations)));
  if (lacksName) return refuse(topics, Errors.UNKNOWN_SERVER_ERROR);

  const names = [...new Set(topics.map(({ name }) => name!))];
  return andThen(request.allowAutoTopicCreation ? autoCreate(names, services) : undefined, () =>
    respond(names.map((name) => describeByName(services, name, operations))),
  );
});

function describeByName(services: Services, name: string, operations: number): Topic {
  const topic = services.metadata.image.topicsByName.get(name);
  return topic === undefined ? missingTopicEntry(name, operations) : describe(services, topic, operations);
}

function describeById(services: Services, topicId: Uuid, operations: number): Topic {
  const topic = services.metadata.image.topicsById.get(topicId);
  if (topic === undefined) return { error: Errors.UNKNOWN_TOPIC_ID, name: null, topicId, partitions: [] };
  return describe(services, topic, operations);
}

function describe(services: Services, topic: TopicImage, operations: number): Topic {
  return topicEntry(topic, partitionEntries(services, topic), operations);
}

function refuse(topics: NonNullable<RequestOf<typeof Metadata>["topics"]>, error: ErrorCode): Response {
  return {
    error,
    brokers: [],
    topics: topics.map(({ name, topicId }) => ({ error, name: name ?? "", topicId, partitions: [] })),
  };
}
