import { ZERO_UUID } from "../base/uuid.ts";
import { decideDeletion } from "../metadata/topic-deletion.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { DeleteTopics } from "../protocol/messages/delete-topics.ts";
import { serve } from "./handler.ts";

export const deleteTopics = serve(DeleteTopics, async (request, { metadata, config }, { version }) => {
  const topics = [...request.topics, ...request.topicNames.map((name) => ({ name, topicId: ZERO_UUID }))];
  const result = config.broker["delete.topic.enable"]
    ? await metadata.tryChange((image) => decideDeletion(image, topics))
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
});

/** Clients older than version 3 do not know the proper code. */
function deletionDisabled(version: number): Refusal {
  const error = version < 3 ? Errors.INVALID_REQUEST : Errors.TOPIC_DELETION_DISABLED;
  return new Refusal(error, "Topics cannot be deleted while delete.topic.enable is false.");
}
