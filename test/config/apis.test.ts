import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { Operation, ResourceType, Source } from "../../src/protocol/config-codes.ts";
import { startBroker } from "../../src/index.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { AlterConfigs } from "../../src/protocol/messages/alter-configs.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DescribeConfigs } from "../../src/protocol/messages/describe-configs.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/incremental-alter-configs.ts";
import { ListConfigResources } from "../../src/protocol/messages/list-config-resources.ts";
import { WireClient } from "../support/wire-client.ts";

const { TOPIC, BROKER, BROKER_LOGGER, GROUP } = ResourceType;
const { DELETE, APPEND, SUBTRACT } = Operation;
const { NONE, INVALID_CONFIG, INVALID_REQUEST, UNKNOWN_TOPIC_OR_PARTITION, INVALID_TOPIC_EXCEPTION } = Errors;

let dataDir: string;
let broker: Awaited<ReturnType<typeof startBroker>>;
let client: WireClient;

async function start() {
  broker = await startBroker({ port: 0, dataDir, config: { "log.retention.hours": 24, "log.roll.ms": 5_000_000 } });
  client = await WireClient.connect(broker.bootstrap);
}

async function stop() {
  await client.close();
  await broker.stop();
}

beforeEach(async () => {
  dataDir = mkdtempSync(join(tmpdir(), "tailrace-"));
  await start();
  const topics = ["t", "u"].map((name) => ({
    name,
    numPartitions: 1,
    replicationFactor: 1,
    assignments: [],
    configs: [],
  }));
  await client.call(CreateTopics, 7, { topics, timeoutMs: 5000, validateOnly: false });
});

afterEach(async () => {
  await stop();
  rmSync(dataDir, { recursive: true });
});

type Edit = [name: string, value: string | null, operation?: number];

const resource = (resourceType: number, resourceName: string, ...edits: Edit[]) => ({
  resourceType,
  resourceName,
  configs: edits.map(([name, value, configOperation = Operation.SET]) => ({ name, value, configOperation })),
});

async function alterAll(resources: ReturnType<typeof resource>[], validateOnly = false) {
  const { responses } = await client.call(IncrementalAlterConfigs, 1, { resources, validateOnly });
  return responses.map(({ error }) => error);
}

const alter = async (...args: Parameters<typeof resource>) => (await alterAll([resource(...args)]))[0];

async function describeAll(
  names: [type: number, name: string][],
  configurationKeys: string[] | null = null,
  verbose = true,
) {
  const resources = names.map(([resourceType, resourceName]) => ({ resourceType, resourceName, configurationKeys }));
  const request = { resources, includeSynonyms: verbose, includeDocumentation: verbose };
  return (await client.call(DescribeConfigs, 4, request)).results;
}

const setting = async (type: number, name: string, key: string) =>
  (await describeAll([[type, name]], [key]))[0]!.configs[0]!;
const valueOf = async (type: number, name: string, key: string) => (await setting(type, name, key)).value;

test("a new topic shows no override", async () => {
  const { configs } = (await describeAll([[TOPIC, "t"]]))[0]!;
  const changed = configs.filter(({ configSource }) => configSource !== Source.DEFAULT);
  expect(changed).toMatchObject([{ name: "segment.ms", value: "5000000", configSource: Source.STATIC, configType: 5 }]);
  expect(configs.find(({ name }) => name === "retention.ms")).toMatchObject({ value: "86400000", synonyms: [] });
});

