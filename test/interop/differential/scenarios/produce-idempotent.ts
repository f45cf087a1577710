import { Fetch } from "../../../../src/protocol/messages/fetch.ts";
import { Produce } from "../../../../src/protocol/messages/produce.ts";
import type { BatchOptions } from "../../../../src/protocol/records/build.ts";
import { readBatches } from "../../../../src/protocol/records/read.ts";
import { historyTopic } from "../history.ts";
import type { Peer } from "../peer.ts";
import {
  batchOf,
  compareLog,
  createTopic,
  fetchRequest,
  from,
  newProducer,
  produceRequest,
  type Settings,
} from "../requests.ts";
import { scenario } from "../scenario.ts";

async function setUp(peer: Peer, version: number, configs: Settings = {}) {
  const topic = await createTopic(peer, { partitions: 2, configs });
  const producer = await newProducer(peer);
  const send = (label: string, baseSequence: number, count: number, options: BatchOptions = {}, partition = 0) => {
    const batch = batchOf(count, { ...producer, baseSequence, ...options });
    return peer.ask(label, Produce, version, produceRequest(topic, batch, { partition }));
  };
  return { topic, producer, send };
}

export default [
  scenario(Produce, "sequences", async (peer, v) => {
    const { topic, send } = await setUp(peer, v);
    await send("the first", 0, 2);
    await send("the next", 2, 3);
    await send("a gap", 6, 1);
    await send("an overlap", 4, 2);
    await send("part of an earlier batch", 2, 2);
    await send("compressed", 5, 1, { compression: "lz4" });
    await send("another partition has its own", 0, 1, {}, 1);
    await send("another producer has its own", 0, 1, await newProducer(peer));
    await send("a new producer that starts above zero", 9, 1, await newProducer(peer));
    await compareLog(peer, "the log", topic);
  }),

  scenario(Produce, "a first sequence above zero in an empty log", async (peer, v) => {
    const { send } = await setUp(peer, v);
    await send("above zero", 5, 1);
    await send("then zero", 0, 1);
  }),

  scenario(Produce, "sequences that wrap", async (peer, v) => {
    const { topic, send } = await setUp(peer, v);
    await send("another producer first", 0, 1, await newProducer(peer));
    await send("near the top", 2 ** 31 - 3, 2);
    await send("across the top", 2 ** 31 - 1, 3);
    await send("across the top again", 2 ** 31 - 1, 3);
    await send("after it", 2, 1);
    await compareLog(peer, "the log", topic);
  }),

  scenario(Produce, "duplicates", async (peer, v) => {
    const { topic, producer, send } = await setUp(peer, v);
    for (let i = 0; i < 7; i++) await send(`batch ${i}`, 2 * i, 2, { timestampMs: i });
    for (let i = 0; i < 7; i++) await send(`batch ${i} again`, 2 * i, 2);
    await send("again, in another codec", 12, 2, { compression: "gzip" });
    const batch = batchOf(2, { ...producer, baseSequence: 12 });
    await peer.ask("again, with acks=1", Produce, v, produceRequest(topic, batch, { acks: 1 }));
    await compareLog(peer, "the log", topic);
  }),

  scenario(Produce, "a duplicate with append time", async (peer, v) => {
    const { send } = await setUp(peer, v, { "message.timestamp.type": "LogAppendTime" });
    const replies = [await send("the first", 0, 2), await send("again", 0, 2)];
    const times = replies.map((reply) => reply!.responses[0]!.partitionResponses[0]!.logAppendTimeMs);
    peer.note("the time is the first one's", times[0] === times[1]);
  }),

  scenario(Produce, "a duplicate from before a restart", async (peer, v) => {
    const topic = await historyTopic(peer);
    const { responses } = await peer.call(Fetch, fetchRequest([from(topic, { partition: 1 })]));
    const { producerId } = readBatches(responses[0]!.partitions[0]!.records!)[0]!;
    for (const [label, baseSequence] of Object.entries({ again: 0, "a gap": 4 })) {
      const batch = batchOf(3, { producerId, producerEpoch: 0, baseSequence });
      await peer.ask(label, Produce, v, produceRequest(topic, batch, { partition: 1 }));
    }
  }),

  scenario(Produce, "producer epochs", async (peer, v) => {
    const { topic, send } = await setUp(peer, v);
    await send("epoch 0", 0, 2);
    await send("a new epoch that goes on counting", 2, 1, { producerEpoch: 1 });
    await send("a new epoch from zero", 0, 1, { producerEpoch: 3 });
    await send("the old epoch", 2, 1);
    await send("a duplicate from the old epoch", 0, 2);
    await send("an epoch in between", 0, 1, { producerEpoch: 2 });
    await send("a negative epoch", 1, 1, { producerEpoch: -1 });
    await send("the highest epoch", 0, 1, { producerEpoch: 32_767 });
    await send("an id that was never given out", 0, 1, { producerId: 2 ** 45 });
    await send("a sequence with no id", 7, 1, { producerId: -1 });
    await compareLog(peer, "the log", topic);
  }),

  scenario(Produce, "a transactional batch with no transaction", async (peer, v) => {
    const { topic, producer, send } = await setUp(peer, v);
    await send("with no transactional id", 0, 1, { transactional: true });
    await send("with no producer id", 0, 1, { transactional: true, producerId: -1 });
    const named = (batch: Buffer) => ({ ...produceRequest(topic, batch), transactionalId: peer.newName() });
    await peer.ask(
      "a transactional id on a plain batch",
      Produce,
      v,
      named(batchOf(1, { ...producer, baseSequence: 0 })),
    );
    const batch = batchOf(1, { ...producer, baseSequence: 1, transactional: true });
    await peer.ask("with a transactional id", Produce, v, named(batch));
    await compareLog(peer, "the log", topic);
  }),
];
