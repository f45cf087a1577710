import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { json, string } from "../../../src/client.ts";
import { murmur2 } from "../../../src/client/producer/murmur2.ts";
import { realClientHost } from "../../../src/host/client-host.ts";
import { COMPRESSIONS } from "../../../src/protocol/compression/names.ts";
import { CreatePartitions } from "../../../src/protocol/messages/create-partitions.ts";
import { unique, useBroker } from "../rig/brokers.ts";
import { watch } from "../rig/diagnostics.ts";
import { batchesOf, clientOf, range, recordsOf, valuesOf } from "./support.ts";

const site = useBroker();

const asBytes = (payload) => (payload === null ? null : Buffer.from(payload));

test.each(COMPRESSIONS)("any records are stored as they were given, under %s", async (compression) => {
  const topic = await site.createTopic({ configs: { "retention.ms": "-1" } });
  const payload = fc.oneof(
    fc.constant(null),
    fc.string({ unit: "binary", maxLength: 40 }),
    fc.string({ maxLength: 200, size: "max" }),
    fc.uint8Array({ maxLength: 9000, size: "max" }),
  );
  const headers = fc.array(fc.record({ key: fc.string({ unit: "binary" }), value: payload }), { maxLength: 3 });
  const timestampMs = fc.integer({ min: 0, max: 1_700_000_000_000 });
  const sent = fc.sample(fc.record({ key: payload, value: payload, headers, timestampMs }), { seed: 7, numRuns: 300 });
  const producer = clientOf(site).producer({ compression });
  const receipts = await producer.send(sent.map((record) => ({ topic, ...record })));

  expect(receipts).toEqual(sent.map(({ timestampMs }, offset) => ({ topic, partition: 0, offset, timestampMs })));
  const show = ({ key, value, headers, timestampMs }) => [
    timestampMs,
    ...[key, value, ...headers.flatMap(Object.values)].map((each) => asBytes(each)?.toString("hex")),
  ];
  const batches = await batchesOf(site, topic);
  expect(batches.flatMap((batch) => batch.records).map(show)).toEqual(sent.map(show));
  expect(new Set(batches.map((batch) => batch.compression))).toEqual(new Set([compression]));
});

test("single sends of one turn share a batch, and each gets its own offset", async () => {
  const topic = await site.createTopic();
  const producer = clientOf(site).producer({ key: string, value: json<{ n: number }>() });
  const receipts = await Promise.all(
    range(500).map((n) => producer.send({ topic, key: "k", value: { n }, headers: { a: "1", absent: undefined } })),
  );
  expect(receipts.map(({ offset }) => offset)).toEqual(range(500));
  const [batch, ...others] = await batchesOf(site, topic);
  expect(others).toEqual([]);
  expect(batch.producerId).toBeGreaterThanOrEqual(0);
  expect(batch.records[499]).toMatchObject({
    value: Buffer.from('{"n":499}'),
    headers: [{ key: "a", value: Buffer.from("1") }],
  });
});

test("a batch lingers until it is full, due or flushed", async () => {
  const topic = await site.createTopic();
  const patient = clientOf(site).producer({ lingerMs: 100_000, batchBytes: 1000 });
  const first = patient.send({ topic, value: "a" });
  await sleep(50);
  const second = patient.send({ topic, value: "b" });
  await patient.flush();
  await Promise.all([first, second, patient.send({ topic, value: "c".repeat(1000) })]);
  await clientOf(site).producer({ lingerMs: 20 }).send({ topic, value: "d" });
  expect((await batchesOf(site, topic)).map(({ records }) => records.length)).toEqual([2, 1, 1]);
});

test("bytes are copied before send returns, and close stores what is left", async () => {
  const topic = await site.createTopic();
  const client = clientOf(site);
  const producer = client.producer({ lingerMs: 100_000 });
  const value = Buffer.alloc(1);
  for (const letter of "abc") void producer.send({ topic, value: value.fill(letter) });
  await client.close();
  expect(await valuesOf(site, topic)).toEqual(["a", "b", "c"]);
  await expect(producer.send({ topic, value })).rejects.toMatchObject({ code: "CLOSED" });
  expect(() => client.producer()).toThrow("closed");
});

test("a serializer may write each result over its last", async () => {
  const topic = await site.createTopic();
  const scratch = Buffer.alloc(1);
  const letter = { serialize: (text: string) => scratch.fill(text) };
  await clientOf(site)
    .producer({ key: letter, value: letter })
    .send([
      { topic, key: "a", value: "b" },
      { topic, key: "c", value: "d" },
    ]);
  expect((await recordsOf(site, topic)).map(({ key, value }) => `${String(key)}${String(value)}`)).toEqual([
    "ab",
    "cd",
  ]);
});

