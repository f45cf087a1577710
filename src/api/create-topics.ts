import { entryOf } from "../base/maps.ts";
import { randomUuid } from "../base/uuid.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { TopicImage } from "../metadata/image.ts";
import { dryRun } from "../metadata/records.ts";
import { decideCreation } from "../metadata/topic-creation.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { Refusal } from "../protocol/errors.ts";
import { CreateTopics } from "../protocol/messages/create-topics.ts";
import { serve } from "./handler.ts";
import { leadersServe } from "./new-leaders.ts";
import { describeSettings } from "./topic-settings.ts";

type Topic = ResponseOf<typeof CreateTopics>["topics"][number];

export const createTopics = serve(CreateTopics, async (request, services) => {
  const { metadata, config, host } = services;
  const result = await metadata.tryChange((image) => {
    const decision = decideCreation(image, request.topics, config, () => randomUuid(host));
    return request.validateOnly ? dryRun(decision) : decision;
  });
  if (result instanceof Refusal) return { topics: request.topics.map(({ name }) => refused(name, result)) };

  const ids = result.flatMap(({ outcome }) => (outcome instanceof Refusal ? [] : outcome.id));
  await leadersServe(services, ids, request.timeoutMs);

  const defaultsByFactor = new Map<number, Topic["configs"]>();
  const topics = result.map(({ name, outcome }): Topic => {
    if (outcome instanceof Refusal) return refused(name, outcome);
    const { id, partitions, configs } = outcome;
    const replicationFactor = partitions[0]!.replicas.length;
    const describe = (): Topic["configs"] => describeConfigs(config, outcome);
    return {
      name,
      topicId: id,
      numPartitions: partitions.length,
      replicationFactor,
      configs: configs.size === 0 ? entryOf(defaultsByFactor, replicationFactor, describe) : describe(),
    };
  });
  return { topics };
});

function refused(name: string, { error, errorMessage }: Refusal): Topic {
  return { name, error, errorMessage };
}

function describeConfigs(config: LiveConfig, topic: TopicImage): Topic["configs"] {
  return describeSettings(config, topic).map(({ name, value, readOnly, source, isSensitive }) => ({
    name,
    // Kafka echoes an override as it was written, and tidies it only in DescribeConfigs.
    value: topic.configs.get(name) ?? value,
    readOnly,
    configSource: source,
    isSensitive,
  }));
}
