import { andThen, type MaybePromise } from "../base/maybe-promise.ts";
import { type Uuid, ZERO_UUID } from "../base/uuid.ts";
import type { MetadataImage, TopicImage } from "../metadata/image.ts";
import type { RequestOf, ResponseOf } from "../protocol/api.ts";
import { type ErrorCode, Errors, type Refusal } from "../protocol/errors.ts";
import { Metadata, METADATA_TOPIC } from "../protocol/messages/metadata.ts";
import { OPERATIONS_OMITTED } from "../protocol/operations.ts";
import type { Written } from "../protocol/schema.ts";
import { type Access, check } from "../security/acl/access.ts";
import { clusterOperations } from "./authorized-operations.ts";
import { autoCreate, checkCreation } from "./auto-create.ts";
import { ClusterView, deniedTopicEntry, missingTopicEntry, type PartitionEntry, topicEntry } from "./cluster-view.ts";
import { serve } from "./handler.ts";
import { LongList } from "./long-list.ts";
import { screen } from "./screen.ts";

type Response = ResponseOf<typeof Metadata>;
type Topic = Written<typeof METADATA_TOPIC>;

const TOPICS = new LongList(Metadata, METADATA_TOPIC);

/** Versions 10 and 11 have the field, but may not use it. */
const FIRST_VERSION_WITH_IDS = 12;
const FIRST_VERSION_WITH_LISTENER_ERROR = 6;

export const metadata = serve(
  Metadata,
  { judges: ["describe topic", "create cluster", "create topic", "describe cluster"] },
  (request, services, { version, origin }, access) => {
    const { image } = services.metadata;
    const operations = (name: string): number =>
      request.includeTopicAuthorizedOperations ? access.operationsOn("topic", name) : OPERATIONS_OMITTED;
    /** Takes the topics that exist, and the entries of those that do not. */
    const respond = (topics: readonly (TopicImage | Topic)[]): MaybePromise<Response> => {
      const view = new ClusterView(services, origin);
      const { brokers, controllerId } = view;
      const describe = (topic: TopicImage | Topic): Topic =>
        "id" in topic ? topicEntry(topic, partitionsOf(topic, view, version), operations(topic.name)) : topic;
      return andThen(TOPICS.of(services, version, topics, describe), (described) => ({
        brokers,
        clusterId: image.clusterId,
        controllerId,
        topics: described,
        clusterAuthorizedOperations: clusterOperations(access, request.includeClusterAuthorizedOperations),
      }));
    };

    const { topics } = request;
    if (topics === null || (version === 0 && topics.length === 0)) {
      return respond([...image.topicsByName.values()].filter(({ name }) => access.holds("describe topic", name)));
    }
    const ids = new Set(topics.map(({ topicId }) => topicId).filter((id) => id !== ZERO_UUID));
    const lacksName = topics.some(({ name }) => name === null);
    if (version < FIRST_VERSION_WITH_IDS && (ids.size > 0 || lacksName)) return refuse(topics, Errors.INVALID_REQUEST);
    // One id is enough for Kafka to ignore all the names.
    if (ids.size > 0) return respond(Array.from(ids, (id) => byId(id, image, access)));
    if (lacksName) return refuse(topics, Errors.UNKNOWN_SERVER_ERROR);

    const creates = request.allowAutoTopicCreation && services.config.broker["auto.create.topics.enable"];
    const checkName = (name: string): Refusal | undefined =>
      check(access, "describe topic", name) ??
      (creates && !image.topicsByName.has(name) ? checkCreation(access, name) : undefined);
    const [names, denied] = screen(new Set(topics.map(({ name }) => name!)), checkName, deniedTopicEntry);
    return andThen(creates ? autoCreate(names, services) : undefined, () =>
      respond([
        ...names.map((name) => image.topicsByName.get(name) ?? missingTopicEntry(name, operations(name))),
        ...denied,
      ]),
    );
  },
);

function byId(topicId: Uuid, { topicsById }: MetadataImage, access: Access<"describe topic">): TopicImage | Topic {
  const topic = topicsById.get(topicId);
  if (topic !== undefined && access.may("describe topic", topic.name)) return topic;
  const error = topic === undefined ? Errors.UNKNOWN_TOPIC_ID : Errors.TOPIC_AUTHORIZATION_FAILED;
  return { error, name: null, topicId, partitions: [] };
}

/** Old versions lack an error code, and the first may name no broker that the reply does not list. */
function partitionsOf(topic: TopicImage, view: ClusterView, version: number): PartitionEntry[] {
  const entries = view.partitions(topic);
  if (version >= FIRST_VERSION_WITH_LISTENER_ERROR) return entries;
  const shown = (nodeIds: readonly number[]): readonly number[] =>
    version > 0 ? nodeIds : nodeIds.filter((id) => view.canReach(id));
  return entries.map((entry) => {
    if (entry.error === Errors.NONE && entry.offlineReplicas.length === 0) return entry;
    const replicaNodes = shown(entry.replicaNodes);
    const whenLed = replicaNodes.length < entry.replicaNodes.length ? Errors.REPLICA_NOT_AVAILABLE : Errors.NONE;
    const error = entry.error === Errors.NONE ? whenLed : Errors.LEADER_NOT_AVAILABLE;
    return { ...entry, error, replicaNodes, isrNodes: shown(entry.isrNodes) };
  });
}

function refuse(topics: NonNullable<RequestOf<typeof Metadata>["topics"]>, error: ErrorCode): Response {
  return {
    error,
    brokers: [],
    topics: topics.map(({ name, topicId }) => ({ error, name: name ?? "", topicId, partitions: [] })),
  };
}