test("an array that is stored in part is not retriable", async () => {
  const topic = await site.createTopic();
  const producer = clientOf(site).producer({ createTopics: false, deliveryTimeoutMs: 2000 });
  const [stored, lost] = [topic, unique("never")].map((topic) => ({ topic, value: "a" }));
  await Promise.all([
    expect(producer.send([stored, lost])).rejects.toMatchObject({ code: "DELIVERY_TIMED_OUT", retriable: false }),
    expect(producer.send([lost, lost])).rejects.toMatchObject({ code: "DELIVERY_TIMED_OUT", retriable: true }),
  ]);
});

test("a failure fails the flushes that wait for it, and no later one that overlaps them", async () => {
  const [topic, late] = [await site.createTopic({ configs: { "max.message.bytes": "100" } }), unique("late")];
  const producer = clientOf(site).producer({ createTopics: false });
  const refused = producer.send({ topic, value: "x".repeat(200) });
  const first = producer.flush();
  void producer.send({ topic: late, value: "a" });
  const second = producer.flush();
  await Promise.all([refused, first].map((each) => expect(each).rejects.toThrow("MESSAGE_TOO_LARGE")));
  const third = producer.flush();
  await Promise.all([expect(second).rejects.toThrow("MESSAGE_TOO_LARGE"), third, site.createTopic({ name: late })]);
});

test("records without a key stay on one partition for a while, and reach them all", async () => {
  const topic = await site.createTopic({ partitions: 4 });
  const receipts = await clientOf(site)
    .producer()
    .send(range(2000).map(() => ({ topic, value: "x".repeat(100) })));
  const partitions = receipts.map(({ partition }) => partition);
  expect(new Set(partitions.slice(0, 100)).size).toBe(1);
  expect(new Set(partitions).size).toBe(4);
});

test("a small buffer holds senders back, and keeps their order", async () => {
  const topic = await site.createTopic();
  const producer = clientOf(site).producer({ bufferBytes: 16_384, lingerMs: 100_000 });
  let waits = 0;
  for (const n of range(2000)) {
    void producer.send({ topic, value: String(n) });
    // Ten at a time go past the limit.
    if (n % 10 === 0 && !producer.hasRoom) await producer.room().then(() => waits++);
  }
  await producer.flush();
  expect(waits).toBeGreaterThan(10);
  expect(await valuesOf(site, topic)).toEqual(range(2000).map(String));
});

test.each([0, 1] as const)("acks of %d", async (acks) => {
  const topic = await site.createTopic();
  const producer = clientOf(site).producer({ acks, batchBytes: 200 });
  const receipts = await producer.send(range(100).map((n) => ({ topic, value: String(n) })));
  expect(receipts[99].offset).toBe(acks === 0 ? -1 : 99);
  await expect.poll(() => valuesOf(site, topic), { timeout: 30_000 }).toEqual(range(100).map(String));
});

test("a batch that is too large is split, and only a record that is too large fails", async () => {
  const topic = await site.createTopic({ configs: { "max.message.bytes": "5000" } });
  const producer = clientOf(site).producer();
  const values = range(600).map((n) => (n === 300 ? randomBytes(3000).toString("hex") : String(n).padEnd(300)));
  const results = await Promise.allSettled(values.map((value) => producer.send({ topic, value })));
  expect(results.filter(({ status }) => status === "rejected")).toEqual([results[300]]);
  expect(results[300]).toMatchObject({ reason: { code: "MESSAGE_TOO_LARGE", retriable: false } });
  expect(results[599]).toMatchObject({ value: { offset: 598 } });
  expect(await valuesOf(site, topic)).toEqual(values.toSpliced(300, 1));
});

test("a record that the broker refuses fails alone", async () => {
  const topic = await site.createTopic({ configs: { "cleanup.policy": "compact" } });
  const producer = clientOf(site).producer({ batchBytes: 500 });
  const isKeyed = (n: number) => n % 70 !== 3;
  const results = await Promise.allSettled(
    range(300).map((n) => producer.send({ topic, key: isKeyed(n) ? `k${n}` : null, value: String(n) })),
  );
  expect(results.map((result) => result.reason?.code)).toEqual(
    range(300).map((n) => (isKeyed(n) ? undefined : "INVALID_RECORD")),
  );
  expect(await valuesOf(site, topic)).toEqual(range(300).filter(isKeyed).map(String));
});

test("a topic that keeps the broker's time says so in the receipt", async () => {
  const topic = await site.createTopic({ configs: { "message.timestamp.type": "LogAppendTime" } });
  const { timestampMs } = await clientOf(site).producer().send({ topic, value: "", timestampMs: 5 });
  expect(timestampMs).toBeGreaterThan(5);
  expect(await recordsOf(site, topic)).toMatchObject([{ timestampMs }]);
});

