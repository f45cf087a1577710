// Batches that are damaged, or that only unusual clients send.
import { crc32 } from "node:zlib";
import { COMPRESSIONS } from "../../../../src/protocol/compression/names.ts";
import { Produce } from "../../../../src/protocol/messages/produce.ts";
import * as layout from "../../../../src/protocol/records/batch.ts";
import { buildBatch } from "../../../../src/protocol/records/build.ts";
import { packRecords } from "../../../../src/protocol/records/pack.ts";
import { errorsIn } from "../normalise.ts";
import type { Peer } from "../peer.ts";
import { batchOf, compareLog, createTopic, produceRequest, T0, TIMEOUT_MS } from "../requests.ts";
import { scenario } from "../scenario.ts";

/** The batch after a change, with a checksum that holds. */
function edited(batch: Buffer, edit: (batch: Buffer) => unknown): Buffer {
  edit(batch);
  layout.renewCrc(batch);
  return batch;
}

function resized(batch: Buffer): Buffer {
  return edited(batch, () => batch.writeInt32BE(batch.length - layout.LOG_OVERHEAD_BYTES, layout.LENGTH_AT));
}

/** One message in the format of Kafka before 0.11. */
function legacyMessage(magic: 0 | 1): Buffer {
  const timestamp = Buffer.alloc(magic * 8);
  const body = Buffer.concat([
    Buffer.of(magic, 0),
    timestamp,
    Buffer.of(255, 255, 255, 255, 0, 0, 0, 64),
    Buffer.alloc(64),
  ]);
  const header = Buffer.alloc(16);
  header.writeInt32BE(body.length + 4, 8);
  header.writeUInt32BE(crc32(body), 12);
  return Buffer.concat([header, body]);
}

/** Sends each batch to a partition of its own, and compares the reply and what was stored. */
async function offer(peer: Peer, version: number, batches: Record<string, Buffer | null>): Promise<void> {
  const topic = await createTopic(peer, { partitions: Object.keys(batches).length });
  for (const [partition, [label, batch]] of Object.entries(batches).entries()) {
    await peer.ask(label, Produce, version, produceRequest(topic, batch, { partition }));
    await compareLog(peer, `the log after ${label}`, topic, partition);
  }
}

/** Sends batches that must all be refused, and then a good one, which must get the first offset. */
async function offerBad(peer: Peer, version: number, batches: Record<string, Buffer | null>): Promise<void> {
  const topic = await createTopic(peer);
  for (const [label, batch] of Object.entries(batches))
    await peer.ask(label, Produce, version, produceRequest(topic, batch));
  await peer.ask("a good batch after them", Produce, version, produceRequest(topic, batchOf(1)));
}

/** Compares only the error that each batch gets. */
async function judge(peer: Peer, version: number, batches: Record<string, Buffer | null>): Promise<void> {
  const topic = await createTopic(peer);
  for (const [label, batch] of Object.entries(batches)) {
    await peer.ask(label, Produce, version, produceRequest(topic, batch), errorsIn);
  }
}

const withLength = (length: number) => {
  const batch = batchOf(2);
  batch.writeInt32BE(length, layout.LENGTH_AT);
  return batch;
};

// A record is: length, attributes, timestamp delta, offset delta, key, value, headers. Varints are doubled; 1 is -1.
const BROKEN_RECORDS = {
  "a record longer than the batch": [40, 0, 0, 0, 1, 1, 0],
  "a record shorter than its fields": [8, 0, 0, 0, 1, 1, 0],
  "a record longer than its fields": [14, 0, 0, 0, 1, 1, 0, 0],
  "a negative record length": [1, 0, 0, 0, 1, 1, 0],
  "a key past the end": [12, 0, 0, 0, 100, 1, 0],
  "a value past the end": [12, 0, 0, 0, 1, 100, 0],
  "a negative header count": [12, 0, 0, 0, 1, 1, 1],
  "more headers than bytes": [12, 0, 0, 0, 1, 1, 100],
  "a null header name": [16, 0, 0, 0, 1, 1, 2, 1, 1],
  "an endless varint": [24, 0, 0, 255, 255, 255, 255, 255, 255, 255, 1, 1, 0],
  "bytes after the last record": [12, 0, 0, 0, 1, 1, 0, 0],
  "no bytes for the record": [],
  "an offset delta that skips ahead": [12, 0, 0, 10, 1, 1, 0],
};

