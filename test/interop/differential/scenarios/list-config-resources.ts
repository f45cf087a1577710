import { ListConfigResources } from "../../../../src/protocol/messages/list-config-resources.ts";
import { createTopic, Resource } from "../requests.ts";
import { scenario } from "../scenario.ts";

export default [
  scenario(ListConfigResources, "by type", async (peer, v) => {
    await createTopic(peer);
    await createTopic(peer, { configs: { "retention.ms": 1000 } });
    const asked = {
      ...Object.fromEntries(Object.entries(Resource).map(([kind, type]) => [kind, [type]])),
      "every type": [],
      "a type twice": [Resource.BROKER, Resource.BROKER],
      "an unknown type": [Resource.BROKER, 3],
    };
    for (const [label, resourceTypes] of Object.entries(asked)) {
      await peer.ask(label, ListConfigResources, v, { resourceTypes }, (reply) => ({
        ...reply,
        configResources: reply.configResources.filter(
          ({ resourceType, resourceName }) => resourceType !== Resource.TOPIC || peer.owns(resourceName),
        ),
      }));
    }
  }),
];
