import { entryOf } from "../base/maps.ts";
import { randomUuid } from "../base/uuid.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { TopicImage } from "../metadata/image.ts";
import { dryRun } from "../metadata/records.ts";
import { decideCreation } from "../metadata/topic-creation.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { CreateTopics } from "../protocol/messages/create-topics.ts";
import { checkCreation } from "./auto-create.ts";
import { serve } from "./handler.ts";
import { leadersServe } from "./new-leaders.ts";
import { screen } from "./screen.ts";
import { describeSettings } from "./topic-settings.ts";

type Topic = ResponseOf<typeof CreateTopics>["topics"][number];

export const createTopics = serve(
  CreateTopics,
  { judges: ["create cluster", "create topic", "describe-configs topic", "describe topic"] },
  async (request, services, _, access) => {
    const { metadata, config, host } = services;
    const [wanted, denied] = screen(
      request.topics,
      ({ name }) => checkCreation(access, name),
      ({ name }, refusal) => refused(name, refusal),
    );
    const isShown = (name: string): boolean => access.holds("describe topic", name);
    const result = await metadata.tryChange((image) => {
      const decision = decideCreation(image, wanted, config, () => randomUuid(host), isShown);
      return request.validateOnly ? dryRun(decision) : decision;
    });
    if (result instanceof Refusal) return { topics: [...wanted.map(({ name }) => refused(name, result)), ...denied] };

    const ids = result.flatMap(({ outcome }) => (outcome instanceof Refusal ? [] : outcome.id));
    await leadersServe(services, ids, request.timeoutMs);

    const defaultsByFactor = new Map<number, Topic["configs"]>();
    const topics = result.map(({ name, outcome }): Topic => {
      if (outcome instanceof Refusal) return refused(name, outcome);
      const { id, partitions, configs } = outcome;
      if (!access.holds("describe-configs topic", name))
        return { name, topicId: id, topicConfigError: Errors.TOPIC_AUTHORIZATION_FAILED };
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
    return { topics: [...topics, ...denied] };
  },
);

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
