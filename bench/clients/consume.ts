// Each client reads a filled topic as the one member of a new group, with its own automatic commits.
import { type Job, peer, serve, tailrace, type Worker } from "./program.ts";

interface ConsumeJob extends Job {
  /** How many the topic holds. */
  readonly records: number;
  /** Whether keys and values are wanted as strings. */
  readonly asText: boolean;
  /** Tailrace's client reads the topic again and again, and measures this many records however long that takes. */
  readonly measuredRecords?: number;
}

type Data = Buffer | string;

/** The warm-up takes no more of the topic than this. */
const WARMUP_SHARE = 0.25;
const VALUE_BYTES = 100;
const GROUP = `bench-${process.pid}`;

/** Counts what a handler is given, and makes it wait between runs. */
class Meter {
  readonly #job: ConsumeJob;
  #total = 0;
  #limit = 0;
  #endRun: (() => void) | undefined;
  #beginRun: (() => void) | undefined;

  constructor(job: ConsumeJob) {
    this.#job = job;
  }

  /** Reads from both ends of the key and the value. They are filled with letters and digits. */
  touch(key: Data, value: Data): void {
    const marks =
      typeof value === "string"
        ? (key as string).charCodeAt(key.length - 1) & value.charCodeAt(0) & value.charCodeAt(VALUE_BYTES - 1)
        : (key as Buffer)[key.length - 1]! & value[0]! & value[VALUE_BYTES - 1]!;
    if ((marks & 0x20) === 0) throw new Error("A record came back changed.");
    this.#total++;
  }

  /** For a peer, which hands out bytes. */
  touchBytes({ key, value }: { key: Buffer; value: Buffer }): void {
    if (this.#job.asText) this.touch(key.toString(), value.toString());
    else this.touch(key, value);
  }

  get isDue(): boolean {
    return this.#total >= this.#limit;
  }

  /** Ends this run, and waits for the next. */
  rest(): Promise<void> {
    this.#endRun?.();
    return new Promise((resolve) => (this.#beginRun = resolve));
  }

  /** `consume` runs for ever. The process exits with its handler at rest, so there is nothing to close. */
  worker(consume: () => Promise<unknown>): Worker {
    const { records, measuredRecords } = this.#job;
    return {
      run: async (seconds) => {
        const before = this.#total;
        const isWarmup = this.#beginRun === undefined;
        const isCounted = !isWarmup && measuredRecords !== undefined;
        this.#limit = isWarmup ? records * WARMUP_SHARE : isCounted ? before + measuredRecords : records;
        if (isWarmup) void consume();
        else this.#beginRun!();
        // Joining a group is no part of the warm-up's time.
        while (isWarmup && this.#total === 0) await new Promise((resolve) => setTimeout(resolve, 10));
        const timer = isCounted ? undefined : setTimeout(() => (this.#limit = 0), seconds * 1000);
        if (!isWarmup || this.#beginRun === undefined) await new Promise<void>((resolve) => (this.#endRun = resolve));
        clearTimeout(timer);
        return this.#total - before;
      },
      close: async () => {},
    };
  }
}

const worker = (consume: (job: ConsumeJob, meter: Meter) => Promise<unknown>) => async (job: ConsumeJob) => {
  const meter = new Meter(job);
  return meter.worker(() => consume(job, meter));
};

function ours({ bootstrap, topic, asText }: ConsumeJob) {
  const { Client, string } = tailrace();
  const client = new Client({ bootstrap });
  return client.consumer<Data, Data>({ group: GROUP, topics: [topic], ...(asText && { key: string, value: string }) });
}

/** Confluent's client copies KafkaJS's interface. */
async function byBatch(consumer: any, subscription: object, meter: Meter): Promise<void> {
  await consumer.connect();
  await consumer.subscribe(subscription);
  await consumer.run({
    async eachBatch({ batch }: any) {
      for (const message of batch.messages) meter.touchBytes(message);
      if (meter.isDue) await meter.rest();
    },
  });
}

await serve<ConsumeJob>({
  "tailrace-records": worker(async (job, meter) => {
    for await (const { key, value } of ours(job)) {
      meter.touch(key!, value!);
      if (meter.isDue) await meter.rest();
    }
  }),

  "tailrace-batches": worker(async (job, meter) => {
    const consumer = ours(job);
    let left = job.records;
    for await (const { records } of consumer.batches()) {
      for (const { key, value } of records) meter.touch(key!, value!);
      if (meter.isDue) await meter.rest();
      if ((left -= records.length) > 0) continue;
      left = job.records;
      await consumer.seek("beginning");
    }
  }),

  kafkajs: worker((job, meter) => {
    const { Kafka, logLevel } = peer(job, "kafkajs");
    const consumer = new Kafka({ brokers: [job.bootstrap], logLevel: logLevel.ERROR }).consumer({ groupId: GROUP });
    return byBatch(consumer, { topics: [job.topic], fromBeginning: true }, meter);
  }),

  confluent: worker((job, meter) => {
    const { Kafka, logLevel } = peer(job, "@confluentinc/kafka-javascript").KafkaJS;
    const consumer = new Kafka({ kafkaJS: { brokers: [job.bootstrap], logLevel: logLevel.ERROR } }).consumer({
      kafkaJS: { groupId: GROUP, fromBeginning: true },
      // By default it hands out 32 records at a time, and stops fetching for a second whenever its queue is full.
      // With larger batches it stalls unless its cache is made smaller.
      "js.consumer.max.batch.size": 1000,
      "js.consumer.max.cache.size.per.worker.ms": 20,
      "fetch.queue.backoff.ms": 10,
    });
    return byBatch(consumer, { topics: [job.topic] }, meter);
  }),

  platformatic: worker(async (job, meter) => {
    const { Consumer } = peer(job, "@platformatic/kafka");
    const consumer = new Consumer({ groupId: GROUP, clientId: "bench", bootstrapBrokers: [job.bootstrap] });
    // With its default of 50 MB, it blocks for over ten seconds before the first record.
    const stream = await consumer.consume({ topics: [job.topic], mode: "earliest", maxBytes: 256 * 1024 });
    stream.on("data", (message: any) => {
      meter.touchBytes(message);
      if (!meter.isDue) return;
      stream.pause();
      void meter.rest().then(() => stream.resume());
    });
  }),
});
