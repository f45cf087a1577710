import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { bytes, Client, json, string } from "../../../src/client.ts";
import { COMPRESSIONS } from "../../../src/protocol/compression/names.ts";
import { CreatePartitions } from "../../../src/protocol/messages/create-partitions.ts";
import { DeleteRecords } from "../../../src/protocol/messages/delete-records.ts";
import { DeleteTopics } from "../../../src/protocol/messages/delete-topics.ts";
import { freeAddresses } from "../../support/kafka.ts";
import { eventually, unique, useBroker } from "../rig/brokers.ts";
import { drain, means, numbered, published, range, take, takeValues } from "./means.ts";

const site = useBroker();
const { client, consumer, write } = means(site);

async function topicOf(values: string[]) {
  const topic = await site.createTopic();
  await write(topic, values);
  return topic;
}

const deleteBefore = (name: string, offset: number) =>
  site.call(DeleteRecords, 2, { topics: [{ name, partitions: [{ partitionIndex: 0, offset }] }], timeoutMs: 10_000 });

test.each(COMPRESSIONS)("reads every field of a record, compressed with %s", async (compression) => {
  const topic = await site.createTopic();
  const timestampMs = Date.now();
  const headers = [
    { key: "é", value: Buffer.from("1") },
    { key: "é", value: null },
  ];
  const large = Buffer.alloc(70_000, "large");
  const records = [
    { key: Buffer.from([0, 255]), value: large, headers, timestampMs },
    { key: null, value: null, headers: [], timestampMs: timestampMs - 5000 },
    { key: Buffer.alloc(0), value: Buffer.alloc(0), headers: [], timestampMs: timestampMs + 1 },
  ];
  await write(topic, records, { compression });
  expect(await take(client().consumer({ topics: [topic] }), 3)).toEqual(
    records.map((record, offset) => ({ topic, partition: 0, offset, leaderEpoch: 0, ...record })),
  );
});

test("gives the broker's time where the topic stamps records", async () => {
  const topic = await site.createTopic({ configs: { "message.timestamp.type": "LogAppendTime" } });
  const startMs = Date.now();
  await write(topic, [{ timestampMs: 1 }, { timestampMs: 9000 }]);
  const [first, second] = await take(consumer({ topics: [topic] }), 2);
  expect(first!.timestampMs).toBeGreaterThanOrEqual(startMs);
  expect(second!.timestampMs).toBe(first!.timestampMs);
});

test("reads all partitions in order, in bounded batches, through fetches smaller than a stored batch", async () => {
  const topic = await site.createTopic({ partitions: 3 });
  for (const partition of range(0, 3)) {
    for (const at of [0, 200, 400]) await write(topic, numbered(at, at + 200), { partition });
  }
  const options = { prefetchBytes: 1024, partitionFetchBytes: 100, maxBatchRecords: 70, stopAtEnd: true };
  const seen: unknown[][] = [[], [], []];
  for await (const batch of consumer({ topics: [topic], ...options }).batches()) {
    expect(batch).toMatchObject({ topic, highWatermark: 600 });
    expect(batch.records.length).toBeLessThanOrEqual(70);
    seen[batch.partition]!.push(...batch.records.map(({ value }) => value));
  }
  expect(seen).toEqual(range(0, 3).map(() => numbered(0, 600)));
});

test.each([bytes, string])("records that are kept stay as they were while more is fetched (%#)", async (value) => {
  const topic = await site.createTopic({ partitions: 2 });
  const textOf = (partition: number, offset: number) => `${partition}/${offset}`.padEnd(100_000, `${offset}`);
  for (const n of range(0, 24)) {
    const text = textOf(n % 2, n >> 1);
    await write(topic, [{ key: text.slice(0, 9), value: text, headers: [{ key: "h", value: text.slice(0, 90) }] }], {
      partition: n % 2,
    });
  }
  const options = { topics: [topic], value, prefetchBytes: 900_000, partitionFetchBytes: 210_000 };
  for (const record of await take(consumer<unknown>(options), 24)) {
    const text = textOf(record.partition, record.offset);
    expect([record.key, record.value, record.headers[0]!.value].map(String)).toEqual([
      text.slice(0, 9),
      text,
      text.slice(0, 90),
    ]);
  }
});

test("stopAtEnd leaves out what comes later, and ends on an empty partition", async () => {
  const topic = await site.createTopic({ partitions: 2 });
  await write(topic, ["a", "b"]);
  const { seen, ended } = drain(consumer({ topics: [topic], stopAtEnd: true }), () => write(topic, ["late"]));
  await ended;
  expect(seen).toEqual(["0:a", "0:b"]);
});

