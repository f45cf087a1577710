import { randomUuid } from "../base/uuid.ts";
import { MAX_PARTITIONS_PER_REQUEST } from "../metadata/partition-limits.ts";
import { decideCreation, UNSET } from "../metadata/topic-creation.ts";
import { checkTopicName, isInternalTopic } from "../metadata/topic-names.ts";
import { Refusal } from "../protocol/errors.ts";
import { type Access, check } from "../security/acl/access.ts";
import type { Services } from "./services.ts";

export function checkCreation(access: Access<"create cluster" | "create topic">, name: string): Refusal | undefined {
  return access.holds("create cluster") ? undefined : check(access, "create topic", name);
}

/**
 * Creates those of the topics that are missing, with the broker's defaults, or returns undefined if there is nothing
 * to do. Internal topics need settings of their own, and are left to their coordinators. As in Kafka, the client
 * sees a failure only as a topic that is still unknown.
 */
export function autoCreate(names: readonly string[], { metadata, config, host }: Services): Promise<void> | undefined {
  const topics = names
    .filter((name) => !metadata.image.topicsByName.has(name) && !isInternalTopic(name) && !checkTopicName(name))
    // The rest are created when the client asks again.
    .slice(0, Math.max(1, MAX_PARTITIONS_PER_REQUEST / config.broker["num.partitions"]))
    .map((name) => ({ name, numPartitions: UNSET, replicationFactor: UNSET, assignments: [], configs: [] }));
  if (topics.length === 0) return undefined;

  return metadata
    .tryChange((image) => decideCreation(image, topics, config, () => randomUuid(host)))
    .then((result) => {
      const creations = result instanceof Refusal ? [{ name: topics[0]!.name, outcome: result }] : result;
      const failed = creations.find(({ name }) => !metadata.image.topicsByName.has(name));
      if (failed?.outcome instanceof Refusal) {
        host.logger.warn(`Topic '${failed.name}' was not created on first use. ${failed.outcome.errorMessage}`);
      }
    });
}