test("synonyms list every layer, the winner first", async () => {
  await alterAll([
    resource(TOPIC, "t", ["retention.ms", " +01 "]),
    resource(BROKER, "1", ["log.retention.ms", "2"]),
    resource(BROKER, "", ["log.retention.ms", "3"]),
  ]);
  expect((await setting(TOPIC, "t", "retention.ms")).synonyms).toEqual([
    { name: "retention.ms", value: "1", source: Source.TOPIC },
    { name: "log.retention.ms", value: "2", source: Source.THIS_BROKER },
    { name: "log.retention.ms", value: "3", source: Source.CLUSTER_DEFAULT },
    { name: "log.retention.hours", value: "24", source: Source.STATIC },
    { name: "log.retention.hours", value: "168", source: Source.DEFAULT },
  ]);
  expect(await setting(TOPIC, "u", "retention.ms")).toMatchObject({ value: "2", configSource: Source.THIS_BROKER });
  expect((await describeAll([[BROKER, ""]]))[0]!.configs).toMatchObject([{ name: "log.retention.ms", value: "3" }]);
});

test("synonyms and documentation come only when asked for", async () => {
  const [result] = await describeAll([[TOPIC, "t"]], ["segment.ms", "no.such"], false);
  expect(result!.configs).toMatchObject([{ name: "segment.ms", synonyms: [], documentation: null }]);
});

test("a broker's settings say whether they can change", async () => {
  expect(await setting(BROKER, "1", "log.retention.hours")).toMatchObject({ value: "24", readOnly: true });
  expect(await setting(BROKER, "1", "log.retention.ms")).toMatchObject({ value: null, readOnly: false });
  expect(await valueOf(BROKER, "1", "log.dirs")).toBe(dataDir);
  expect(await valueOf(BROKER_LOGGER, "1", "root")).toBe("INFO");
});

test("each resource that cannot be described has its own error", async () => {
  const errors = async (...names: [number, string][]) => (await describeAll(names)).map(({ error }) => error);
  expect(
    await errors([TOPIC, "t"], [TOPIC, "none"], [TOPIC, "a b"], [BROKER, "2"], [BROKER, "x"], [GROUP, ""]),
  ).toEqual([
    NONE,
    UNKNOWN_TOPIC_OR_PARTITION,
    INVALID_TOPIC_EXCEPTION,
    INVALID_REQUEST,
    INVALID_REQUEST,
    INVALID_REQUEST,
  ]);
  expect(await errors([TOPIC, "t"], [99, "t"])).toEqual([INVALID_REQUEST, INVALID_REQUEST]);
});

test("repeating a resource does not multiply the reply", async () => {
  const results = await describeAll(Array.from({ length: 1000 }, () => [TOPIC, "t"]));
  expect(results.filter(({ error }) => error === NONE)).toHaveLength(102);
  expect(results.at(-1)).toMatchObject({ error: INVALID_REQUEST, configs: [] });
});

test("lists grow from their default, and shrink", async () => {
  const steps: [string | null, number, string][] = [
    ["compact", APPEND, "delete,compact"],
    ["compact", APPEND, "delete,compact"],
    ["delete", SUBTRACT, "compact"],
    ["compact, other", SUBTRACT, ""],
    [null, DELETE, "delete"],
  ];
  for (const [value, operation, expected] of steps) {
    expect(await alter(TOPIC, "t", ["cleanup.policy", value, operation])).toBe(NONE);
    expect(await valueOf(TOPIC, "t", "cleanup.policy")).toBe(expected);
  }
});