test("starts each assigned partition where it is told to", async () => {
  const topic = await site.createTopic({ partitions: 3 });
  for (const partition of range(0, 3)) await write(topic, numbered(0, 3), { partition });
  const partitions = [
    { topic, partition: 0, from: { offset: 2 } },
    { topic, partition: 2, from: "end" as const },
  ];
  const { seen, ended } = drain(consumer({ partitions, stopAtEnd: true }));
  await ended;
  expect(seen).toEqual(["0:2"]);
});

test("seeks to an offset, a time, the beginning and the end", async () => {
  const topic = await site.createTopic();
  const baseMs = Date.now() - 1000;
  await write(
    topic,
    range(0, 10).map((n) => ({ value: `${n}`, timestampMs: baseMs + 10 * n })),
  );
  const reader = consumer({ topics: [topic], maxWaitMs: 20 });
  const next = async (...seek: Parameters<typeof reader.seek>) => (
    await reader.seek(...seek),
    (await takeValues(reader, 1))[0]
  );
  expect(await next({ offset: 7 })).toBe("7");
  expect(await next({ timestampMs: baseMs + 25 }, [{ topic, partition: 0 }])).toBe("3");
  expect(await next("beginning")).toBe("0");
  for (const target of ["end" as const, { timestampMs: baseMs + 1e9 }]) {
    await reader.seek(target);
    const value = unique("new");
    await write(topic, [value]);
    expect(await takeValues(reader, 1)).toEqual([value]);
  }
  await expect(reader.seek("end", [{ topic, partition: 1 }])).rejects.toMatchObject({ code: "NOT_ASSIGNED" });
});

test("a seek from the handler takes effect at the next record, awaited or not", async () => {
  const reader = consumer({ topics: [await topicOf(numbered(0, 10))], stopAtEnd: true, maxWaitMs: 20 });
  const { seen, ended } = drain(reader, (value) => void (value === "1" && reader.seek({ offset: 8 })));
  await ended;
  expect(seen).toEqual(["0:0", "0:1", "0:8", "0:9"]);
});

test("a paused partition gives nothing, and goes on where it was", async () => {
  const topic = await site.createTopic({ partitions: 2 });
  await write(topic, numbered(0, 3));
  const reader = consumer({ topics: [topic], maxWaitMs: 20 });
  const { seen } = drain(reader, (value) => value === "0" && reader.pause([{ topic, partition: 0 }]));
  await eventually(() => expect(seen).toEqual(["0:0"]));
  await write(topic, ["other"], { partition: 1 });
  await eventually(() => expect(seen).toEqual(["0:0", "1:other"]));
  expect(reader.positions()[0]).toEqual({ topic, partition: 0, offset: 1, highWatermark: 3, isPaused: true });
  reader.resume();
  await eventually(() => expect(seen).toEqual(["0:0", "1:other", "0:1", "0:2"]));
});

test("fetches no further ahead than prefetchBytes", async () => {
  const topic = await site.createTopic();
  for (const n of range(0, 40)) await write(topic, [`${n}`.padEnd(10_000)]);
  const reader = consumer({ topics: [topic], prefetchBytes: 50_000 });
  await take(reader, 1);
  await sleep(300);
  // What was not fetched by now can no longer be.
  await deleteBefore(topic, 40);
  const { seen, ended } = drain(reader);
  await expect(ended).rejects.toMatchObject({ code: "OFFSET_OUT_OF_RANGE" });
  expect(seen.length).toBeGreaterThan(0);
  expect(seen.length).toBeLessThanOrEqual(6);
});

test("throws where records were deleted unread, and stays there until a seek", async () => {
  const topic = await topicOf(numbered(0, 10));
  await deleteBefore(topic, 5);
  const reader = consumer({ topics: [topic], from: { offset: 2 } });
  const expected = { code: "OFFSET_OUT_OF_RANGE", topic, partition: 0, offset: 2, retriable: false };
  await expect(take(reader, 1)).rejects.toMatchObject(expected);
  await expect(take(reader, 1)).rejects.toMatchObject(expected);
  await reader.seek("beginning");
  expect(await takeValues(reader, 1)).toEqual(["5"]);

  const resets = published("tailrace:consumer:reset");
  expect(await takeValues(consumer({ topics: [topic], from: { offset: 99 }, outOfRange: "beginning" }), 1)).toEqual([
    "5",
  ]);
  expect(resets).toMatchObject([{ error: { offset: 99 } }]);
});

