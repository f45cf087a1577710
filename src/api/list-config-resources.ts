import { isResourceType } from "../config/resources.ts";
import { ResourceType } from "../protocol/config-codes.ts";
import { Errors } from "../protocol/errors.ts";
import { ListConfigResources } from "../protocol/messages/list-config-resources.ts";
import { serve } from "./handler.ts";
import { onCluster } from "./permission.ts";

export const listConfigResources = serve(
  ListConfigResources,
  {
    ...onCluster("describe-configs", ({ error }) => ({ error, configResources: [] })),
    judges: ["describe topic", "describe-configs topic"],
  },
  ({ resourceTypes }, { metadata }, { version }, access) => {
    // Version 0 lists client metrics subscriptions (KIP-714), of which there are none.
    if (version === 0) return { configResources: [] };
    if (!resourceTypes.every(isResourceType)) return { error: Errors.UNSUPPORTED_VERSION, configResources: [] };

    const { brokers, topicsByName } = metadata.image;
    const isShown = (name: string): boolean =>
      access.holds("describe topic", name) || access.holds("describe-configs topic", name);
    const listed = (
      resourceType: number,
      names: Iterable<string | number>,
    ): { resourceType: number; resourceName: string }[] =>
      resourceTypes.length === 0 || resourceTypes.includes(resourceType)
        ? Array.from(names, (name) => ({ resourceType, resourceName: String(name) }))
        : [];
    return {
      configResources: [
        ...listed(ResourceType.GROUP, metadata.image.configuredGroups()),
        ...listed(ResourceType.BROKER_LOGGER, brokers.keys()),
        ...listed(ResourceType.BROKER, brokers.keys()),
        ...listed(ResourceType.TOPIC, [...topicsByName.keys()].filter(isShown)),
      ],
    };
  },
);
