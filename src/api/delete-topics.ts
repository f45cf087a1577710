import { ZERO_UUID } from "../base/uuid.ts";
import type { MetadataImage } from "../metadata/image.ts";
import { decideDeletion, type Deletion, type TopicReference } from "../metadata/topic-deletion.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { DeleteTopics } from "../protocol/messages/delete-topics.ts";
import { type Access, check, denial } from "../security/acl/access.ts";
import { serve } from "./handler.ts";
import { screen } from "./screen.ts";

export const deleteTopics = serve(
  DeleteTopics,
  { judges: ["delete cluster", "delete topic", "describe topic"] },
  async (request, { metadata, config }, { version }, access) => {
    const topics = [...request.topics, ...request.topicNames.map((name) => ({ name, topicId: ZERO_UUID }))];
    const result = config.broker["delete.topic.enable"]
      ? await metadata.tryChange((image) => {
          const [allowed, denied] = screenDeletions(image, topics, access);
          const { records, result } = decideDeletion(image, allowed);
          return { records, result: [...denied, ...result] };
        })
      : deletionDisabled(version);
    const deletions = result instanceof Refusal ? topics.map((topic) => ({ ...topic, refusal: result })) : result;
    return {
      responses: deletions.map(({ name, topicId, refusal }) => ({
        name,
        topicId,
        error: refusal?.error,
        errorMessage: refusal?.errorMessage,
      })),
    };
  },
);

/** Only a client that may describe a topic learns whether it exists, or the name for its id. */
function screenDeletions(
  { topicsById, topicsByName }: MetadataImage,
  topics: readonly TopicReference[],
  access: Access<"delete cluster" | "delete topic" | "describe topic">,
): [TopicReference[], Deletion[]] {
  const nameOf = ({ name, topicId }: TopicReference): string | undefined => name ?? topicsById.get(topicId)?.name;
  const refusalOf = (topic: TopicReference): Refusal | undefined => {
    const name = nameOf(topic);
    if (name === undefined || access.holds("delete cluster")) return undefined;
    if (!access.may("describe topic", name)) return denial("delete topic");
    return topicsByName.has(name) ? check(access, "delete topic", name) : undefined;
  };
  return screen(topics, refusalOf, (topic, refusal) => {
    const name = nameOf(topic)!;
    return { ...topic, name: access.holds("describe topic", name) ? name : topic.name, refusal };
  });
}

/** Clients older than version 3 do not know the proper code. */
function deletionDisabled(version: number): Refusal {
  const error = version < 3 ? Errors.INVALID_REQUEST : Errors.TOPIC_DELETION_DISABLED;
  return new Refusal(error, "Topics cannot be deleted while delete.topic.enable is false.");
}
