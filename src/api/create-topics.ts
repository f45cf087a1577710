import { randomUuid } from "../base/uuid.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { Configs } from "../metadata/image.ts";
import { dryRun } from "../metadata/records.ts";
import { decideCreation } from "../metadata/topic-creation.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { Refusal } from "../protocol/errors.ts";
import { CreateTopics } from "../protocol/messages/create-topics.ts";
import { serve } from "./handler.ts";

type Topic = ResponseOf<typeof CreateTopics>["topics"][number];

/** Answers once the topics are stored and served, whatever the request's timeout. */
export const createTopics = serve(CreateTopics, async (request, { metadata, config, host }) => {
  const result = await metadata.tryChange((image) => {
    const decision = decideCreation(image, request.topics, config, () => randomUuid(host));
    return request.validateOnly ? dryRun(decision) : decision;
  });
  if (result instanceof Refusal) return { topics: request.topics.map(({ name }) => refused(name, result)) };

  const defaults = describeConfigs(config, new Map());
  const topics = result.map(({ name, outcome }): Topic => {
    if (outcome instanceof Refusal) return refused(name, outcome);
    const { id, partitions, configs } = outcome;
    return {
      name,
      topicId: id,
      numPartitions: partitions.length,
      replicationFactor: partitions[0]!.replicas.length,
      configs: configs.size === 0 ? defaults : describeConfigs(config, configs),
    };
  });
  return { topics };
});

function refused(name: string, { error, errorMessage }: Refusal): Topic {
  return { name, error, errorMessage };
}

function describeConfigs(config: LiveConfig, overrides: Configs): Topic["configs"] {
  return config.describeTopic(overrides).map(({ name, value, readOnly, source, isSensitive }) => ({
    name,
    // Kafka echoes an override as it was written, and tidies it only in DescribeConfigs.
    value: overrides.get(name) ?? value,
    readOnly,
    configSource: source,
    isSensitive,
  }));
}
