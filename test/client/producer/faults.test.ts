import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { DeleteTopics } from "../../../src/protocol/messages/delete-topics.ts";
import { Produce } from "../../../src/protocol/messages/produce.ts";
import { Random } from "../../simulation/world/random.ts";
import { eventually, useBroker } from "../rig/brokers.ts";
import { watch } from "../rig/diagnostics.ts";
import { batchesOf, clientOf, type Fault, faultyHost, range, valuesOf } from "./support.ts";

const site = useBroker();

/** A producer whose Produce requests meet whatever `state.fault` is at the time. */
function troubled(options = {}, clientOptions = {}) {
  const state = { fault: undefined as Fault };
  const host = faultyHost((apiKey) => (apiKey === Produce.key ? state.fault : undefined));
  return { state, producer: clientOf(site, clientOptions, host).producer(options) };
}

test.each([1, 2, 3])("lost requests and replies leave each record once and in order (seed %d)", async (seed) => {
  const topic = await site.createTopic({ partitions: 3 });
  const random = new Random(seed);
  const retries = watch("tailrace:retry");
  const host = faultyHost((apiKey) =>
    apiKey === Produce.key && random.chance(0.08) ? (random.chance(0.5) ? "drop" : "lose-reply") : undefined,
  );
  const producer = clientOf(site, {}, host).producer({ batchBytes: 300 });
  const sends = [];
  for (const n of range(6000)) {
    sends.push(producer.send({ topic, value: String(n), partition: n % 3 }));
    if (n % 50 === 0) await nextTurn();
  }
  expect((await Promise.all(sends)).map(({ offset }) => offset)).toEqual(range(6000).map((n) => Math.floor(n / 3)));
  for (const partition of range(3)) {
    expect(await valuesOf(site, topic, partition)).toEqual(range(2000).map((n) => String(3 * n + partition)));
  }
  expect(retries.length).toBeGreaterThan(0);
});

test("a backlog that fills every request to the broker reaches each partition in order", async () => {
  const topic = await site.createTopic({ partitions: 40 });
  const producer = clientOf(site).producer();
  const value = "x".repeat(2000);
  const receipts = await producer.send(range(8000).map((n) => ({ topic, partition: n % 40, value })));
  expect(receipts.map(({ offset }) => offset)).toEqual(range(8000).map((n) => Math.floor(n / 40)));
});

test.each(["drop", "lose-reply", "swallow"] as const)(
  "after a record times out by %s, later ones go on",
  async (fault) => {
    const topic = await site.createTopic();
    const { state, producer } = troubled({ deliveryTimeoutMs: 3000 }, { requestTimeoutMs: 1000 });
    await producer.send({ topic, value: "before" });
    state.fault = fault;
    const doomed = producer.send({ topic, value: "doubtful" });
    const failure = { code: "DELIVERY_TIMED_OUT", retriable: false, message: expect.stringContaining("may have been") };
    await Promise.all([expect(doomed).rejects.toMatchObject(failure), expect(producer.flush()).rejects.toThrow()]);
    state.fault = undefined;
    await producer.send({ topic, value: "after" });
    await producer.flush();
    const isStored = fault === "lose-reply";
    expect(await valuesOf(site, topic)).toEqual(isStored ? ["before", "doubtful", "after"] : ["before", "after"]);
    expect((await batchesOf(site, topic)).at(-1).producerEpoch).toBe(isStored ? 0 : 1);
  },
);

test("a record that finds no room fails in time, or when its signal aborts, and is never sent", async () => {
  const topic = await site.createTopic();
  const { state, producer } = troubled({ bufferBytes: 2000, bufferTimeoutMs: 200 });
  await producer.send({ topic, value: "first" });
  state.fault = "drop";
  const large = producer.send({ topic, value: "x".repeat(1900) });
  const aborted = producer.send({ topic, value: "aborted" }, { signal: AbortSignal.timeout(10) });
  const refused = producer.send({ topic, value: "refused" });
  await Promise.all([
    expect(aborted).rejects.toMatchObject({ code: "ABORTED" }),
    expect(refused).rejects.toMatchObject({ code: "BUFFER_FULL", retriable: true }),
  ]);
  state.fault = undefined;
  await Promise.all([large, producer.room()]);
  expect(await valuesOf(site, topic)).toEqual(["first", "x".repeat(1900)]);
});

test("a batch that was stored unheard, and is then too large, is not stored again in parts", async () => {
  const topic = await site.createTopic();
  const { state, producer } = troubled();
  await producer.send({ topic, value: "before" });
  state.fault = "lose-reply";
  const values = range(4).map((n) => String(n).repeat(300));
  const results = Promise.allSettled(values.map((value) => producer.send({ topic, value })));
  await eventually(async () => expect(await valuesOf(site, topic)).toHaveLength(5));
  state.fault = "drop";
  await clientOf(site).admin.alterConfigs([{ type: "topic", name: topic, set: { "max.message.bytes": 1000 } }]);
  const probe = clientOf(site).producer();
  await eventually(() => expect(probe.send({ topic, value: "p".repeat(1000) })).rejects.toThrow("TOO_LARGE"));
  state.fault = undefined;
  for (const { reason } of await results) if (reason) expect(reason.message).toContain("may have been stored");
  await producer.send({ topic, value: "after" });
  const stored = (await valuesOf(site, topic)).filter((value) => !value.startsWith("p"));
  expect(stored).toEqual(["before", ...values, "after"]);
});

test("a close that is aborted says which records may be stored", async () => {
  const topic = await site.createTopic();
  const { state, producer } = troubled();
  await producer.send({ topic, value: "a" });
  state.fault = "lose-reply";
  const failure = { code: "CLOSED", message: expect.stringContaining("may have been stored") };
  const sent = expect(producer.send({ topic, value: "b" })).rejects.toMatchObject(failure);
  await eventually(async () => expect(await valuesOf(site, topic)).toEqual(["a", "b"]));
  await Promise.all([sent, expect(producer.close({ signal: AbortSignal.abort() })).rejects.toThrow()]);
});

test("a close that is aborted fails what is left", async () => {
  const topic = await site.createTopic();
  const { state, producer } = troubled();
  state.fault = "swallow";
  await Promise.all([
    expect(producer.send({ topic, value: "a" })).rejects.toMatchObject({ code: "CLOSED" }),
    expect(producer.close({ signal: AbortSignal.timeout(100) })).rejects.toMatchObject({ code: "ABORTED" }),
  ]);
});

test("a topic that is deleted and made again is written from its start", async () => {
  const topic = await site.createTopic();
  const producer = clientOf(site).producer({ createTopics: false });
  await producer.send(range(3).map(() => ({ topic, value: "old" })));
  await site.call(DeleteTopics, 5, { topicNames: [topic], timeoutMs: 30_000 });
  await eventually(() => site.createTopic({ name: topic }));
  expect(await producer.send({ topic, value: "new" })).toMatchObject({ offset: 0 });
});
