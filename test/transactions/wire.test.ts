import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Errors } from "../../src/protocol/errors.ts";
import { DescribeProducers } from "../../src/protocol/messages/describe-producers.ts";
import { EndTxn } from "../../src/protocol/messages/end-txn.ts";
import { ListOffsets } from "../../src/protocol/messages/list-offsets.ts";
import { ListTransactions } from "../../src/protocol/messages/list-transactions.ts";
import { Produce } from "../../src/protocol/messages/produce.ts";
import { WriteTxnMarkers } from "../../src/protocol/messages/write-txn-markers.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { connectToNewBroker } from "../api/topic-requests.ts";
import { Random } from "../simulation/world/random.ts";
import { type Client, createTopic, deleteTopic, type Settings } from "../simulation/workload/requests.ts";
import { temporaryFolder } from "../support/folder.ts";
import { fetchCommitted, type Place, Producer, readCommitted } from "./producer.ts";

const A: Place = ["t", 0];
const B: Place = ["t", 1];
const SMALL = { "transaction.state.log.num.partitions": 2, "offsets.topic.num.partitions": 2 };

async function setUp(config = {}, settings: Settings = {}, dataDir?: string) {
  const broker = await connectToNewBroker({ dataDir, config: { ...SMALL, ...config } });
  await createTopic(broker.client, "t", 2, settings);
  return broker;
}

/** It waits for what is being synced, markers included. */
async function listOffset(client: Client, [name, partitionIndex]: Place, isolationLevel: number, timestamp = -1) {
  const topics = [{ name, partitions: [{ partitionIndex, timestamp }] }];
  return (await client.call(ListOffsets, 7, { replicaId: -1, isolationLevel, topics })).topics[0]!.partitions[0]!
    .offset;
}

async function writeMarker(client: Client, producer: { producerId: number; producerEpoch: number }, fields = {}) {
  const topics = [{ name: "t", partitionIndexes: [0] }];
  const markers = [{ ...producer, transactionResult: false, coordinatorEpoch: 0, topics, ...fields }];
  return (await client.call(WriteTxnMarkers, 2, { markers })).markers[0]!.topics[0]!.partitions[0]!.error;
}

describe.each([1, 2] as const)("version %i", (version) => {
  test("committed readers stop at an open transaction, and skip an aborted one", async () => {
    const { client } = await setUp();
    const [slow, quick] = [
      await Producer.start(client, "slow", version),
      await Producer.start(client, "quick", version),
    ];
    await quick.transact("first", true, A, B);
    await slow.send("undecided", A);
    await quick.transact("aborted", false, A, B);
    await quick.transact("second", true, A, B);
    expect([await listOffset(client, A, 0), await listOffset(client, A, 1)]).toEqual([7, 2]);
    expect(await fetchCommitted(client, A, 2)).toMatchObject({
      highWatermark: 7,
      lastStableOffset: 2,
      records: { length: 0 },
    });
    await expect.poll(() => readCommitted(client, B)).toEqual(["first", "second"]);
    expect(await readCommitted(client, A)).toEqual(["first"]);
    await slow.end(true);
    expect(await listOffset(client, A, 1)).toBe(8);
    expect(await readCommitted(client, A)).toEqual(["first", "undecided", "second"]);
  });

  test("a new instance aborts and fences the old one, with no retry", async () => {
    const { client } = await setUp();
    const old = await Producer.start(client, "id", version);
    await old.send("lost", A);
    const successor = await Producer.start(client, "id", version);
    expect(await old.produce("late", [A])).toBe(Errors.INVALID_PRODUCER_EPOCH);
    expect(await old.produce("late", [B])).toBe(Errors.INVALID_PRODUCER_EPOCH);
    expect(await old.end(true)).toBe(Errors.PRODUCER_FENCED);
    await successor.transact("kept", true, A);
    await expect.poll(() => readCommitted(client, A)).toEqual(["kept"]);
  });

  test("a timeout aborts, and wakes a reader that waits", async () => {
    const { client } = await setUp();
    const producer = await Producer.start(client, "id", version, 300);
    await producer.send("abandoned", A);
    const { abortedTransactions } = await fetchCommitted(client, A, 0, 1000, 30_000);
    expect(abortedTransactions).toEqual([{ producerId: producer.producerId, firstOffset: 0 }]);
    expect(await producer.end(true)).toBe(version === 1 ? Errors.PRODUCER_FENCED : Errors.INVALID_TXN_STATE);
    expect(await producer.init()).toBe(Errors.NONE);
  });

  test("a transaction ends though one of its topics was deleted", async () => {
    const { client } = await setUp();
    await createTopic(client, "gone", 1);
    const producer = await Producer.start(client, "id", version);
    await producer.send("kept", A, ["gone", 0]);
    await deleteTopic(client, "gone");
    await producer.end(true);
    await expect.poll(() => producer.describe()).toMatchObject({ transactionState: "CompleteCommit" });
  });
});

