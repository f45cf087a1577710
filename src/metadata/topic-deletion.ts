import { type Uuid, ZERO_UUID } from "../base/uuid.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { DUPLICATE_TOPIC, splitDuplicates } from "./duplicates.ts";
import type { MetadataImage } from "./image.ts";
import type { Decision, MetadataRecord } from "./records.ts";
import { NO_SUCH_TOPIC } from "./topic-names.ts";

const NAME_OR_ID = new Refusal(Errors.INVALID_REQUEST, "Give either a topic's name or its id.");
const NO_SUCH_ID = new Refusal(Errors.UNKNOWN_TOPIC_ID, "No topic has this id.");

/** A topic by its name and `ZERO_UUID`, or by null and its id. */
export interface TopicReference {
  readonly name: string | null;
  readonly topicId: Uuid;
}

/** Holds both name and id where the topic was found. */
export interface Deletion extends TopicReference {
  readonly refusal?: Refusal;
}

/** Each topic succeeds or fails by itself. One that is listed twice, in whichever way, stays. */
export function decideDeletion(image: MetadataImage, topics: readonly TopicReference[]): Decision<Deletion[]> {
  const result: Deletion[] = [];
  const names: string[] = [];
  const ids: Uuid[] = [];
  for (const { name, topicId } of topics) {
    if ((name === null) === (topicId === ZERO_UUID)) result.push({ name, topicId, refusal: NAME_OR_ID });
    else if (name === null) ids.push(topicId);
    else names.push(name);
  }
  const byName = splitDuplicates(names, (name) => name);
  const byId = splitDuplicates(ids, (id) => id);
  for (const name of byName.repeated) result.push({ name, topicId: ZERO_UUID, refusal: DUPLICATE_TOPIC });
  for (const topicId of byId.repeated) result.push({ name: null, topicId, refusal: DUPLICATE_TOPIC });

  const listedIds = new Set(ids);
  const doomedIds = new Set(byId.unique);
  for (const name of byName.unique) {
    const topicId = image.topicsByName.get(name)?.id;
    if (topicId === undefined) {
      result.push({ name, topicId: ZERO_UUID, refusal: NO_SUCH_TOPIC });
    } else if (listedIds.has(topicId)) {
      doomedIds.delete(topicId);
      result.push({ name, topicId, refusal: DUPLICATE_TOPIC });
    } else {
      doomedIds.add(topicId);
    }
  }

  const records: MetadataRecord[] = [];
  for (const topicId of doomedIds) {
    const name = image.topicsById.get(topicId)?.name;
    result.push(name === undefined ? { name: null, topicId, refusal: NO_SUCH_ID } : { name, topicId });
    if (name !== undefined) records.push({ type: "topic-deleted", id: topicId });
  }
  return { records, result };
}
