// Our client against Tailrace in other shapes than 100 B uncompressed, and Java's against Kafka where its tools can make them.
// Each client has its defaults, and the two are not measured alike:
// - Ours runs in this process, whose code earlier runs have compiled. Java's tools start a JVM for each run. The
//   producer's figure leaves out the first third, but the consumer's includes its warm-up, which favours ours.
// - Our batches hold up to 128 KiB and Java's 16 KiB. Ours is given arrays of records, and Java's one at a time.
// - Our figures include connecting and closing, and Tailrace's syncs. Kafka does not sync.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Client, ProducerOptions, ProducerRecord } from "../../src/client.ts";
import { tlsSettings } from "../../test/support/certificates.ts";
import { events, type KeyedEvent, longEvents } from "../generator/events.ts";
import { runConsumerPerformance, runProducerPerformance } from "../runner/kafka-tools.ts";
import type { Setup } from "../runner/setups.ts";
import type { Figures, Load, Suite } from "../runner/suite.ts";
import type { Topic } from "../runner/topic.ts";
import type { Trial } from "../runner/trial.ts";
import { withClient } from "../runner/with-client.ts";

interface Shape {
  /** In the large run. The small one has a tenth. */
  readonly records: number;
  readonly recordsPerSend: number;
  readonly partitions: number;
  readonly make: () => KeyedEvent[];
  /** Java's tool has no keys. */
  readonly isKeyed?: boolean;
  readonly compression?: ProducerOptions["compression"];
  readonly isTransactional?: boolean;
  readonly hasTls?: boolean;
}

const OURS: Setup = { name: "tailrace/client, Tailrace", broker: "tailrace" };
/** The wait for the group is no part of the figure, but would lengthen each run. */
const JAVA: Setup = {
  name: "Java, Kafka",
  broker: "kafka",
  brokerSettings: { "group.initial.rebalance.delay.ms": "0" },
};

const USUAL: Shape = { records: 1_000_000, recordsPerSend: 1000, partitions: 8, make: () => events(50_000) };
const CALLERS = 5;
const TRANSACTION_MS = 100;

export const clientShapes: Suite = {
  name: "client-shapes",
  title: "The client in other shapes, in thousands of records a second (ours warm, Java's in a new JVM)",
  metrics: {
    produceSmall: { title: "Produce a tenth", per: 1000 },
    produce: { title: "Produce", per: 1000, showsRange: true },
    consumeSmall: { title: "Consume a tenth", per: 1000 },
    consume: { title: "Consume", per: 1000, showsRange: true },
  },
  loads: [
    ...(["none", "gzip", "snappy", "lz4", "zstd"] as const).map((compression) =>
      load(compression, `JSON records, ${compression === "none" ? "uncompressed" : compression}`, { compression }),
    ),
    load("10kb", "10 KB records", { records: 30_000, recordsPerSend: 100, make: () => longEvents(1000, 10_000) }),
    load("transactions", `Transactions of ${TRANSACTION_MS} ms`, { isTransactional: true }),
    load("tls", "TLS", { hasTls: true }),
    load("partitions", "Keys, 1,000 partitions", { isKeyed: true, partitions: 1000 }),
  ],
};

function load(name: string, title: string, changes: Partial<Shape>): Load {
  const shape = { ...USUAL, ...changes };
  const [ours, java] = [OURS, JAVA].map((setup) => ({ ...setup, hasTls: shape.hasTls })) as [Setup, Setup];
  return {
    name,
    title,
    setups: shape.isKeyed ? [ours] : [ours, java],
    comparisons: ["produce", "consume"].map((metric) => ({ metric, of: ours, to: java, atLeast: 1 })),
    async run(trial) {
      if (trial.setup === java) return trial.withTopic(shape.partitions, (topic) => runJava(trial, topic, shape));
      const of = (records: number): Promise<Figures> =>
        trial.withTopic(shape.partitions, (topic) => runOurs(trial, topic, { ...shape, records }));
      const small = await of(shape.records / 10);
      return { produceSmall: small.produce!, consumeSmall: small.consume!, ...(await of(shape.records)) };
    },
  };
}