test("a search by time sees only what its isolation level may read", async () => {
  const { client } = await setUp();
  await (await Producer.start(client, "id", 2)).produce("open", [A], { timestampMs: 5000 });
  expect([await listOffset(client, A, 0, 5000), await listOffset(client, A, 1, 5000)]).toEqual([0, -1]);
});

test("version 1 takes no write to a partition that was not added, or whose transaction has ended", async () => {
  const { client } = await setUp();
  const producer = await Producer.start(client, "id", 1);
  await producer.send("first", A);
  expect(await producer.produce("stray", [B])).toBe(Errors.TRANSACTION_ABORTABLE);
  expect(await producer.produce("plain", [A], { transactional: false })).toBe(Errors.INVALID_TXN_STATE);
  await producer.end(false);
  expect(await producer.produce("late", [A])).toBe(Errors.TRANSACTION_ABORTABLE);
  expect([await listOffset(client, A, 1), await listOffset(client, B, 0)]).toEqual([2, 0]);
});

test("a delayed EndTxn or marker of version 2 cannot end a later transaction", async () => {
  const { client } = await setUp();
  const producer = await Producer.start(client, "id", 2);
  const delayed = { ...producer.claim, committed: false };
  await producer.transact("aborted", false, A);
  await producer.send("committed", A);
  expect((await client.call(EndTxn, 5, delayed)).error).toBe(Errors.PRODUCER_FENCED);
  expect(await writeMarker(client, producer.claim, { transactionVersion: 2 })).toBe(Errors.INVALID_PRODUCER_EPOCH);
  await producer.end(true);
  await expect.poll(() => readCommitted(client, A)).toEqual(["committed"]);
});

test("without verification a transaction can hang, and a marker from outside aborts it", async () => {
  const { client } = await setUp({ "transaction.partition.verification.enable": false });
  const producer = await Producer.start(client, "id", 1);
  expect(await producer.produce("nobody's", [A], { producerId: -1 })).toBe(Errors.INVALID_PRODUCER_ID_MAPPING);
  expect(await producer.produce("hung", [A])).toBe(Errors.NONE);
  const { topics } = await client.call(DescribeProducers, 0, { topics: [{ name: "t", partitionIndexes: [0] }] });
  const [hung] = topics[0]!.partitions[0]!.activeProducers;
  expect(hung).toMatchObject({ producerId: producer.producerId, lastSequence: 0, currentTxnStartOffset: 0 });
  expect(await writeMarker(client, hung!, { coordinatorEpoch: 3 })).toBe(Errors.NONE);
  expect(await writeMarker(client, hung!, { coordinatorEpoch: 2 })).toBe(Errors.TRANSACTION_COORDINATOR_FENCED);
  expect(await writeMarker(client, { producerId: -1, producerEpoch: 0 })).toBe(Errors.INVALID_REQUEST);
  expect([await listOffset(client, A, 1), await readCommitted(client, A)]).toEqual([2, []]);
});

