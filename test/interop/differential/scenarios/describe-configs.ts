import { DescribeConfigs } from "../../../../src/protocol/messages/describe-configs.ts";
import { errorsIn } from "../normalise.ts";
import type { Peer } from "../peer.ts";
import { createTopic, Resource, UNKNOWN_TOPIC } from "../requests.ts";
import { scenario } from "../scenario.ts";

function resource(resourceType: number, resourceName: string, configurationKeys: string[] | null = null) {
  return { resourceType, resourceName, configurationKeys };
}

function asking(peer: Peer, version: number) {
  return (label: string, resources: ReturnType<typeof resource>[], options = {}) =>
    peer.ask(label, DescribeConfigs, version, { resources, includeSynonyms: false, ...options });
}

const EVERYTHING = { includeSynonyms: true, includeDocumentation: true };

export default [
  scenario(DescribeConfigs, "topics", async (peer, v) => {
    const ask = asking(peer, v);
    const configs = { "retention.ms": 1000, "cleanup.policy": "compact", "segment.bytes": 2 ** 30 };
    const topic = (keys: string[] | null) => resource(Resource.TOPIC, name, keys);
    const { name } = await createTopic(peer, { configs });
    await ask("every setting", [topic(null)]);
    await ask("with synonyms and documentation", [topic(null)], EVERYTHING);
    await ask("an empty list of names", [topic([])]);
    await ask("some names", [topic(["retention.ms", "no.such.setting", "log.retention.ms", "flush.ms", "flush.ms"])]);
    await ask("a topic twice", [topic(["retention.ms"]), topic(["flush.ms"])]);
    await ask(
      "unknown and illegal",
      [UNKNOWN_TOPIC.name, "a b", ""].map((name) => resource(Resource.TOPIC, name)),
    );
  }),

  scenario(DescribeConfigs, "brokers", async (peer, v) => {
    const ask = asking(peer, v);
    await ask("every setting", [resource(Resource.BROKER, "1")], EVERYTHING);
    await ask("some names", [resource(Resource.BROKER, "1", ["num.partitions", "retention.ms", "log.segment.bytes"])]);
    await ask("the cluster's defaults", [resource(Resource.BROKER, "")], EVERYTHING);
    await ask(
      "other brokers",
      ["2", "-1", "one"].map((name) => resource(Resource.BROKER, name)),
    );
  }),

  scenario(DescribeConfigs, "other resources", async (peer, v) => {
    const ask = asking(peer, v);
    await ask("none", []);
    for (const kind of ["BROKER_LOGGER", "CLIENT_METRICS", "GROUP"] as const) {
      await peer.ask(
        kind,
        DescribeConfigs,
        v,
        { resources: [resource(Resource[kind], "1")], includeSynonyms: false },
        errorsIn,
      );
    }
    for (const type of [0, 3]) {
      await ask(`type ${type}`, [resource(type, "x"), resource(Resource.BROKER, "1", ["num.partitions"])]);
    }
  }),
];
