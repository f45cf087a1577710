import { INT64_MAX } from "../../../../src/base/bytes.ts";
import { ListOffsets } from "../../../../src/protocol/messages/list-offsets.ts";
import { Produce } from "../../../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../../../src/protocol/records/build.ts";
import { HISTORY, historyTopic } from "../history.ts";
import { errorsIn } from "../normalise.ts";
import {
  append,
  batchOf,
  createTopic,
  deleteTopic,
  produceRequest,
  T0,
  TIMEOUT_MS,
  type Topic,
  UNKNOWN_TOPIC,
} from "../requests.ts";
import { scenario } from "../scenario.ts";

/** Latest, earliest, largest timestamp, earliest local, latest tiered, earliest pending upload, and one too far. */
const SPECIAL = [-1, -2, -3, -4, -5, -6, -7];

function query(topic: Topic, timestamp: number, partitions = [0], currentLeaderEpoch = -1) {
  return {
    name: topic.name,
    partitions: partitions.map((partitionIndex) => ({ partitionIndex, timestamp, currentLeaderEpoch })),
  };
}

function request(topics: ReturnType<typeof query>[], options = {}) {
  return { replicaId: -1, timeoutMs: TIMEOUT_MS, topics, ...options };
}

const stamped = (times: number[], options = {}) =>
  buildBatch(
    times.map((ms) => ({ timestampMs: T0 + ms })),
    options,
  );

export default [
  scenario(ListOffsets, "special timestamps", async (peer, v) => {
    const topic = await createTopic(peer, { partitions: 3 });
    for (const times of [
      [5, 30, 10],
      [30, 20],
    ])
      await append(peer, topic, stamped(times), 1);
    await append(peer, topic, buildBatch([{ value: "no timestamp" }]), 2);
    for (const timestamp of [...SPECIAL, 0, INT64_MAX]) {
      for (const isolationLevel of [0, 1]) {
        const body = request([query(topic, timestamp, [0, 1, 2])], { isolationLevel });
        await peer.ask(`${timestamp}, isolation ${isolationLevel}`, ListOffsets, v, body);
      }
    }
    await peer.ask(
      "an unknown isolation level",
      ListOffsets,
      v,
      request([query(topic, -1)], { isolationLevel: 2 }),
      errorsIn,
    );
  }),

  scenario(ListOffsets, "by time, across codecs and segments", async (peer, v) => {
    const topic = await createTopic(peer, { configs: { "segment.ms": 1000, "index.interval.bytes": 1 } });
    await append(peer, topic, stamped([10, 30, 20]));
    await append(peer, topic, stamped([40, 40, 50], { compression: "gzip" }));
    await append(peer, topic, stamped([15]));
    await append(peer, topic, stamped([5000, 9000, 6000], { compression: "zstd" }));
    await append(peer, topic, stamped([45, 9000], { compression: "snappy" }));
    await append(peer, topic, stamped([20_000, 20_500, 20_100], { compression: "lz4" }));
    for (const ms of [0, 10, 11, 20, 30, 31, 40, 45, 51, 5000, 6000, 9000, 9001, 20_100, 20_500, 20_501]) {
      await peer.ask(`${ms} ms in`, ListOffsets, v, request([query(topic, T0 + ms)]));
    }
    await peer.ask("the largest", ListOffsets, v, request([query(topic, -3)]));
  }),

  scenario(ListOffsets, "append time", async (peer, v) => {
    const topic = await createTopic(peer, { configs: { "message.timestamp.type": "LogAppendTime" } });
    await append(peer, topic, stamped([1, 3, 2]));
    await peer.ask("by time", ListOffsets, v, request([query(topic, T0 + 3)]));
    await peer.ask("the largest", ListOffsets, v, request([query(topic, -3)]));
  }),

  scenario(ListOffsets, "leader epochs", async (peer, v) => {
    const topic = await historyTopic(peer);
    for (const timestamp of [...SPECIAL, T0 + 1, T0 + 50]) {
      await peer.ask(
        `in the reply for ${timestamp}`,
        ListOffsets,
        v,
        request([query(topic, timestamp, HISTORY.partitions)]),
      );
    }
    for (const epoch of [-2, 0, 1, 2, 3]) {
      await peer.ask(`current epoch ${epoch}`, ListOffsets, v, request([query(topic, -1, [0], epoch)]));
    }
  }),

  scenario(ListOffsets, "what it asks about", async (peer, v) => {
    const topic = await createTopic(peer, { partitions: 2 });
    const ask = (label: string, topics: ReturnType<typeof query>[], options = {}) =>
      peer.ask(label, ListOffsets, v, request(topics, options));
    await peer.call(Produce, produceRequest(topic, batchOf(2), { acks: 1 }));
    await ask("just after acks=1", [query(topic, -1)]);
    await ask("no topics", []);
    await ask("no partitions", [query(topic, -1, [])]);
    await ask("unknown partitions", [query(topic, -1, [0, 2, -1])]);
    await ask("an unknown topic", [query(UNKNOWN_TOPIC, -1), query(topic, -2)]);
    await ask("an unknown topic and timestamp", [query(UNKNOWN_TOPIC, -7)]);
    await ask("a partition twice", [query(topic, -1, [0, 1, 0])]);
    await ask("a topic twice", [query(topic, -1, [0]), query(topic, -2, [1])]);
    await ask("a partition twice, in two entries", [query(topic, -1), query(topic, -2)]);
    await ask("an unknown partition twice", [query(UNKNOWN_TOPIC, -1, [0, 0])]);
    await ask("no timeout", [query(topic, T0)], { timeoutMs: 0 });
    for (const replicaId of [-2, 7]) await ask(`as replica ${replicaId}`, [query(topic, -1)], { replicaId });
    await deleteTopic(peer, topic);
    await ask("a deleted topic", [query(topic, -1)]);
  }),
];
