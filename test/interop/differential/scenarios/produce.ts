import { ZERO_UUID } from "../../../../src/base/uuid.ts";
import { COMPRESSIONS } from "../../../../src/protocol/compression/names.ts";
import { Produce } from "../../../../src/protocol/messages/produce.ts";
import { buildBatch } from "../../../../src/protocol/records/build.ts";
import {
  batchOf,
  batchOfSize,
  compareLog,
  createTopic,
  deleteTopic,
  produceRequest,
  T0,
  TIMEOUT_MS,
  UNKNOWN_TOPIC,
} from "../requests.ts";
import { scenario } from "../scenario.ts";

const VARIED = [
  {
    key: "key",
    value: "value",
    headers: [
      { key: "h", value: "1" },
      { key: "h", value: null },
      { key: "", value: "" },
    ],
  },
  { key: null, value: null },
  { key: "", value: "" },
  { key: "é☃", value: "compressible ".repeat(6000) },
];

export default [
  scenario(
    Produce,
    "versions that are advertised but not served",
    async (peer, v) => {
      await peer.ask("a batch", Produce, v, produceRequest(await createTopic(peer), batchOf(1)));
    },
    { from: 0, to: 2 },
  ),

  scenario(Produce, "acks", async (peer, v) => {
    const topic = await createTopic(peer);
    for (const acks of [0, 1, 2, -2, -1]) {
      await peer.ask(`acks=${acks}`, Produce, v, produceRequest(topic, batchOf(2), { acks }));
    }
    await compareLog(peer, "the log", topic);
    for (const acks of [0, 1, 2]) {
      await peer.ask(
        `acks=${acks} to an unknown topic`,
        Produce,
        v,
        produceRequest(UNKNOWN_TOPIC, batchOf(1), { acks }),
      );
    }
    await peer.ask("acks=0, bad checksum", Produce, v, produceRequest(topic, batchOf(1).fill(0, 17, 21), { acks: 0 }));
    await peer.ask("acks=0, no topics", Produce, v, { acks: 0, timeoutMs: TIMEOUT_MS, topicData: [] });
    for (const timeoutMs of [0, -1]) {
      await peer.ask(`timeout ${timeoutMs}`, Produce, v, { ...produceRequest(topic, batchOf(1)), timeoutMs });
    }
  }),

  scenario(Produce, "codecs", async (peer, v) => {
    const topic = await createTopic(peer);
    for (const compression of COMPRESSIONS) {
      await peer.ask(
        compression,
        Produce,
        v,
        produceRequest(topic, buildBatch(VARIED, { compression, timestampMs: T0 })),
      );
    }
    await compareLog(peer, "the log", topic);
  }),

  scenario(Produce, "compression.type", async (peer, v) => {
    for (const target of ["uncompressed", "gzip", "snappy", "lz4", "zstd"]) {
      const topic = await createTopic(peer, { configs: { "compression.type": target } });
      for (const compression of COMPRESSIONS) {
        const batch = buildBatch(VARIED, { compression, timestampMs: T0 });
        await peer.ask(`${compression} into ${target}`, Produce, v, produceRequest(topic, batch));
      }
      await compareLog(peer, `the ${target} log`, topic);
    }
  }),

  scenario(Produce, "where it goes", async (peer, v) => {
    const topic = await createTopic(peer, { partitions: 2 });
    const to = (label: string, target = topic, partition = 0) =>
      peer.ask(label, Produce, v, produceRequest(target, batchOf(1), { partition }));
    await to("the last partition", topic, 1);
    await to("a partition past the last", topic, 2);
    await to("a negative partition", topic, -1);
    await to("an unknown topic", UNKNOWN_TOPIC);
    await to("an empty name or a zero id", { name: "", id: ZERO_UUID });
    await to("an illegal name", { ...UNKNOWN_TOPIC, name: "a/b" });
    await to("an internal topic that is not there", { ...UNKNOWN_TOPIC, name: "__share_group_state" });
    await deleteTopic(peer, topic);
    await to("a deleted topic");
    const again = await createTopic(peer, { name: topic.name, partitions: 2 });
    await to("a recreated topic, by the old id");
    await to("a recreated topic", again, 1);
  }),

  scenario(Produce, "several partitions", async (peer, v) => {
    const [a, b] = [await createTopic(peer, { partitions: 3 }), await createTopic(peer)];
    const entry = ({ name, id }: typeof a, ...partitionData: { index: number; records: Buffer }[]) => ({
      name,
      topicId: id,
      partitionData,
    });
    const ask = (label: string, ...topicData: ReturnType<typeof entry>[]) =>
      peer.ask(label, Produce, v, { acks: -1, timeoutMs: TIMEOUT_MS, topicData });
    const good = (index: number) => ({ index, records: batchOf(1) });
    await ask("no topics");
    await ask("all good", entry(b, good(0)), entry(a, good(2), good(0), good(1)));
    await ask(
      "good among bad",
      entry(a, good(0), { index: 1, records: batchOf(1).fill(0, 17, 21) }, good(7), good(2)),
      entry(UNKNOWN_TOPIC, good(0)),
      entry(b, good(0)),
    );
    for (const partition of [0, 1, 2]) await compareLog(peer, `partition ${partition}`, a, partition);
  }),

  scenario(Produce, "repeated entries", async (peer, v) => {
    const topic = await createTopic(peer, { partitions: 2 });
    const ask = (label: string, ...entries: number[][]) => {
      const topicData = entries.map((indexes) => ({
        name: topic.name,
        topicId: topic.id,
        partitionData: indexes.map((index) => ({ index, records: batchOf(1) })),
      }));
      return peer.ask(label, Produce, v, { acks: -1, timeoutMs: TIMEOUT_MS, topicData }, ({ responses }) =>
        JSON.stringify(responses.map(({ partitionResponses }) => partitionResponses.map((it) => it.baseOffset))),
      );
    };
    await ask("a topic with no partitions", []);
    await ask("a topic twice", [0], [1]);
    await ask("a partition twice", [0, 0]);
  }),

  scenario(Produce, "size limits", async (peer, v) => {
    const topic = await createTopic(peer, { configs: { "max.message.bytes": 1000 } });
    await peer.ask("at the limit", Produce, v, produceRequest(topic, batchOfSize(1000)));
    await peer.ask("a byte over", Produce, v, produceRequest(topic, batchOfSize(1001)));
    await peer.ask("over, with a bad checksum", Produce, v, produceRequest(topic, batchOfSize(1001).fill(0, 17, 21)));
    const squeezed = buildBatch([{ value: "x".repeat(50_000), timestampMs: T0 }], { compression: "gzip" });
    await peer.ask("under only while compressed", Produce, v, produceRequest(topic, squeezed));
    await compareLog(peer, "the log", topic);

    const plain = await createTopic(peer, {
      configs: { "max.message.bytes": 1000, "compression.type": "uncompressed" },
    });
    await peer.ask("over once the broker decompresses it", Produce, v, produceRequest(plain, squeezed));

    const byDefault = await createTopic(peer);
    await peer.ask("at the default limit", Produce, v, produceRequest(byDefault, batchOfSize(1_048_588)));
    await peer.ask("over the default limit", Produce, v, produceRequest(byDefault, batchOfSize(1_048_589)));

    const small = await createTopic(peer, { configs: { "max.message.bytes": 2e6, "segment.bytes": 1_048_576 } });
    await peer.ask("larger than a segment", Produce, v, produceRequest(small, batchOfSize(1_048_577)));
  }),

  scenario(Produce, "compacted topics", async (peer, v) => {
    for (const policy of ["compact", "compact,delete"]) {
      const topic = await createTopic(peer, { configs: { "cleanup.policy": policy } });
      for (const compression of ["none", "gzip"] as const) {
        const ask = (label: string, ...keys: (string | null)[]) => {
          const batch = buildBatch(
            keys.map((key) => ({ key })),
            { compression, timestampMs: T0 },
          );
          return peer.ask(`${policy}, ${compression}: ${label}`, Produce, v, produceRequest(topic, batch));
        };
        await ask("tombstones", "a", "");
        await ask("a null key", null);
        await ask("null keys among others", "a", null, "b", null);
      }
      await compareLog(peer, `the ${policy} log`, topic);
    }
  }),

  scenario(Produce, "min.insync.replicas above the replica count", async (peer, v) => {
    const topic = await createTopic(peer, { configs: { "min.insync.replicas": 2 } });
    for (const acks of [1, -1]) await peer.ask(`acks=${acks}`, Produce, v, produceRequest(topic, batchOf(1), { acks }));
    await compareLog(peer, "the log", topic);
  }),

  scenario(Produce, "pipelined, large then small", async (peer, v) => {
    const topic = await createTopic(peer);
    const client = await peer.connect();
    const large = buildBatch([{ value: "x".repeat(8e6), timestampMs: T0 }], { compression: "gzip" });
    const batches = [batchOfSize(900_000), batchOf(1), large, batchOf(2), batchOf(1).fill(0, 17, 21), batchOf(3)];
    const calls = batches.map((batch, i) =>
      client.call(Produce, v, produceRequest(topic, batch, { acks: i % 2 || -1 })),
    );
    for (const [i, reply] of (await Promise.all(calls)).entries()) peer.noteReply(`request ${i}`, Produce, reply);
    await peer.ask("one more", Produce, v, produceRequest(topic, batchOf(1)));
  }),
];
