import { expect, vi } from "vitest";
import { AddOffsetsToTxn } from "../../../../src/protocol/messages/add-offsets-to-txn.ts";
import { AddPartitionsToTxn } from "../../../../src/protocol/messages/add-partitions-to-txn.ts";
import { DescribeProducers } from "../../../../src/protocol/messages/describe-producers.ts";
import { DescribeTransactions } from "../../../../src/protocol/messages/describe-transactions.ts";
import { EndTxn } from "../../../../src/protocol/messages/end-txn.ts";
import { Fetch } from "../../../../src/protocol/messages/fetch.ts";
import { FindCoordinator } from "../../../../src/protocol/messages/find-coordinator.ts";
import { InitProducerId } from "../../../../src/protocol/messages/init-producer-id.ts";
import { ListOffsets } from "../../../../src/protocol/messages/list-offsets.ts";
import { ListTransactions } from "../../../../src/protocol/messages/list-transactions.ts";
import { Produce } from "../../../../src/protocol/messages/produce.ts";
import { WriteTxnMarkers } from "../../../../src/protocol/messages/write-txn-markers.ts";
import { errorsIn } from "../normalise.ts";
import type { Peer } from "../peer.ts";
import {
  batchOf,
  compareLog,
  createTopic,
  fetchRequest,
  from,
  produceRequest,
  TIMEOUT_MS,
  type Topic,
} from "../requests.ts";
import { scenario } from "../scenario.ts";

interface Claim {
  transactionalId: string;
  producerId: number;
  producerEpoch: number;
}

const PATIENCE = { timeout: TIMEOUT_MS, interval: 10 };
const transactionTimeoutMs = 600_000;

/** Waits out Kafka's loading, and its abort of any open transaction. */
function start(peer: Peer, transactionalId = peer.newName()): Promise<Claim> {
  return vi.waitFor(async () => {
    await peer.call(FindCoordinator, { keyType: 1, coordinatorKeys: [transactionalId] });
    const { error, producerId, producerEpoch } = await peer.call(InitProducerId, {
      transactionalId,
      transactionTimeoutMs,
    });
    expect(error).toBe(0);
    return { transactionalId, producerId, producerEpoch };
  }, PATIENCE);
}

function markersWritten(peer: Peer, { transactionalId }: Claim): Promise<void> {
  return vi.waitFor(async () => {
    const { transactionStates } = await peer.call(DescribeTransactions, { transactionalIds: [transactionalId] });
    expect(transactionStates[0]!.transactionState).not.toMatch(/^Prepare/);
  }, PATIENCE);
}

async function compareState(peer: Peer, label: string, claim: Claim): Promise<void> {
  await markersWritten(peer, claim);
  await peer.ask(label, DescribeTransactions, 0, { transactionalIds: [claim.transactionalId] });
}

/** In both of the request's forms. */
function addition(claim: Claim, topics: { name: string; partitions: number[] }[], verifyOnly = false) {
  return {
    transactions: [{ ...claim, verifyOnly, topics }],
    v3AndBelowTransactionalId: claim.transactionalId,
    v3AndBelowProducerId: claim.producerId,
    v3AndBelowProducerEpoch: claim.producerEpoch,
    v3AndBelowTopics: topics,
  };
}

function write(claim: Claim, topic: Topic, baseSequence = 0, partition = 0) {
  const batch = batchOf(2, { ...claim, baseSequence, transactional: true });
  return { ...produceRequest(topic, batch, { partition }), transactionalId: claim.transactionalId };
}

async function open(peer: Peer, claim: Claim, topic: Topic, baseSequence = 0): Promise<void> {
  expect(errorsIn(await peer.call(Produce, write(claim, topic, baseSequence)))).toBe("NONE");
}

async function end(peer: Peer, claim: Claim, committed: boolean): Promise<Claim> {
  const { error, producerEpoch } = await peer.call(EndTxn, { ...claim, committed });
  expect(error).toBe(0);
  await markersWritten(peer, claim);
  return { ...claim, producerEpoch };
}

/** Claims that are each wrong in one way. The real one must be past its second epoch. */
function impostors(claim: Claim): [string, Claim][] {
  return [
    ["another producer id", { ...claim, producerId: claim.producerId + 1_000_000 }],
    ["an old epoch", { ...claim, producerEpoch: claim.producerEpoch - 2 }],
    ["a future epoch", { ...claim, producerEpoch: claim.producerEpoch + 1 }],
  ];
}

async function seasoned(peer: Peer): Promise<Claim> {
  const { transactionalId } = await start(peer);
  await start(peer, transactionalId);
  return start(peer, transactionalId);
}