test("topics are made on demand, and one that is missing holds up no other", async () => {
  const made = unique("made");
  await clientOf(site).producer().send({ topic: made, value: "a" });
  const producer = clientOf(site).producer({ createTopics: false });
  const missing = unique("missing");
  const late = producer.send({ topic: missing, value: "b" });
  await producer.send({ topic: made, value: "c" });
  await site.createTopic({ name: missing });
  expect(await late).toMatchObject({ offset: 0 });

  const hasty = clientOf(site).producer({ createTopics: false, deliveryTimeoutMs: 2000 });
  await expect(hasty.send({ topic: unique("never"), value: "" })).rejects.toMatchObject({
    code: "DELIVERY_TIMED_OUT",
    cause: { code: "UNKNOWN_TOPIC_OR_PARTITION" },
  });
});

test("partitions that were added are found", async () => {
  const topic = await site.createTopic();
  const client = clientOf(site);
  const producer = client.producer();
  await expect(producer.send({ topic, value: "", partition: 1 })).rejects.toThrow("has 1 partitions");
  await site.call(CreatePartitions, 3, {
    topics: [{ name: topic, count: 2, assignments: null }],
    timeoutMs: 30_000,
    validateOnly: false,
  });
  await expect.poll(() => site.partitionsOf(topic)).toHaveLength(2);
  expect(await producer.send({ topic, value: "", partition: 1 })).toMatchObject({ partition: 1, offset: 0 });
});

test("an old layout is renewed, however soon each send is done", async () => {
  const topic = await site.createTopic();
  const { clock } = realClientHost;
  const lateTimers = { ...realClientHost, clock: { ...clock, after: (ms, task) => clock.after(ms + 500, task) } };
  const producer = clientOf(site, { metadataMaxAgeMs: 1 }, lateTimers).producer({ acks: 0, batchBytes: 1 });
  await producer.send({ topic, value: "" });
  const topics = [{ name: topic, count: 2, assignments: null }];
  await site.call(CreatePartitions, 3, { topics, timeoutMs: 30_000, validateOnly: false });
  await expect.poll(() => producer.send({ topic, value: "" }), { timeout: 10_000 }).toMatchObject({ partition: 1 });
});

test("a bad record is refused by name, and none of its array is sent", async () => {
  const topic = await site.createTopic();
  const producer = clientOf(site).producer({ bufferBytes: 10_000 });
  const refusals = [
    [{ value: "a" }, "INVALID_ARGUMENT"],
    [{ topic }, "INVALID_ARGUMENT"],
    [{ topic, value: "a", partition: -1 }, "INVALID_ARGUMENT"],
    [{ topic, value: "a", timestampMs: 1.5 }, "INVALID_ARGUMENT"],
    [{ topic, value: "a", timestamp: "1700000000000" }, "INVALID_ARGUMENT"],
    [{ topic, value: "a", headers: { n: 1 } }, "INVALID_ARGUMENT"],
    [{ topic, value: "a", headers: new Map([["a", "b"]]) }, "INVALID_ARGUMENT"],
    [{ topic: "x".repeat(40_000), value: "a" }, "INVALID_TOPIC_EXCEPTION"],
    [{ topic, value: { a: 1 } }, "SERIALIZATION_FAILED"],
    [{ topic, value: "a".repeat(10_001) }, "MESSAGE_TOO_LARGE"],
  ];
  for (const [record, code] of refusals) {
    await expect(producer.send([{ topic, value: "good" }, record])).rejects.toMatchObject({ code });
  }
  await expect(producer.send({ topic: "a b", value: "" })).rejects.toMatchObject({ code: "INVALID_TOPIC_EXCEPTION" });
  expect(await producer.send([])).toEqual([]);
  expect(await valuesOf(site, topic)).toEqual([]);
});

test.each([
  [{ idempotent: true }, "no option idempotent"],
  [{ compression: "brotli" }, "compression must be"],
  [{ compression: "lz4", compressionLevel: 3 }, "gzip and zstd"],
  [{ acks: 1, transactionalId: "t" }, "acks"],
  [{ value: JSON.stringify }, "serializer"],
])("the options %j are refused", (options, words) => {
  expect(() => clientOf(site).producer(options)).toThrow(words);
});

test("each batch is told of on its channel", async () => {
  const topic = await site.createTopic();
  const events = watch("tailrace:producer:batch");
  await clientOf(site, { clientId: "watched" }).producer().send({ topic, value: "a" });
  expect(events).toMatchObject([{ clientId: "watched", topic, partition: 0, records: 1, error: undefined }]);
});

test("keys are hashed as Java hashes them", () => {
  const hashes = ["21", "abc", "foobar"].map((key) => murmur2(Buffer.from(key), key.length));
  expect(hashes).toEqual([-973932308, 479470107, -790332482]);
});
