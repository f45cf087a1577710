import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Kafka, logLevel } from "kafkajs";
import { expect, onTestFinished, test, vi } from "vitest";
import { startBroker } from "../../src/index.ts";
import { splitAddress } from "../support/wire-client.ts";

test("KafkaJS consumers share a topic, outlast a restart and hand it over at their offsets", async () => {
  const dataDir = mkdtempSync(join(tmpdir(), "groups-"));
  const config = { "group.min.session.timeout.ms": 1000 };
  let broker = await startBroker({ dataDir, config });
  onTestFinished(() => broker.stop().then(() => rmSync(dataDir, { recursive: true })));
  const kafka = new Kafka({
    brokers: [broker.bootstrap],
    logLevel: logLevel.NOTHING,
    retry: { initialRetryTime: 50, retries: 10 },
  });
  const [admin, producer] = [kafka.admin(), kafka.producer()];
  await admin.createTopics({ topics: [{ topic: "events", numPartitions: 4 }] });
  await producer.connect();
  const send = (round: string) =>
    producer.send({
      topic: "events",
      messages: [0, 1, 2, 3].map((partition) => ({ partition, value: round + partition })),
    });

  const seen: string[] = [];
  const start = async () => {
    const consumer = kafka.consumer({
      groupId: "readers",
      sessionTimeout: 3000,
      heartbeatInterval: 50,
      maxWaitTimeInMs: 20,
    });
    const member = { consumer, partitions: [] as number[] };
    consumer.on(
      consumer.events.GROUP_JOIN,
      ({ payload }) => (member.partitions = payload.memberAssignment.events ?? []),
    );
    await consumer.subscribe({ topic: "events", fromBeginning: true });
    await consumer.run({ eachMessage: async ({ message }) => void seen.push(String(message.value)) });
    return member;
  };
  const committed = (offset: string) =>
    vi.waitFor(async () => {
      const [topic] = await admin.fetchOffsets({ groupId: "readers", topics: ["events"] });
      expect(topic!.partitions.map((partition) => partition.offset)).toEqual(Array(4).fill(offset));
    }, 15_000);

  const first = await start();
  await send("a");
  await committed("1");
  const second = await start();
  await vi.waitFor(
    () => expect([...first.partitions, ...second.partitions].sort((a, b) => a - b)).toEqual([0, 1, 2, 3]),
    15_000,
  );
  expect(second.partitions).toHaveLength(2);
  const expectTwoMembers = async () =>
    expect((await admin.describeGroups(["readers"])).groups).toMatchObject([{ state: "Stable", members: [{}, {}] }]);
  await expectTwoMembers();
  await broker.stop();
  broker = await startBroker({ dataDir, config, port: splitAddress(broker.bootstrap).port });
  await send("b");
  await committed("2");
  // A KafkaJS consumer may restart itself when its broker is away, and cannot be stopped meanwhile.
  await vi.waitFor(expectTwoMembers, 15_000);
  await first.consumer.disconnect();
  await send("c");
  await committed("3");
  await second.consumer.disconnect();

  expect(seen.sort()).toEqual(["a", "b", "c"].flatMap((round) => [0, 1, 2, 3].map((partition) => round + partition)));
  expect((await admin.listGroups()).groups).toEqual([{ groupId: "readers", protocolType: "consumer" }]);
  await admin.deleteGroups(["readers"]);
  expect((await admin.listGroups()).groups).toEqual([]);
  await Promise.all([producer.disconnect(), admin.disconnect()]);
});