test("ListTransactions filters by state, producer, age and pattern", async () => {
  const { client } = await setUp();
  const [first] = [await Producer.start(client, "app-1", 2), await Producer.start(client, "app-22", 2)];
  await first.send("open", A);
  const list = async (filters) => {
    const reply = await client.call(ListTransactions, 2, { stateFilters: [], producerIdFilters: [], ...filters });
    return reply.error || reply.transactionStates.map((it) => it.transactionalId).sort();
  };
  expect(await list({})).toEqual(["app-1", "app-22"]);
  expect(await list({ stateFilters: ["Empty"] })).toEqual(["app-22"]);
  expect(await list({ stateFilters: ["Unheard"] })).toEqual([]);
  expect(await list({ producerIdFilters: [first.producerId] })).toEqual(["app-1"]);
  expect(await list({ stateFilters: ["Ongoing"], durationFilter: 60_000 })).toEqual([]);
  expect(await list({ transactionalIdPattern: "app-\\d" })).toEqual(["app-1"]);
  expect(await list({ transactionalIdPattern: "(" })).toBe(Errors.INVALID_REGULAR_EXPRESSION);
});

test("a partition remembers only so many producers, and goes on serving those", async () => {
  const { client } = await setUp({ "max.producers.per.partition": 2 });
  const write = async (producerId: number, baseSequence = 0) => {
    const records = buildBatch([{ value: "v" }], { producerId, producerEpoch: 0, baseSequence });
    const topicData = [{ name: "t", partitionData: [{ index: 0, records }] }];
    return (await client.call(Produce, 12, { acks: -1, timeoutMs: 1000, topicData })).responses[0]!
      .partitionResponses[0]!.error;
  };
  const errors = [await write(901), await write(902), await write(903), await write(901, 1), await write(-1, -1)];
  expect(errors).toEqual([0, 0, Errors.THROTTLING_QUOTA_EXCEEDED, 0, 0]);
  const producer = await Producer.start(client, "id", 2);
  expect(await producer.send("refused", A)).toBe(Errors.THROTTLING_QUOTA_EXCEEDED);
  await producer.end(false);
  await expect.poll(() => producer.describe()).toMatchObject({ transactionState: "CompleteAbort" });
});

test("the list of aborts is whole across segments, after a restart, and with its index lost or damaged", async () => {
  const dataDir = temporaryFolder();
  let broker = await setUp({}, { "internal.segment.bytes": 1500, "index.interval.bytes": 200 }, dataDir);
  const random = new Random(7);
  const producers: Producer[] = [];
  for (const id of ["a", "b", "c", "long"]) producers.push(await Producer.start(broker.client, id, id === "a" ? 1 : 2));
  const long = producers.pop()!;
  const written: { value: string; producer: Producer; committed?: boolean }[] = [];
  await long.send("aborted many segments later", A);
  for (let step = 0; step < 150; step++) {
    const producer = producers[step < 147 ? random.integer(0, 2) : step - 147]!;
    expect(await producer.send(`v${step}`, A)).toBe(Errors.NONE);
    written.push({ value: `v${step}`, producer });
    if (step < 147 && random.chance(0.6)) continue;
    const committed = random.chance(0.5);
    await producer.end(committed);
    for (const record of written) if (record.producer === producer) record.committed ??= committed;
  }
  await long.end(false);
  await long.send("open across the restarts", A);
  const expected = written.filter((record) => record.committed).map((record) => record.value);

  const directory = join(dataDir, "t-0");
  const indexes = () => readdirSync(directory).filter((name) => name.endsWith(".txnindex"));
  for (const harm of [
    () => {},
    (path: string) => rmSync(path),
    (path: string) => writeFileSync(path, "garbage".repeat(50)),
    () => {},
  ]) {
    for (const maxBytes of [1, 400, 100_000]) expect(await readCommitted(broker.client, A, maxBytes)).toEqual(expected);
    await broker.stop();
    expect(indexes().length).toBeGreaterThan(5);
    for (const name of indexes()) harm(join(directory, name));
    broker = await connectToNewBroker({ dataDir });
  }
  long.client = broker.client;
  expect(await long.end(true)).toBe(Errors.NONE);
  await expect.poll(() => readCommitted(broker.client, A)).toEqual([...expected, "open across the restarts"]);
});