/** Each figure runs from a new client's first call to its close. */
async function runOurs(trial: Trial, topic: Topic, shape: Shape): Promise<Figures> {
  const pool = shape.make().map(({ key, value }) => ({
    topic: topic.name,
    key: shape.isKeyed ? Buffer.from(key) : null,
    value: Buffer.from(value),
  }));
  let sentBytes = 0;
  for (let at = 0; at < shape.records; at++) sentBytes += pool[at % pool.length]!.value.length;
  await trial.settle(1.5 * sentBytes);
  const [, producing] = await trial.measure(topic, () => withClient(topic.server, (it) => produce(it, pool, shape)));
  await trial.settle();
  const [readBytes, consuming] = await trial.measure(topic, () => withClient(topic.server, (it) => consume(it, topic)));
  if (readBytes !== sentBytes) throw new Error(`${sentBytes} bytes of values were sent, and ${readBytes} were read.`);
  return { produce: shape.records / producing.elapsedSeconds, consume: shape.records / consuming.elapsedSeconds };
}

async function produce(client: Client, pool: readonly ProducerRecord[], shape: Shape): Promise<void> {
  const { records, recordsPerSend, compression, isTransactional } = shape;
  const producer = client.producer({ compression, transactionalId: isTransactional ? pool[0]!.topic : undefined });
  let sent = 0;
  const sendFor = (durationMs: number, to: { send(records: ProducerRecord[]): Promise<unknown> }): Promise<unknown> => {
    const untilMs = performance.now() + durationMs;
    const call = async (): Promise<void> => {
      while (sent < records && performance.now() < untilMs) {
        const first = sent % pool.length;
        sent += recordsPerSend;
        await to.send(pool.slice(first, first + recordsPerSend));
      }
    };
    return Promise.all(Array.from({ length: CALLERS }, call));
  };
  if (!isTransactional) await sendFor(Infinity, producer);
  while (sent < records) await producer.transaction((tx) => sendFor(TRANSACTION_MS, tx));
}

/** Returns the size of all the values. */
async function consume(client: Client, topic: Topic): Promise<number> {
  let sizeBytes = 0;
  for await (const { value } of client.consumer({ topics: [topic.name], stopAtEnd: true })) sizeBytes += value!.length;
  return sizeBytes;
}

async function runJava(trial: Trial, topic: Topic, shape: Shape): Promise<Figures> {
  const { records, compression = "none", isTransactional, hasTls } = shape;
  const write = (name: string, lines: readonly string[]): string => {
    const path = join(trial.servers.directory, name);
    writeFileSync(path, lines.join("\n"));
    return path;
  };
  const properties = (name: string, settings: object): Record<string, string> => {
    const all = Object.entries({ ...settings, ...(hasTls && { "security.protocol": "SSL", ...tlsSettings() }) });
    return {
      "command-config": write(
        name,
        all.map((pair) => pair.join("=")),
      ),
    };
  };
  const values = shape.make().map(({ value }) => value);
  const payloadFile = write("payload", values);
  const producing = {
    ...properties("producer.properties", { "compression.type": compression }),
    ...(isTransactional && { "transaction-duration-ms": TRANSACTION_MS }),
  };
  const consuming = properties("consumer.properties", { "isolation.level": "read_committed" });
  await trial.settle(1.5 * records * values[0]!.length);
  const [{ perSecond }] = await trial.measure(topic, () =>
    runProducerPerformance(topic, records, payloadFile, producing),
  );
  await trial.settle();
  const [readPerSecond] = await trial.measure(topic, () => runConsumerPerformance(topic, records, consuming));
  return { produce: perSecond!, consume: readPerSecond };
}