test("bad edits get Kafka's codes", async () => {
  const cases: [number, ...Parameters<typeof resource>][] = [
    [INVALID_CONFIG, TOPIC, "t", ["retention.ms", "x"]],
    [INVALID_CONFIG, TOPIC, "t", ["no.such", "1"]],
    [NONE, TOPIC, "t", ["no.such", null, DELETE]],
    [INVALID_CONFIG, TOPIC, "t", ["retention.ms", "1", APPEND]],
    [INVALID_CONFIG, TOPIC, "t", ["cleanup.policy", "", APPEND]],
    [INVALID_REQUEST, TOPIC, "t", ["retention.ms", null]],
    [INVALID_REQUEST, TOPIC, "t", ["retention.ms", "1"], ["retention.ms", "2"]],
    [INVALID_REQUEST, TOPIC, "", ["retention.ms", "1"]],
    [UNKNOWN_TOPIC_OR_PARTITION, TOPIC, "none", ["retention.ms", "1"]],
    [INVALID_CONFIG, TOPIC, "none", ["retention.ms", "x"]],
    [INVALID_TOPIC_EXCEPTION, TOPIC, "a b", ["retention.ms", "1"]],
    [INVALID_REQUEST, BROKER, "1", ["max.connections", "x"]],
    [INVALID_REQUEST, BROKER, "1", ["max.connections", "1", 9]],
    [INVALID_REQUEST, BROKER, "1", ["num.partitions", "3"]],
    [INVALID_REQUEST, BROKER, "", ["ssl.keystore.password", "secret"]],
    [INVALID_REQUEST, BROKER, "2", ["max.connections", "100"]],
    [INVALID_REQUEST, 99, "t", ["retention.ms", "1"]],
  ];
  for (const [error, ...args] of cases) expect(await alter(...args), JSON.stringify(args)).toBe(error);
});

test("a resource changes wholly or not at all, whatever becomes of the others", async () => {
  const errors = await alterAll([
    resource(TOPIC, "t", ["segment.ms", "7"], ["flush.ms", "x"]),
    resource(TOPIC, "u", ["segment.ms", "7"]),
    resource(BROKER, "1", ["log.roll.ms", "8"]),
    resource(BROKER, "01", ["log.roll.ms", "9"]),
  ]);
  expect(errors).toEqual([INVALID_CONFIG, NONE, INVALID_REQUEST, INVALID_REQUEST]);
  expect([await valueOf(TOPIC, "t", "segment.ms"), await valueOf(TOPIC, "u", "segment.ms")]).toEqual(["5000000", "7"]);
});

test("validateOnly stores nothing", async () => {
  expect(await alterAll([resource(TOPIC, "t", ["segment.ms", "7"])], true)).toEqual([NONE]);
  expect(await valueOf(TOPIC, "t", "segment.ms")).toBe("5000000");
});

test("AlterConfigs replaces all that a resource has", async () => {
  await alter(TOPIC, "t", ["segment.ms", "7"]);
  await client.call(AlterConfigs, 2, { resources: [resource(TOPIC, "t", ["flush.ms", "8"])], validateOnly: false });
  expect([await valueOf(TOPIC, "t", "segment.ms"), await valueOf(TOPIC, "t", "flush.ms")]).toEqual(["5000000", "8"]);
});

test("Kafka's tuning knobs are stored, and say that they do nothing", async () => {
  expect(await alter(BROKER, "1", ["num.io.threads", "0"])).toBe(INVALID_REQUEST);
  expect(await alter(BROKER, "1", ["num.io.threads", "4"])).toBe(NONE);
  expect(await setting(BROKER, "1", "num.io.threads")).toMatchObject({
    value: "4",
    documentation: expect.stringContaining("no effect"),
  });
});

test("changes outlive a restart", async () => {
  await alterAll([
    resource(TOPIC, "t", ["durability", "page-cache"]),
    resource(BROKER, "", ["message.max.bytes", "99"]),
  ]);
  await stop();
  await start();
  expect(await valueOf(TOPIC, "t", "durability")).toBe("page-cache");
  expect(await valueOf(TOPIC, "u", "max.message.bytes")).toBe("99");
});

test("resources are listed by type", async () => {
  const list = async (version: number, resourceTypes: number[]) => {
    const { error, configResources } = await client.call(ListConfigResources, version, { resourceTypes });
    return error || configResources.map(({ resourceType, resourceName }) => `${resourceType}:${resourceName}`);
  };
  expect(await list(1, [])).toEqual(["8:1", "4:1", "2:t", "2:u"]);
  expect(await list(1, [TOPIC, TOPIC, GROUP])).toEqual(["2:t", "2:u"]);
  expect(await list(1, [TOPIC, 99])).toBe(Errors.UNSUPPORTED_VERSION);
  expect(await list(0, [])).toEqual([]);
});
