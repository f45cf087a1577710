import { Kafka, logLevel, Partitioners } from "kafkajs";
import { expect, onTestFinished, test } from "vitest";
import { connectToNewBroker } from "../api/topic-requests.ts";

test("KafkaJS commits, aborts and is fenced, with offsets, and its consumer sees only what was committed", async () => {
  const { bootstrap } = await connectToNewBroker();
  const kafka = new Kafka({ brokers: [bootstrap], logLevel: logLevel.NOTHING });
  async function connect<T extends { connect(): Promise<void>; disconnect(): Promise<void> }>(client: T): Promise<T> {
    await client.connect();
    onTestFinished(() => client.disconnect());
    return client;
  }
  const admin = await connect(kafka.admin());
  await admin.createTopics({ topics: [{ topic: "out" }] });
  const options = {
    transactionalId: "js",
    maxInFlightRequests: 1,
    idempotent: true,
    createPartitioner: Partitioners.DefaultPartitioner,
  };
  const [old, successor] = [await connect(kafka.producer(options)), kafka.producer(options)];
  async function begin(producer: typeof old, value: string, offset: string) {
    const transaction = await producer.transaction();
    await transaction.send({ topic: "out", messages: [{ value }] });
    await transaction.sendOffsets({
      consumerGroupId: "source",
      topics: [{ topic: "out", partitions: [{ partition: 0, offset }] }],
    });
    return transaction;
  }
  const offset = async () =>
    (await admin.fetchOffsets({ groupId: "source", topics: ["out"] }))[0]!.partitions[0]!.offset;

  await (await begin(old, "committed", "1")).commit();
  await (await begin(old, "aborted", "2")).abort();
  const fenced = await begin(old, "fenced", "3");
  const last = await begin(await connect(successor), "last", "4");
  await expect(fenced.commit()).rejects.toMatchObject({ type: "INVALID_PRODUCER_EPOCH" });
  expect(await offset()).toBe("1");
  await last.commit();
  await expect.poll(offset).toBe("4");

  const values: string[] = [];
  const consumer = await connect(kafka.consumer({ groupId: "reader", maxWaitTimeInMs: 50 }));
  await consumer.subscribe({ topic: "out", fromBeginning: true });
  await consumer.run({ eachMessage: async ({ message }) => void values.push(String(message.value)) });
  await expect.poll(() => values, { timeout: 20_000 }).toEqual(["committed", "last"]);
});
