// Each client writes 100-byte values under short keys, uncompressed, with acks=all.
import { once } from "node:events";
import { type Job, peer, serve, tailrace, type Worker } from "./program.ts";

export interface ProduceJob extends Job {
  /** 0 gives `send` a bare record. */
  readonly recordsPerCall: number;
  /** How many callers each await one send at a time. */
  readonly callers: number;
  /** The measured run goes on to this count, however long it takes. */
  readonly atLeastRecords?: number;
}

const KEYS = Array.from({ length: 1024 }, (_, i) => Buffer.from(`key-${i}`));
const VALUE = Buffer.alloc(100, "value ");
const STREAM_BATCH = 1000;

let made = 0;
const nextKey = (): Buffer => KEYS[made++ & 1023]!;

function arrayOf<T>(count: number, make: () => T): T[] {
  const items = [];
  for (let i = 0; i < count; i++) items.push(make());
  return items;
}

function callers(job: ProduceJob, send: (count: number) => Promise<unknown>, close: Worker["close"]): Worker {
  const count = Math.max(1, job.recordsPerCall);
  let isWarm = false;
  async function run(seconds: number): Promise<number> {
    const least = isWarm ? (job.atLeastRecords ?? 0) : 0;
    let records = 0;
    // One comparison serves throughout, so that V8 keeps what it compiled in the warm-up.
    let limit = 1e9;
    setTimeout(() => (limit = least), seconds * 1000);
    const call = async (): Promise<void> => {
      for (; records < limit; records += count) await send(count);
    };
    await Promise.all(arrayOf(job.callers, call));
    isWarm = true;
    return records;
  }
  return { run, close };
}

/** KafkaJS, and Confluent's client, which has its interface. */
async function likeKafkaJs(job: ProduceJob, producer: ReturnType<typeof peer>, options: object): Promise<Worker> {
  await producer.connect();
  const message = (): object => ({ key: nextKey(), value: VALUE });
  const send = (count: number): Promise<unknown> =>
    producer.send({ topic: job.topic, messages: arrayOf(count, message), ...options });
  return callers(job, send, () => producer.disconnect());
}

/** Its sends take no notice of an `acks` that the producer was given. */
function platformatic(job: ProduceJob) {
  const { Producer } = peer(job, "@platformatic/kafka");
  return new Producer({ clientId: "bench", bootstrapBrokers: [job.bootstrap] });
}

await serve<ProduceJob>({
  async tailrace(job) {
    const client = new (tailrace().Client)({ bootstrap: job.bootstrap });
    const producer = client.producer();
    const record = () => ({ topic: job.topic, key: nextKey(), value: VALUE });
    const send =
      job.recordsPerCall === 0
        ? () => producer.send(record())
        : (count: number) => producer.send(arrayOf(count, record));
    return callers(job, send, () => client.close());
  },

  kafkajs(job) {
    const { Kafka, logLevel } = peer(job, "kafkajs");
    return likeKafkaJs(job, new Kafka({ brokers: [job.bootstrap], logLevel: logLevel.ERROR }).producer(), { acks: -1 });
  },

  confluent(job) {
    const { Kafka } = peer(job, "@confluentinc/kafka-javascript").KafkaJS;
    const config = { "bootstrap.servers": job.bootstrap, acks: -1, log_level: 3, partitioner: "murmur2_random" };
    return likeKafkaJs(job, new Kafka().producer(config), {});
  },

  async platformatic(job) {
    const producer = platformatic(job);
    const message = (): object => ({ topic: job.topic, key: nextKey(), value: VALUE });
    return callers(
      job,
      (count) => producer.send({ messages: arrayOf(count, message), acks: -1 }),
      () => producer.close(),
    );
  },

  /** One write a record, with no promise. A run ends when all that it wrote is acknowledged. */
  async platformaticStream(job) {
    const producer = platformatic(job);
    async function run(seconds: number): Promise<number> {
      const stream = producer.asStream({ batchSize: STREAM_BATCH, batchTime: 1, highWaterMark: job.callers, acks: -1 });
      let records = 0;
      for (const endMs = performance.now() + seconds * 1000; performance.now() < endMs; await once(stream, "drain")) {
        do records++;
        while (stream.write({ topic: job.topic, key: nextKey(), value: VALUE }));
      }
      await stream.close();
      return records;
    }
    return { run, close: () => producer.close() };
  },
});