export default [
  scenario(Produce, "bad framing of batches", (peer, v) =>
    offerBad(peer, v, {
      "no bytes": Buffer.alloc(0),
      "less than a length": batchOf(1).subarray(0, 11),
      "less than a header": batchOf(1).subarray(0, 40),
      "cut short": batchOf(2).subarray(0, -1),
      "a length of zero": withLength(0),
      "a length below the header's": withLength(30),
      "a negative length": withLength(-1),
      "two batches": Buffer.concat([batchOf(1), batchOf(1, { baseOffset: 1 })]),
      "magic 0": legacyMessage(0),
      "magic 1": legacyMessage(1),
      "magic 3": batchOf(1).fill(3, layout.MAGIC_AT, layout.MAGIC_AT + 1),
      "a bad checksum": batchOf(1).fill(0, 17, 21),
      "a flipped payload byte": batchOf(1).fill(7, 68, 69),
      "an unknown codec": edited(batchOf(1), (batch) => (batch[layout.ATTRIBUTES_AT + 1] = 5)),
    }),
  ),

  ...(["none", "gzip"] as const).flatMap((compression) => [
    scenario(Produce, `bad headers, ${compression}`, (peer, v) => {
      const withInt32 = (at: number, value: number) =>
        edited(batchOf(2, { compression }), (b) => b.writeInt32BE(value, at));
      const claiming = (count: number) =>
        edited(withInt32(layout.RECORD_COUNT_AT, count), (b) => b.writeInt32BE(count - 1, layout.LAST_OFFSET_DELTA_AT));
      return offerBad(peer, v, {
        "no records": buildBatch([], { compression }),
        "a negative count": withInt32(layout.RECORD_COUNT_AT, -1),
        "a count that is not the offset range": withInt32(layout.RECORD_COUNT_AT, 3),
        "a negative last offset delta": withInt32(layout.LAST_OFFSET_DELTA_AT, -1),
        "more records than it claims": claiming(1),
        "fewer records than it claims": claiming(3),
        "a base offset": batchOf(1, { compression, baseOffset: 5 }),
        "a control batch": batchOf(1, { compression, control: true }),
        "a producer id with no sequence": batchOf(1, { compression, producerId: 2 ** 40, producerEpoch: 0 }),
      });
    }),

    scenario(Produce, `bad records, ${compression}`, (peer, v) => {
      const batches = Object.entries(BROKEN_RECORDS).map(([label, bytes]) => [
        label,
        packRecords(batchOf(1), Buffer.from(bytes), compression),
      ]);
      return judge(peer, v, Object.fromEntries(batches));
    }),

    scenario(Produce, `unusual batches, ${compression}`, (peer, v) => {
      const withMaxTimestamp = (ms: number) =>
        edited(batchOf(3, { compression }), (batch) => batch.writeBigInt64BE(BigInt(ms), layout.MAX_TIMESTAMP_AT));
      return offer(peer, v, {
        "a leader epoch": batchOf(1, { compression, leaderEpoch: 77 }),
        "a max timestamp of -1": withMaxTimestamp(-1),
        "a max timestamp that is too high": withMaxTimestamp(T0 + 999),
        "the append time flag": edited(batchOf(2, { compression }), (b) => (b[layout.ATTRIBUTES_AT + 1]! |= 8)),
      });
    }),
  ]),

  scenario(Produce, "bytes after the batch", (peer, v) =>
    judge(peer, v, {
      "a few bytes": Buffer.concat([batchOf(1), Buffer.of(1, 2, 3)]),
      "part of a second batch": Buffer.concat([batchOf(1), batchOf(1).subarray(0, 30)]),
    }),
  ),

  scenario(Produce, "damaged compression", (peer, v) => {
    const batches = COMPRESSIONS.slice(1).flatMap((compression) => [
      [`${compression}, not that format`, edited(batchOf(9, { compression }), (batch) => batch.fill(0x55, 61))],
      [`${compression}, cut short`, resized(batchOf(9, { compression }).subarray(0, -12))],
      [`${compression}, nothing`, resized(batchOf(9, { compression }).subarray(0, 61))],
    ]);
    return offerBad(peer, v, Object.fromEntries(batches));
  }),

  scenario(Produce, "null records", (peer, v) => {
    peer.kafkaHangs = true;
    return judge(peer, v, { "for one partition": null });
  }),

  scenario(Produce, "a bad batch beside a good one", async (peer, v) => {
    const topic = await createTopic(peer, { partitions: 2 });
    const bad = { "two batches": Buffer.concat([batchOf(1), batchOf(1)]), "cut short": withLength(30) };
    for (const [label, records] of Object.entries(bad)) {
      const partitionData = [
        { index: 0, records: batchOf(1) },
        { index: 1, records },
      ];
      const topicData = [{ name: topic.name, topicId: topic.id, partitionData }];
      await peer.ask(label, Produce, v, { acks: -1, timeoutMs: TIMEOUT_MS, topicData });
    }
  }),
];
