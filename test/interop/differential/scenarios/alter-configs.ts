import { AlterConfigs } from "../../../../src/protocol/messages/alter-configs.ts";
import { errorsIn } from "../normalise.ts";
import type { Peer } from "../peer.ts";
import { compareConfigs, configList, createTopic, Resource, type Settings, UNKNOWN_TOPIC } from "../requests.ts";
import { scenario } from "../scenario.ts";

function change(resourceType: number, resourceName: string, settings: Settings) {
  return { resourceType, resourceName, configs: configList(settings) };
}

/** Compares the reply, and then the watched settings. */
function altering(peer: Peer, version: number, watched: Parameters<typeof compareConfigs>[2], names: string[]) {
  return async (label: string, resources: ReturnType<typeof change>[], validateOnly = false) => {
    await peer.ask(label, AlterConfigs, version, { resources, validateOnly });
    await compareConfigs(peer, `${label}: the settings`, watched, names);
  };
}

export default [
  scenario(AlterConfigs, "topics", async (peer, v) => {
    const { name } = await createTopic(peer, { configs: { "flush.ms": 5 } });
    const topic = (settings: Settings, resourceName = name) => change(Resource.TOPIC, resourceName, settings);
    const alter = altering(peer, v, topic({}), ["retention.ms", "flush.ms"]);
    await alter("none", []);
    await alter("validation only", [topic({ "retention.ms": 1 })], true);
    await alter("it replaces them all", [topic({ "retention.ms": 1000 })]);
    await alter("a bad value", [topic({ "flush.ms": 7, "retention.ms": "soon" })]);
    await alter("an unknown setting", [topic({ "no.such.setting": 1 })]);
    await alter("a null value", [topic({ "retention.ms": null })]);
    await alter("a setting twice", [
      { ...topic({}), configs: ["1", "2"].map((value) => ({ name: "flush.ms", value })) },
    ]);
    await alter("unknown topics", [topic({}, UNKNOWN_TOPIC.name), topic({ "flush.ms": 9 }), topic({}, "")]);
    await alter("other resources", [change(3, "x", {}), change(Resource.BROKER_LOGGER, "1", {})]);
    await alter("no settings", [topic({})]);

    peer.kafkaHangs = true;
    const resources = [topic({ "flush.ms": 1 }), topic({ "flush.ms": 2 })];
    await peer.ask("a topic twice", AlterConfigs, v, { resources, validateOnly: false }, errorsIn);
  }),

  scenario(
    AlterConfigs,
    "brokers",
    async (peer, v) => {
      const broker = (settings: Settings, id = "1") => change(Resource.BROKER, id, settings);
      const alter = altering(peer, v, broker({}), ["log.retention.ms", "message.max.bytes"]);
      await alter("this broker", [broker({ "log.retention.ms": 2 ** 40, "message.max.bytes": 2e6 })]);
      await alter("it replaces them all", [broker({ "message.max.bytes": 3e6 })]);
      await alter("a read-only setting", [broker({ "auto.create.topics.enable": "false" })]);
      await alter("a bad value", [broker({ "message.max.bytes": -1 })]);
      await alter("other brokers", [broker({}, "2"), broker({}, "one")]);
      await alter("no settings", [broker({})]);
    },
    { alone: true },
  ),
];
