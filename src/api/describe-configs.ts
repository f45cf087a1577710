import {
  describeBroker,
  describeClusterDefaults,
  describeLoggers,
  type Description,
  fromMainSynonym,
} from "../config/describe.ts";
import { describeGroup } from "../config/group-configs.ts";
import { checkBrokerName, isResourceType, NO_GROUP_ID, unservedResourceType } from "../config/resources.ts";
import type { ValueKind } from "../config/value-types.ts";
import { checkTopicName, NO_SUCH_TOPIC } from "../metadata/topic-names.ts";
import { ResourceType } from "../protocol/config-codes.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { DESCRIBED_RESOURCE, DescribeConfigs } from "../protocol/messages/describe-configs.ts";
import { checkConfigRight, configRights } from "./config-rights.ts";
import { serve } from "./handler.ts";
import { LongList } from "./long-list.ts";
import type { Services } from "./services.ts";
import { describeSettings } from "./topic-settings.ts";

const CONFIG_TYPES: Record<ValueKind, number> = {
  boolean: 1,
  string: 2,
  int: 3,
  short: 4,
  long: 5,
  double: 6,
  list: 7,
  class: 8,
  password: 9,
};

/** A few bytes ask for kilobytes, so a reply describes at most this many resources more than there are topics. */
const SPARE_DESCRIPTIONS = 100;
const TOO_REPETITIVE = new Refusal(Errors.INVALID_REQUEST, "The request names the same resources too many times.");

const RESULTS = new LongList(DescribeConfigs, DESCRIBED_RESOURCE);

export const describeConfigs = serve(
  DescribeConfigs,
  { judges: configRights("describe-configs") },
  async (request, services, { version }, access) => {
    // As in Kafka, one resource of an unknown type fails them all.
    const stray = request.resources.find(({ resourceType }) => !isResourceType(resourceType));
    const malformed = stray && unservedResourceType(stray.resourceType);
    let allowance = services.metadata.image.topicsByName.size + SPARE_DESCRIPTIONS;

    return {
      results: await RESULTS.of(
        services,
        version,
        request.resources,
        ({ resourceType, resourceName, configurationKeys }) => {
          const all =
            malformed ??
            checkConfigRight(access, "describe-configs", { resourceType, resourceName }) ??
            (allowance > 0 ? describe(resourceType, resourceName, services) : TOO_REPETITIVE);
          if (all instanceof Refusal) {
            return { resourceType, resourceName, error: all.error, errorMessage: all.errorMessage, configs: [] };
          }
          if (resourceType !== ResourceType.GROUP) allowance--;
          const keys = new Set(configurationKeys);
          const wanted = keys.size === 0 ? all : all.filter(({ name }) => keys.has(name));
          const configs = wanted.map(
            ({ name, value, readOnly, source, isSensitive, synonyms, kind, documentation }) => ({
              name,
              value,
              readOnly,
              configSource: source,
              isSensitive,
              synonyms: request.includeSynonyms ? synonyms : [],
              configType: CONFIG_TYPES[kind],
              documentation: request.includeDocumentation ? documentation : null,
            }),
          );
          return { resourceType, resourceName, errorMessage: "", configs };
        },
      ),
    };
  },
);

function describe(type: number, name: string, { config, host, metadata, nodeId }: Services): Description[] | Refusal {
  switch (type) {
    case ResourceType.TOPIC: {
      const topic = metadata.image.topicsByName.get(name);
      if (topic === undefined) return checkTopicName(name) ?? NO_SUCH_TOPIC;
      return describeSettings(config, topic).map(fromMainSynonym);
    }
    case ResourceType.BROKER:
      if (name === "") return describeClusterDefaults(config.layers);
      return checkBrokerName(name, nodeId) ?? describeBroker(config.layers);
    case ResourceType.BROKER_LOGGER:
      return checkBrokerName(name, nodeId) ?? describeLoggers(host.logger.level ?? config.broker["logger.level"]);
    case ResourceType.GROUP:
      return name === "" ? NO_GROUP_ID : describeGroup(config.layers, metadata.image.groupConfigs(name));
    default:
      return unservedResourceType(type);
  }
}
