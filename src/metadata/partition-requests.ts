import { Errors, Refusal } from "../protocol/errors.ts";
import type { MetadataImage, TopicImage } from "./image.ts";
import { NO_SUCH_TOPIC } from "./topic-names.ts";

const NO_SUCH_PARTITION = new Refusal(Errors.UNKNOWN_TOPIC_OR_PARTITION, "The topic has no such partition.");

/** What became of each partition that a request names under one topic. */
export interface TopicOutcomes {
  readonly name: string;
  readonly partitions: readonly { readonly partition: number; readonly refusal: Refusal | undefined }[];
}

/** The topic, if it has that partition. */
export function topicWith(image: MetadataImage, name: string, partition: number): TopicImage | Refusal {
  const topic = image.topicsByName.get(name);
  if (topic === undefined) return NO_SUCH_TOPIC;
  return topic.partitions[partition] === undefined ? NO_SUCH_PARTITION : topic;
}
