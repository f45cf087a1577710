import fc from "fast-check";
import { expect, test } from "vitest";
import { FetchSession } from "../../../src/client/consumer/fetch-session.ts";
import { consumerSettings } from "../../../src/client/consumer/options.ts";
import { Piece } from "../../../src/client/consumer/piece.ts";
import { Track } from "../../../src/client/consumer/track.ts";
import { COMPRESSIONS } from "../../../src/protocol/compression/names.ts";
import { BATCH_HEADER_BYTES, CRC_AT, MAGIC_AT, renewCrc } from "../../../src/protocol/records/batch.ts";
import { buildBatch } from "../../../src/protocol/records/build.ts";
import { readBatches } from "../../../src/protocol/records/read.ts";

const settings = consumerSettings({ topics: ["t"], maxBatchRecords: 3 });
const SEEDED = { seed: 6, numRuns: 300 };

function read(bytes: Uint8Array, from = 0) {
  const track = new Track({ topic: "t", partition: 0 }, "beginning");
  track.moveTo(from, -1);
  const piece = Piece.of(track, bytes, null, settings);
  const records = [];
  while (piece && !piece.isSpent && !piece.obstacle) records.push(...piece.take());
  return { records, error: piece?.obstacle?.error, reached: piece?.reached.offset, fetched: track.fetched.offset };
}

const payload = fc.option(fc.uint8Array({ maxLength: 150 }).map((bytes) => Buffer.from(bytes)));
const record = fc.record({
  key: payload,
  value: payload,
  timestampMs: fc.integer({ min: 0, max: 2 ** 45 }),
  headers: fc.array(fc.record({ key: fc.string({ unit: "grapheme" }), value: payload }), { maxLength: 2 }),
});
const records = fc.array(record, { minLength: 1, maxLength: 6 });

test("reads what the broker's reader does, from any offset, across compaction's gaps and up to a cut", () => {
  const batches = fc.array(fc.tuple(records, fc.constantFrom(...COMPRESSIONS)), { minLength: 1, maxLength: 3 });
  const property = fc.property(batches, fc.nat(40), fc.nat(70), (contents, from, cutBytes) => {
    const whole = Buffer.concat(
      contents.map(([each, compression], index) =>
        buildBatch(
          each.map((fields, at) => ({ ...fields, offsetDelta: 2 * at })),
          { compression, baseOffset: 20 * index },
        ),
      ),
    );
    const bytes = whole.subarray(0, Math.max(0, whole.length - cutBytes));
    const expected = readBatches(bytes);
    const result = read(bytes, from);
    expect(result.error).toBeUndefined();
    expect(result.records).toMatchObject(
      expected.flatMap((batch) => batch.records).filter(({ offset }) => offset >= from),
    );
    expect(result.fetched).toBe(Math.max(from, (expected.at(-1)?.lastOffset ?? -1) + 1));
    if (expected.length > 0) expect(result.reached).toBe(result.fetched);
  });
  fc.assert(property, { ...SEEDED, numRuns: 100 });
});

test("gives the records before a damaged batch, and none of it", () => {
  const first = buildBatch([{ value: "sound" }]);
  const property = fc.property(records, fc.nat(), fc.nat(7), (each, place, bit) => {
    const second = buildBatch(each, { baseOffset: 1 });
    second[CRC_AT + (place % (second.length - CRC_AT))]! ^= 1 << bit;
    const result = read(Buffer.concat([first, second]));
    expect(result.records).toHaveLength(1);
    expect(result.error).toMatchObject({ code: "CORRUPT_MESSAGE", offset: 1, retriable: false });
  });
  fc.assert(property, SEEDED);
});

test("malformed records under a valid checksum give an error, and never another batch's bytes", () => {
  const after = buildBatch([{ value: Buffer.alloc(500, "FOREIGN") }], { baseOffset: 100 });
  let refused = 0;
  const property = fc.property(records, fc.nat(), fc.nat(255), (each, place, byte) => {
    const batch = buildBatch(each);
    batch[BATCH_HEADER_BYTES + (place % (batch.length - BATCH_HEADER_BYTES))] = byte;
    renewCrc(batch);
    const { records: got, error } = read(Buffer.concat([batch, after]));
    if (error) refused++;
    expect(error?.code ?? got.length).toBe(error ? "CORRUPT_MESSAGE" : each.length + 1);
    expect(got.filter(({ offset, value }) => offset < 100 && String(value).includes("FOREIGN"))).toEqual([]);
  });
  fc.assert(property, SEEDED);
  expect(refused).toBeGreaterThan(10);
});

test("refuses a length that cannot be true, and an old format", () => {
  const [short, old] = [buildBatch([{}]), buildBatch([{}])];
  short.writeInt32BE(-50, 8);
  old[MAGIC_AT] = 1;
  expect(read(short).error).toMatchObject({ code: "CORRUPT_MESSAGE" });
  expect(read(old).error).toMatchObject({ code: "UNSUPPORTED_FOR_MESSAGE_FORMAT" });
});

test("a fetch session names only what has changed, and everything after a reset", () => {
  const wanted = [0, 1, 2].map((partition) => ({
    track: new Track({ topic: "t", partition }, "beginning"),
    topicId: "id",
    partition,
    stamp: 0,
    currentLeaderEpoch: 0,
    fetchOffset: 0,
    lastFetchedEpoch: -1,
    partitionMaxBytes: 1,
  }));
  const session = new FetchSession();
  expect(session.request(wanted, 17)).toMatchObject({ sessionEpoch: 0, topics: [{ partitions: wanted }] });
  session.accept(7);
  const next = [wanted[0]!, { ...wanted[1]!, fetchOffset: 5 }];
  expect(session.request(next, 17)).toEqual({
    sessionId: 7,
    sessionEpoch: 1,
    topics: [{ topicId: "id", partitions: [next[1]] }],
    forgottenTopicsData: [{ topicId: "id", partitions: [2] }],
  });
  session.reset();
  expect(session.request(next, 17)).toMatchObject({
    sessionId: 7,
    sessionEpoch: 0,
    topics: [{ partitions: [{}, {}] }],
  });
});