export default [
  scenario(InitProducerId, "transactional producers", async (peer, v) => {
    const claim = await start(peer);
    const { transactionalId } = claim;
    const ask = (label: string, body = {}) =>
      peer.ask(label, InitProducerId, v, { transactionalId, transactionTimeoutMs, ...body });
    await ask("a new instance");
    for (const timeoutMs of [0, -1, 900_000, 900_001])
      await ask(`a timeout of ${timeoutMs}`, { transactionTimeoutMs: timeoutMs });
    await ask("a new epoch", { ...claim, producerEpoch: 2 });
    await ask("a retry", { ...claim, producerEpoch: 2 });
    for (const [label, impostor] of impostors({ ...claim, producerEpoch: 3 })) await ask(label, impostor);
    await compareState(peer, "the state", claim);

    const topic = await createTopic(peer);
    await open(peer, await start(peer, transactionalId), topic);
    await peer.ask("during a transaction", InitProducerId, v, { transactionalId, transactionTimeoutMs }, errorsIn);
    await markersWritten(peer, claim);
    await compareLog(peer, "the abort marker", topic);
  }),

  scenario(AddPartitionsToTxn, "adding and verifying", async (peer, v) => {
    const { name } = await createTopic(peer, { partitions: 3 });
    const claim = await seasoned(peer);
    const ask = (label: string, by: Claim, topics = [{ name, partitions: [0] }], verifyOnly = false) =>
      peer.ask(label, AddPartitionsToTxn, v, addition(by, topics, verifyOnly));
    for (const [label, impostor] of impostors(claim)) await ask(label, impostor);
    await ask("an empty id", { ...claim, transactionalId: "" });
    await ask("an unknown partition", claim, [{ name, partitions: [0, 3, -1] }]);
    await ask("an unknown topic", claim, [{ name: "no-such-topic", partitions: [0] }]);
    await compareState(peer, "the state after refusals", claim);
    if (v >= 4) await ask("verifying with no transaction", claim, undefined, true);
    await ask("a first partition", claim);
    await ask("the same and another", claim, [{ name, partitions: [0, 1, 1] }]);
    await ask("no partitions", claim, []);
    await compareState(peer, "the state", claim);
    await ask("an internal topic", claim, [{ name: "__transaction_state", partitions: [0] }], true);
    if (v < 4) return;
    await ask("verifying", claim, [{ name, partitions: [1, 2] }], true);
    for (const [label, impostor] of impostors(claim)) await ask(`verifying ${label}`, impostor, undefined, true);
    const other = await start(peer);
    const topics = [{ name, partitions: [2] }];
    const transactions = [claim, other].map((by) => ({ ...by, topics, verifyOnly: by === claim }));
    await peer.ask("two transactions", AddPartitionsToTxn, v, { transactions });
  }),

  scenario(AddOffsetsToTxn, "adding a group", async (peer, v) => {
    const claim = await seasoned(peer);
    const ask = (label: string, by: Claim, groupId = "group") =>
      peer.ask(label, AddOffsetsToTxn, v, { ...by, groupId });
    for (const [label, impostor] of impostors(claim)) await ask(label, impostor);
    await ask("an empty id", { ...claim, transactionalId: "" });
    await ask("a group", claim);
    await ask("the same again", claim);
    await ask("an empty group id", claim, "");
    await compareState(peer, "the state", claim);
  }),

  scenario(EndTxn, "outcomes and retries", async (peer, v) => {
    const topic = await createTopic(peer);
    let claim = await seasoned(peer);
    const ask = async (label: string, by: Claim, committed: boolean) => {
      const reply = (await peer.ask(label, EndTxn, v, { ...by, committed }))!;
      await compareState(peer, `the state after ${label}`, claim);
      if (reply.producerEpoch >= 0) claim = { ...claim, producerEpoch: reply.producerEpoch };
    };
    await ask("committing nothing", claim, true);
    await ask("aborting nothing", claim, false);
    await ask("an empty id", { ...claim, transactionalId: "" }, true);
    for (const committed of [true, false]) {
      const [own, name] = [claim, committed ? "a commit" : "an abort"];
      await open(peer, own, topic, committed || v >= 5 ? 0 : 2);
      for (const [label, impostor] of impostors(own)) await ask(`${name} by ${label}`, impostor, committed);
      await ask(`${name} by the last epoch`, { ...own, producerEpoch: own.producerEpoch - 1 }, committed);
      await ask(name, own, committed);
      await ask(`${name} again`, own, committed);
      await ask(`the opposite of ${name}`, own, !committed);
      await ask(`a commit after ${name}`, claim, true);
      await ask(`an abort after ${name}`, claim, false);
    }
    await compareLog(peer, "the log", topic);
  }),

  // Alone, because Kafka checks concurrent writes in one batch, and maps all their errors by the first one's version.
  scenario(
    Produce,
    "in a transaction",
    async (peer, v) => {
      const topic = await createTopic(peer, { partitions: 2 });
      const claim = await seasoned(peer);
      const ask = (label: string, request: ReturnType<typeof write>) => peer.ask(label, Produce, v, request, errorsIn);
      for (const [label, impostor] of impostors(claim)) await ask(label, write(impostor, topic, 0, 1));
      await ask("a partition that was not added", write(claim, topic, 0, 1));
      await peer.call(AddPartitionsToTxn, addition(claim, [{ name: topic.name, partitions: [0] }]));
      if (v >= 12) await ask("a first batch that is not the first", write(claim, topic, 7));
      await ask("a first batch", write(claim, topic));
      await ask("its retry", write(claim, topic));
      await ask("a gap", write(claim, topic, 9));
      await ask("a second batch", write(claim, topic, 2));
      const plain = produceRequest(topic, batchOf(1, { ...claim, baseSequence: 4 }));
      await ask("a batch outside the transaction", { ...plain, transactionalId: claim.transactionalId });
      const next = await end(peer, claim, false);
      await ask("a late batch", write(claim, topic, 4));
      await ask("the next transaction", write(next, topic));
      await compareState(peer, "the state", claim);
      await compareLog(peer, "the log", topic);
    },
    { alone: true },
  ),

  ...[Fetch, ListOffsets].map((api) =>
    scenario(api, "transactions", async (peer, v) => {
      const topic = await createTopic(peer);
      const [first, second] = [await start(peer), await start(peer)];
      await open(peer, first, topic);
      await open(peer, second, topic);
      await open(peer, await end(peer, first, false), topic);
      await end(peer, second, true);
      for (const isolationLevel of [0, 1]) {
        for (const at of api === Fetch ? [0, 5, 6, 8] : [-1, 0]) {
          const label = `at ${at} in isolation level ${isolationLevel}`;
          const topics = [{ name: topic.name, partitions: [{ partitionIndex: 0, timestamp: at }] }];
          if (api === Fetch)
            await peer.ask(label, Fetch, v, fetchRequest([from(topic, { fetchOffset: at })], { isolationLevel }));
          else await peer.ask(label, ListOffsets, v, { replicaId: -1, isolationLevel, topics });
        }
      }
    }),
  ),

  scenario(WriteTxnMarkers, "markers from outside", async (peer, v) => {
    const topic = await createTopic(peer);
    const claim = await seasoned(peer);
    const ask = (label: string, fields = {}, name = topic.name, partitionIndexes = [0]) => {
      const marker = { ...claim, transactionResult: false, coordinatorEpoch: 5, topics: [{ name, partitionIndexes }] };
      return peer.ask(label, WriteTxnMarkers, v, { markers: [{ ...marker, ...fields }] });
    };
    await open(peer, claim, topic);
    await ask("an old epoch", { producerEpoch: 0 });
    await ask("the open epoch in version 2", { transactionVersion: 2 });
    await ask("an abort");
    await ask("the same in version 2", { transactionVersion: 2 });
    await ask("an old coordinator", { coordinatorEpoch: 4 });
    await ask("an unknown producer", { producerId: 9_000_000, transactionResult: true });
    await ask("an unknown partition", {}, topic.name, [1]);
    await ask("an unknown topic", {}, "no-such-topic");
    await peer.ask("the log", Fetch, Fetch.maxVersion, fetchRequest([from(topic)], { isolationLevel: 1 }));
  }),

  scenario(DescribeProducers, "a producer through a transaction", async (peer, v) => {
    const topic = await createTopic(peer);
    const ask = (label: string, name = topic.name, partitionIndexes = [0]) =>
      peer.ask(label, DescribeProducers, v, { topics: [{ name, partitionIndexes }] });
    await ask("no producers");
    const claim = await start(peer);
    await open(peer, claim, topic);
    await ask("an open transaction");
    await end(peer, claim, true);
    await ask("after its marker");
    await ask("an unknown partition", topic.name, [1]);
    await ask("an unknown topic", "no-such-topic");
    await ask("an invalid name", "not a name");
  }),

  scenario(DescribeTransactions, "known and unknown ids", async (peer, v) => {
    const claim = await start(peer);
    // Its string hash is the same, and so its coordinator has loaded.
    const unknown = `\0${claim.transactionalId}`;
    await peer.ask("several", DescribeTransactions, v, { transactionalIds: [claim.transactionalId, unknown, ""] });
    await peer.ask("adding to an unknown id", AddOffsetsToTxn, 4, { ...claim, transactionalId: unknown, groupId: "g" });
    await peer.ask("ending an unknown id", EndTxn, 5, { ...claim, transactionalId: unknown, committed: true });
  }),

  scenario(ListTransactions, "filters", async (peer, v) => {
    const [idle, busy] = [await start(peer), await start(peer)];
    await open(peer, busy, await createTopic(peer));
    const all = { stateFilters: [], producerIdFilters: [] };
    await vi.waitFor(async () => expect((await peer.call(ListTransactions, all)).error).toBe(0), PATIENCE);
    const ask = (label: string, filters = {}) =>
      peer.ask(label, ListTransactions, v, { ...all, ...filters }, (reply) => ({
        ...reply,
        transactionStates: reply.transactionStates
          .filter(({ transactionalId }) => peer.owns(transactionalId))
          .sort((a, b) => a.producerId - b.producerId),
      }));
    await ask("all");
    await ask("by state", { stateFilters: ["Ongoing", "Dead"] });
    await ask("an unknown state", { stateFilters: ["ongoing"] });
    await ask("by producer", { producerIdFilters: [idle.producerId] });
    await ask("by age", { durationFilter: 3_600_000 });
    for (const transactionalIdPattern of ["", ".*-001", "001", "("])
      await ask(`the pattern '${transactionalIdPattern}'`, { transactionalIdPattern });
  }),
];