test("a record that its deserializer rejects is thrown in its place, and skipped only on request", async () => {
  const topic = await topicOf(["1", "{", "3"]);
  const options = { topics: [topic], value: json<number>(), maxWaitMs: 20 };
  const reader = consumer(options);
  const expected = { code: "DESERIALIZATION_FAILED", topic, partition: 0, offset: 1, cause: expect.any(SyntaxError) };
  for (const before of [["0:1"], []]) {
    const { seen, ended } = drain(reader as never);
    await expect(ended).rejects.toMatchObject(expected);
    expect(seen).toEqual(before);
  }
  await reader.seek({ offset: 2 });
  expect(await takeValues(reader, 1)).toEqual([3]);

  const bad: string[] = [];
  const lenient = consumer({
    ...options,
    async onBadRecord({ value }) {
      if (bad.push(String(value)) === 1) throw new Error("not now");
    },
  });
  await expect(take(lenient, 2)).rejects.toThrow("not now");
  expect(await takeValues(lenient, 1)).toEqual([3]);
  expect(bad).toEqual(["{", "{"]);
});

test("refuses a batch that decompresses past the limit", async () => {
  const topic = await site.createTopic();
  await write(topic, ["x".repeat(500_000)], { compression: "zstd" });
  const reader = consumer({ topics: [topic], maxDecompressedBytes: 100_000 });
  await expect(take(reader, 1)).rejects.toMatchObject({ code: "MESSAGE_TOO_LARGE", offset: 0 });
});

test("waits for a topic, and reads new partitions whole even when it started at the end", async () => {
  const name = unique("later");
  const reader = consumer({ topics: [name], from: "end", discoveryIntervalMs: 50 });
  const { seen } = drain(reader);
  await reader.seek("end");
  await site.createTopic({ name });
  await write(name, ["a"]);
  await site.call(CreatePartitions, 3, {
    topics: [{ name, count: 2, assignments: null }],
    timeoutMs: 10_000,
    validateOnly: false,
  });
  await write(name, ["b"], { partition: 1 });
  await eventually(() => expect(seen.toSorted()).toEqual(["0:a", "1:b"]));
});

test("reads a topic that was deleted and made again from its beginning", async () => {
  const name = await topicOf(["old"]);
  const { seen } = drain(consumer({ topics: [name], maxWaitMs: 20 }));
  await eventually(() => expect(seen).toEqual(["0:old"]));
  await site.call(DeleteTopics, 5, { topicNames: [name], timeoutMs: 10_000 });
  await site.createTopic({ name });
  await write(name, ["a", "b"]);
  await eventually(() => expect(seen).toEqual(["0:old", "0:a", "0:b"]));
});

test("a signal or a close ends a waiting loop, and only one loop runs at a time", async () => {
  const reader = consumer({ topics: [await site.createTopic()] });
  await expect(reader.records({ signal: AbortSignal.timeout(50) }).next()).rejects.toMatchObject({ code: "ABORTED" });
  const { ended } = drain(reader);
  await expect(take(reader, 1)).rejects.toMatchObject({ code: "INVALID_STATE" });
  await reader.close();
  await ended;
  await expect(take(reader, 1)).rejects.toMatchObject({ code: "CLOSED" });
});

test("says what is missing or out of reach", async () => {
  const topic = await site.createTopic();
  await expect(take(consumer({ partitions: [{ topic, partition: 4 }] }), 1)).rejects.toThrow(`no partition ${topic}-4`);
  await expect(take(consumer({ topics: ["not a name"] }), 1)).rejects.toMatchObject({
    code: "INVALID_TOPIC_EXCEPTION",
  });
  const nowhere = client({ bootstrap: (await freeAddresses(1))[0], retryTimeoutMs: 100 });
  await expect(take(nowhere.consumer({ group: "g", topics: [topic] }), 1)).rejects.toMatchObject({
    code: "CONNECTION_FAILED",
  });
});

test.each([
  [{}, "either topics or partitions"],
  [{ topics: "t" }, "topics must be"],
  [{ topics: ["t"], groupId: "g" }, "no option groupId"],
  [{ topics: ["t"], from: { offset: -1 } }, "A place in a partition"],
  [{ topics: ["t"], autoCommit: true }, "needs a group"],
  [{ topics: ["t"], instanceId: "i" }, "member of a group"],
  [{ topics: ["t"], group: "g", stopAtEnd: true }, "cannot stopAtEnd"],
  [{ topics: ["t"], group: "g", protocol: "consumer", sessionTimeoutMs: 9000 }, "the broker sets"],
  [{ topics: ["t"], value: json }, "must be a deserializer"],
])("refuses the options %j", (options, message) => {
  expect(() => new Client({ bootstrap: site.bootstrap }).consumer(options as never)).toThrow(message);
});
