// KafkaJS speaks the old, non-flexible versions, whatever minimum the broker advertises.
import { CompressionTypes, ConfigResourceTypes, Kafka, logLevel, Partitioners } from "kafkajs";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startBroker } from "../../src/index.ts";
import { storedBatches } from "../support/stored.ts";
import { splitAddress } from "../support/wire-client.ts";

let broker: Awaited<ReturnType<typeof startBroker>>;
let kafka: Kafka;
let admin: ReturnType<Kafka["admin"]>;

beforeAll(async () => {
  broker = await startBroker();
  kafka = new Kafka({ brokers: [broker.bootstrap], logLevel: logLevel.NOTHING });
  admin = kafka.admin();
  await admin.connect();
});
afterAll(async () => {
  await admin.disconnect();
  await broker.stop();
});

async function connectProducer(options = {}) {
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner, ...options });
  await producer.connect();
  onTestFinished(() => producer.disconnect());
  return producer;
}

/** KafkaJS's consumer always joins a group, so this reads with the classes that the consumer fetches through. */
async function fetchPartition(topic: string, partition = 0) {
  const createCluster = Object.getOwnPropertySymbols(kafka).find((key) => key.description!.endsWith("createCluster"))!;
  const cluster = (kafka as any)[createCluster]({ metadataMaxAge: 60_000 });
  await cluster.connect();
  onTestFinished(() => cluster.disconnect());
  await cluster.addTargetTopic(topic);
  const [nodeId] = Object.keys(cluster.findLeaderForPartitions(topic, [partition]));
  const leader = await cluster.findBroker({ nodeId });
  const topics = [{ topic, partitions: [{ partition, fetchOffset: "0", maxBytes: 2 ** 20 }] }];
  const { responses } = await leader.fetch({ maxWaitTime: 10, topics });
  return responses[0].partitions[0].messages;
}

const text = (value: string) => Buffer.from(value);
const nowMs = Date.now();
const MESSAGES = [
  { key: text("key"), value: text("value"), headers: { once: text("1"), twice: [text("a"), text("b")] } },
  { key: null, value: null, headers: {} },
  { key: text(""), value: text(""), headers: { empty: text("") } },
  { key: Buffer.of(0, 255), value: text("é☃".repeat(20_000)), headers: {} },
].map((message, i) => ({ ...message, timestamp: String(nowMs + i) }));

// The other codecs are plug-ins, which KafkaJS does not ship.
test.each([
  ["none", CompressionTypes.None],
  ["gzip", CompressionTypes.GZIP],
])("round-trips keys, headers and nulls with codec %s, on a topic created on demand", async (codec, compression) => {
  const topic = `round-trip-${codec}`;
  const producer = await connectProducer();
  expect(await producer.send({ topic, compression, messages: MESSAGES })).toMatchObject([{ baseOffset: "0" }]);
  expect(await storedBatches(broker.bootstrap, topic)).toMatchObject([{ compression: codec }]);
  const read = (await fetchPartition(topic)).map(({ key, value, headers, timestamp }) => ({
    key,
    value,
    headers,
    timestamp,
  }));
  expect(read).toEqual(MESSAGES);
});

test("produces with every acks setting, and idempotently", async () => {
  const topic = "acks";
  const producer = await connectProducer();
  for (const acks of [0, 1, -1]) await producer.send({ topic, acks, messages: [{ value: `acks ${acks}` }] });
  const idempotent = await connectProducer({ idempotent: true });
  for (const value of ["first", "second"]) await idempotent.send({ topic, messages: [{ value }] });
  const values = (await fetchPartition(topic)).map(({ value }) => value.toString());
  expect(values).toEqual(["acks 0", "acks 1", "acks -1", "first", "second"]);
  expect((await storedBatches(broker.bootstrap, topic)).slice(3)).toMatchObject([
    { baseSequence: 0 },
    { baseSequence: 1 },
  ]);
});

test("creates, grows, lists and deletes topics", async () => {
  const topic = "managed";
  expect(await admin.createTopics({ topics: [{ topic, numPartitions: 2 }] })).toBe(true);
  expect(await admin.createTopics({ topics: [{ topic }] })).toBe(false);
  await admin.createPartitions({ topicPartitions: [{ topic, count: 3 }] });
  expect((await admin.fetchTopicMetadata({ topics: [topic] })).topics[0]!.partitions).toHaveLength(3);
  expect(await fetchPartition(topic, 2)).toEqual([]);
  expect(await admin.listTopics()).toContain(topic);
  await admin.deleteTopics({ topics: [topic] });
  expect(await admin.listTopics()).not.toContain(topic);
});

test("describes the cluster, and describes and alters settings", async () => {
  const { brokers, controller } = await admin.describeCluster();
  expect(brokers).toEqual([{ nodeId: controller, ...splitAddress(broker.bootstrap) }]);

  const resource = { type: ConfigResourceTypes.TOPIC, name: "tuned" };
  await admin.createTopics({ topics: [{ topic: resource.name, configEntries: [{ name: "flush.ms", value: "5" }] }] });
  const overrides = async () => {
    const { resources } = await admin.describeConfigs({ resources: [resource], includeSynonyms: true });
    return resources[0]!.configEntries
      .filter((entry) => !entry.isDefault)
      .map((entry) => [entry.configName, entry.configValue]);
  };
  expect(await overrides()).toEqual([["flush.ms", "5"]]);
  await admin.alterConfigs({
    validateOnly: false,
    resources: [{ ...resource, configEntries: [{ name: "retention.ms", value: "9000" }] }],
  });
  expect(await overrides()).toEqual([["retention.ms", "9000"]]);
});

test("finds offsets at both ends and by time", async () => {
  const topic = "offsets";
  await (await connectProducer()).send({ topic, messages: MESSAGES });
  expect(await admin.fetchTopicOffsets(topic)).toEqual([{ partition: 0, offset: "4", low: "0", high: "4" }]);
  expect(await admin.fetchTopicOffsetsByTimestamp(topic, nowMs + 2)).toEqual([{ partition: 0, offset: "2" }]);
});
