import { DescribeConfigs } from "../../../../src/protocol/messages/describe-configs.ts";
import { IncrementalAlterConfigs } from "../../../../src/protocol/messages/incremental-alter-configs.ts";
import { Produce } from "../../../../src/protocol/messages/produce.ts";
import type { Peer } from "../peer.ts";
import { batchOfSize, compareConfigs, createTopic, produceRequest, Resource, UNKNOWN_TOPIC } from "../requests.ts";
import { scenario } from "../scenario.ts";

const [SET, DELETE, APPEND, SUBTRACT] = [0, 1, 2, 3];

type Edit = [operation: number, name: string, value?: string];

function change(resourceType: number, resourceName: string, ...edits: Edit[]) {
  const configs = edits.map(([configOperation, name, value = null]) => ({ configOperation, name, value }));
  return { resourceType, resourceName, configs };
}

/** Compares the reply, and then the watched settings. */
function altering(peer: Peer, version: number, watched: Parameters<typeof compareConfigs>[2], names: string[]) {
  return async (label: string, resources: ReturnType<typeof change>[], validateOnly = false) => {
    await peer.ask(label, IncrementalAlterConfigs, version, { resources, validateOnly });
    await compareConfigs(peer, `${label}: the settings`, watched, names);
  };
}

const VALUES = [
  "",
  " 1 ",
  "+1",
  "-2",
  "-1",
  "0",
  "0.5",
  "1e3",
  "0x10",
  "13",
  "2147483648",
  "9223372036854775807",
  "9223372036854775808",
  "TRUE",
  "no",
  "gzip",
  "GZIP",
  "delete",
  "delete,delete",
  "CreateTime",
  "*",
  "0:1",
];

export default [
  scenario(IncrementalAlterConfigs, "topics", async (peer, v) => {
    const { name } = await createTopic(peer, { configs: { "flush.ms": 5 } });
    const topic = (...edits: Edit[]) => change(Resource.TOPIC, name, ...edits);
    const alter = altering(peer, v, topic(), ["retention.ms", "flush.ms", "cleanup.policy"]);
    await alter("none", []);
    await alter("no edits", [topic()]);
    await alter("validation only", [topic([SET, "retention.ms", "1"])], true);
    await alter("setting", [topic([SET, "retention.ms", "1000"])]);
    await alter("deleting", [topic([DELETE, "flush.ms"], [DELETE, "segment.ms", "ignored"])]);
    await alter("appending to a default", [topic([APPEND, "cleanup.policy", "compact"])]);
    await alter("appending what is there", [topic([APPEND, "cleanup.policy", "compact,delete"])]);
    await alter("appending a bad value", [topic([APPEND, "cleanup.policy", "shred"])]);
    await alter("subtracting", [topic([SUBTRACT, "cleanup.policy", "delete,shred"])]);
    await alter("subtracting the last", [topic([SUBTRACT, "cleanup.policy", "compact"])]);
    await alter("appending to a number", [topic([APPEND, "retention.ms", "1"])]);
    await alter("an unknown operation", [topic([4, "retention.ms", "1"])]);
    await alter("a bad value undoes the rest", [topic([SET, "flush.ms", "7"], [SET, "retention.ms", "soon"])]);
    await alter("settings that conflict", [
      topic([SET, "min.compaction.lag.ms", "9"], [SET, "max.compaction.lag.ms", "1"]),
    ]);
    await alter("an unknown setting", [topic([SET, "no.such.setting", "1"])]);
    await alter("deleting an unknown setting", [topic([DELETE, "no.such.setting"])]);
    await alter("a null value", [topic([SET, "retention.ms"])]);
    await alter("a setting twice", [topic([SET, "flush.ms", "1"], [DELETE, "flush.ms"])]);
    await alter("a topic twice", [topic([SET, "flush.ms", "1"]), topic([SET, "retention.ms", "2"])]);
    const elsewhere = (type: number, resourceName: string) => change(type, resourceName, [SET, "flush.ms", "1"]);
    await alter(
      "unknown topics",
      [UNKNOWN_TOPIC.name, name, ""].map((each) => elsewhere(Resource.TOPIC, each)),
    );
    await alter("unknown resources", [elsewhere(0, "x"), elsewhere(3, "x")]);
  }),

  scenario(
    IncrementalAlterConfigs,
    "the values that each topic setting takes",
    async (peer, v) => {
      const { name } = await createTopic(peer);
      const resources = [{ ...change(Resource.TOPIC, name), configurationKeys: null }];
      const { results } = await peer.call(DescribeConfigs, { resources, includeSynonyms: false });
      for (const setting of results[0]!.configs.filter((config) => config.name !== "durability")) {
        for (const value of VALUES) {
          const request = { resources: [change(Resource.TOPIC, name, [SET, setting.name, value])], validateOnly: true };
          await peer.ask(`${setting.name}="${value}"`, IncrementalAlterConfigs, v, request);
        }
      }
    },
    { from: IncrementalAlterConfigs.maxVersion },
  ),

  scenario(
    IncrementalAlterConfigs,
    "brokers",
    async (peer, v) => {
      const topic = await createTopic(peer);
      const broker = (id: string, ...edits: Edit[]) => change(Resource.BROKER, id, ...edits);
      const alter = altering(peer, v, broker("1"), ["message.max.bytes", "log.cleanup.policy"]);
      const alterLimit = async (label: string, id: string, operation: number, value?: string) => {
        await alter(label, [broker(id, [operation, "message.max.bytes", value])]);
        await compareConfigs(peer, `${label}: a topic`, change(Resource.TOPIC, topic.name), ["max.message.bytes"]);
        await peer.ask(`${label}: 1500 bytes`, Produce, 12, produceRequest(topic, batchOfSize(1500)));
      };
      await alterLimit("the cluster's default", "", SET, "1000");
      await alterLimit("this broker's own", "1", SET, "2000");
      await alterLimit("back to the cluster's", "1", DELETE);
      await alterLimit("back to the built-in", "", DELETE);
      await alter("appending", [broker("1", [APPEND, "log.cleanup.policy", "compact"])]);
      await alter("deleting it", [broker("1", [DELETE, "log.cleanup.policy"])]);
      for (const id of ["", "1"]) {
        await alter(`a read-only setting of "${id}"`, [broker(id, [SET, "auto.create.topics.enable", "false"])]);
        await alter(`a bad value for "${id}"`, [broker(id, [SET, "message.max.bytes", "-1"])]);
        await alter(`not a number for "${id}"`, [broker(id, [SET, "message.max.bytes", "big"])]);
        await alter(`an unknown setting of "${id}"`, [broker(id, [SET, "no.such.setting", "1"])], true);
      }
      await alter(
        "other brokers",
        ["2", "-1", "one"].map((id) => broker(id, [DELETE, "message.max.bytes"])),
      );
    },
    { alone: true },
  ),
];
