import { entryOf } from "../base/maps.ts";
import { randomUuid } from "../base/uuid.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { TopicImage } from "../metadata/image.ts";
import { dryRun } from "../metadata/records.ts";
import { type Creation, decideCreation } from "../metadata/topic-creation.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { CREATED_TOPIC, CreateTopics } from "../protocol/messages/create-topics.ts";
import type { Written } from "../protocol/schema.ts";
import { checkCreation } from "./auto-create.ts";
import { serve } from "./handler.ts";
import { LongList } from "./long-list.ts";
import { leadersServe } from "./new-leaders.ts";
import { screen } from "./screen.ts";
import { describeSettings } from "./topic-settings.ts";

type Topic = Written<typeof CREATED_TOPIC>;

const TOPICS = new LongList(CreateTopics, CREATED_TOPIC);

export const createTopics = serve(
  CreateTopics,
  { judges: ["create cluster", "create topic", "describe-configs topic", "describe topic"] },
  async (request, services, { version }, access) => {
    const { metadata, config, host } = services;
    const [wanted, denied] = screen(
      request.topics,
      ({ name }) => checkCreation(access, name),
      ({ name }, outcome): Creation => ({ name, outcome }),
    );
    const isShown = (name: string): boolean => access.holds("describe topic", name);
    const result = await metadata.tryChange(function* (image) {
      const decision = yield* decideCreation(image, wanted, config, () => randomUuid(host), isShown);
      return request.validateOnly ? dryRun(decision) : decision;
    });
    const creations: Creation[] =
      result instanceof Refusal ? wanted.map(({ name }) => ({ name, outcome: result })) : result;

    const ids = creations.flatMap(({ outcome }) => (outcome instanceof Refusal ? [] : outcome.id));
    await leadersServe(services, ids, request.timeoutMs);

    const defaultsByFactor = new Map<number, Topic["configs"]>();
    const topics = await TOPICS.of(services, version, [...creations, ...denied], ({ name, outcome }): Topic => {
      if (outcome instanceof Refusal) return { name, error: outcome.error, errorMessage: outcome.errorMessage };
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
    return { topics };
  },
);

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
