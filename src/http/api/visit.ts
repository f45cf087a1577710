// The metadata is read where it lies, since a copy of 10,000 partitions for each poll would be slow. No handler
// guards that, so it is reached through these functions, which ask the authorizer.
import { brokerError } from "../../client/errors.ts";
import { quoted } from "../../config/setting.ts";
import type { TopicImage } from "../../metadata/image.ts";
import { Errors } from "../../protocol/errors.ts";
import { denial, partsOf, type Right } from "../../security/acl/access.ts";
import type { HttpEnv } from "../context.ts";

/** Who asks, and the means to answer. */
export type Visit = Readonly<HttpEnv["Variables"]>;

export function holds({ services, asker }: Pick<Visit, "services" | "asker">, right: Right, name: string): boolean {
  const { operation, type } = partsOf(right);
  return services.authorizer.allows(asker, operation, type, name);
}

export function demand(visit: Visit, right: Right, name: string): void {
  if (holds(visit, right, name)) return;
  const { error, errorMessage } = denial(right);
  throw brokerError(error, `Access to ${quoted(name)} is denied`, errorMessage);
}

export function visibleTopics(visit: Visit): TopicImage[] {
  const topics = [...visit.services.metadata.image.topicsByName.values()];
  return topics.filter(({ name }) => holds(visit, "describe topic", name));
}

/** Whether it exists is told only to those who may describe it. */
export function topicNamed(visit: Visit, name: string): TopicImage {
  demand(visit, "describe topic", name);
  const topic = visit.services.metadata.image.topicsByName.get(name);
  if (topic === undefined) throw brokerError(Errors.UNKNOWN_TOPIC_OR_PARTITION, `There is no topic ${quoted(name)}`);
  return topic;
}

export function checkPartition({ name, partitions }: TopicImage, partition: number | undefined): void {
  if (partition === undefined || partition < partitions.length) return;
  throw brokerError(Errors.UNKNOWN_TOPIC_OR_PARTITION, `The last partition of ${name} is ${partitions.length - 1}`);
}
