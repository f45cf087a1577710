import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { INT64_MAX, KIB, MIB } from "../../src/base/bytes.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { admitBatch } from "../../src/protocol/records/admit.ts";
import { attributesOf, DELETE_HORIZON_BIT, LOG_APPEND_TIME_BIT } from "../../src/protocol/records/batch.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { MAX_RECORD_ERRORS } from "../../src/protocol/records/check-records.ts";
import { MAX_DECOMPRESSED_BYTES, packRecords } from "../../src/protocol/records/pack.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { admit, DEFAULT_POLICY, edited, HOUR_MS, NOW_MS } from "./support/batches.ts";

const { CORRUPT_MESSAGE, INVALID_RECORD, INVALID_TIMESTAMP, MESSAGE_TOO_LARGE, UNSUPPORTED_COMPRESSION_TYPE } = Errors;
const CODECS = ["gzip", "snappy", "lz4", "zstd"];
const APPEND_TIME = { "message.timestamp.type": "LogAppendTime" };
const COMPACT = { "cleanup.policy": ["delete", "compact"] };

const build = (records, options = {}) => buildBatch(records, { timestampMs: NOW_MS, ...options });
const good = (options = {}) =>
  build(
    [
      { key: "k", value: "one" },
      { key: "k", value: "two", timestampMs: NOW_MS + 5 },
    ],
    options,
  );
const withByte = (batch, at, byte) => Buffer.from(batch).fill(byte, at, at + 1);
const withAttribute = (batch, bit) => edited(batch, (bytes) => (bytes[22] |= bit));
const withBadCrc = (batch) => withByte(batch, 17, batch[17] ^ 1);
const ofOneRecord = (...fields) => packRecords(build([{}]), Buffer.from([fields.length * 2, ...fields]), "none");

describe("refusals", () => {
  test.each([
    ["no bytes", Buffer.alloc(0), INVALID_RECORD],
    ["a batch cut short", good().subarray(0, -1), INVALID_RECORD],
    ["a length below any batch's", withByte(good(), 11, 13), CORRUPT_MESSAGE],
    ["a negative length", withByte(good(), 8, 0xff), CORRUPT_MESSAGE],
    ["half a header", edited(good(), (bytes) => bytes.subarray(0, 40)), CORRUPT_MESSAGE],
    ["an old format", withByte(good(), 16, 1), INVALID_RECORD],
    ["an unknown format", withByte(good(), 16, 3), CORRUPT_MESSAGE],
    ["two batches", Buffer.concat([good(), good()]), INVALID_RECORD],
    ["half a second batch", Buffer.concat([good(), good().subarray(0, 30)]), CORRUPT_MESSAGE],
    ["zeros after the batch", Buffer.concat([good(), Buffer.alloc(12)]), CORRUPT_MESSAGE],
    ["a base offset", good({ baseOffset: 1 }), INVALID_RECORD],
    ["a wrong checksum", withBadCrc(good()), CORRUPT_MESSAGE],
    ["an unknown codec", withAttribute(good(), 5), INVALID_RECORD],
    ["no records", build([]), INVALID_RECORD],
    ["a control batch", good({ control: true }), INVALID_RECORD],
    ["a producer id with no sequence", good({ producerId: 0 }), INVALID_RECORD],
    ["offsets out of step", build([{ offsetDelta: 1 }, { offsetDelta: 1 }]), INVALID_RECORD],
    ["a byte after the last record", edited(good(), (bytes) => Buffer.concat([bytes, Buffer.of(0)])), INVALID_RECORD],
    ["a key length of -2", ofOneRecord(0, 0, 0, 3, 1, 0), INVALID_RECORD],
    ["a header with a null name", ofOneRecord(0, 0, 0, 1, 1, 2, 1, 1), INVALID_RECORD],
    ["a billion headers", ofOneRecord(0, 0, 0, 1, 1, 0xfe, 0xff, 0xff, 0xff, 7), INVALID_RECORD],
    ["a varint of six bytes", ofOneRecord(0, 0, 0x80, 0x80, 0x80, 0x80, 0x80, 0, 1, 1, 0), INVALID_RECORD],
    ["a timestamp of eleven bytes", ofOneRecord(0, ...Array(10).fill(0x80), 0, 0, 1, 1, 0), INVALID_RECORD],
    ["plain records marked as gzip", withAttribute(good(), 1), INVALID_RECORD],
  ])("%s", (_name, batch, error) => {
    expect(admit(batch)).toMatchObject({ error, errorMessage: expect.any(String), recordErrors: [] });
  });

  test("varints may be padded", () => {
    const batch = ofOneRecord(0, ...Array(9).fill(0x80), 0, 0x80, 0x80, 0x80, 0x80, 0, 0x81, 0, 1, 0x80, 0);
    expect(readBatches(admit(batch))[0].records).toMatchObject([{ offset: 0, timestampMs: NOW_MS, key: null }]);
  });

  test("the first of several faults decides, in Kafka's order", () => {
    const small = { "max.message.bytes": 61 };
    const faulty = (baseOffset) => withBadCrc(good({ compression: "zstd", control: true, baseOffset }));
    expect(admit(faulty(1), small, 6).error).toBe(UNSUPPORTED_COMPRESSION_TYPE);
    expect(admit(faulty(1), small, 7).error).toBe(INVALID_RECORD);
    expect(admit(faulty(0), small, 7).error).toBe(MESSAGE_TOO_LARGE);
    expect(admit(faulty(0), {}, 7).error).toBe(CORRUPT_MESSAGE);
  });

  test("a compacted topic names each record without a key, and a bad timestamp decides the code", () => {
    expect(admit(build([{ key: "" }, {}, { key: "k" }, {}]), COMPACT)).toMatchObject({
      error: INVALID_RECORD,
      recordErrors: [{ batchIndex: 1 }, { batchIndex: 3 }],
    });
    expect(admit(build([{}, { key: "k", timestampMs: NOW_MS * 2 }]), COMPACT).error).toBe(INVALID_TIMESTAMP);
  });

  test("record errors are bounded, and one past the bound still decides the code", async () => {
    const batch = build([...Array(5000).fill({}), { key: "k", timestampMs: NOW_MS * 2 }]);
    const refusal = await admit(batch, COMPACT);
    expect(refusal.error).toBe(INVALID_TIMESTAMP);
    expect(refusal.recordErrors).toHaveLength(MAX_RECORD_ERRORS);
  });
});

describe("sizes", () => {
  test("max.message.bytes is inclusive", () => {
    const batch = good();
    expect(admit(batch, { "max.message.bytes": batch.length })).toBe(batch);
    expect(admit(batch, { "max.message.bytes": batch.length - 1 }).error).toBe(MESSAGE_TOO_LARGE);
  });

  test("max.message.bytes applies again after recompression", () => {
    const batch = build([{ value: Buffer.alloc(10 * KIB) }], { compression: "gzip" });
    const policy = { "max.message.bytes": KIB, "compression.type": "uncompressed" };
    expect(admit(batch, policy).error).toBe(MESSAGE_TOO_LARGE);
  });

  test("max.decompressed.message.bytes bounds each record of a compressed batch", () => {
    const tenBytes = [{ value: "1234" }, { value: "1234" }];
    const admits = (compression, maxBytes) =>
      admit(build(tenBytes, { compression }), { "max.decompressed.message.bytes": maxBytes }).error;
    expect([admits("lz4", 10), admits("lz4", 9), admits("none", 9)]).toEqual([undefined, INVALID_RECORD, undefined]);
  });

  test("a small batch that decompresses past the limit is too large", async () => {
    const header = good({ compression: "zstd" }).subarray(0, 61);
    const runOf128Kib = (last) => Buffer.of(2 | last, 0, 0x10, 0);
    const runs = Array(MAX_DECOMPRESSED_BYTES / (128 * KIB)).fill(runOf128Kib(0));
    const frame = [Buffer.from("28b52ffd0058", "hex"), ...runs, runOf128Kib(1)];
    const bomb = edited(header, () => Buffer.concat([header, ...frame]));
    expect((await admit(bomb)).error).toBe(MESSAGE_TOO_LARGE);
  });

  test.each([
    ["gzip", 1, 9],
    ["zstd", -50, 19],
  ])("compression.%s.level is honoured", async (codec, fast, thorough) => {
    const records = Array.from({ length: 500 }, (_, i) => ({ value: `order ${i * i} for user ${i % 17}` }));
    const sizeAt = async (level) =>
      (await admit(build(records), { "compression.type": codec, [`compression.${codec}.level`]: level })).length;
    expect(await sizeAt(thorough)).toBeLessThan(await sizeAt(fast));
  });
});

describe("timestamps", () => {
  test.each(["none", ...CODECS])("a missing largest timestamp is computed, as Sarama needs (%s)", (compression) => {
    const batch = edited(good({ compression }), (bytes) => bytes.writeBigInt64BE(-1n, 35));
    expect(admit(batch)).toBe(batch);
    expect(batch).toEqual(good({ compression }));
  });

  test("the bounds are inclusive, and a record with no timestamp is exempt", () => {
    const errorAt = (timestampMs) =>
      admit(build([{}, { timestampMs }]), { "message.timestamp.before.max.ms": 10 }).error;
    expect([NOW_MS - 10, NOW_MS + HOUR_MS, -1].map(errorAt)).toEqual([undefined, undefined, undefined]);
    expect([NOW_MS - 11, NOW_MS + HOUR_MS + 1, -2].map(errorAt)).toEqual(Array(3).fill(INVALID_TIMESTAMP));
  });

  test("a timestamp in nanoseconds keeps every digit", () => {
    const batch = edited(good(), (bytes) => bytes.writeBigInt64BE(1_750_000_000_123_456_789n, 27));
    const stored = admit(batch, { "message.timestamp.after.max.ms": INT64_MAX });
    expect(stored.readBigInt64BE(35)).toBe(1_750_000_000_123_456_794n);
  });

  test.each(["producer", "lz4"])("LogAppendTime replaces any create time (compression.type=%s)", (type) => {
    const stored = admit(build([{ timestampMs: 1 }, { timestampMs: NOW_MS * 2 }]), {
      ...APPEND_TIME,
      "compression.type": type,
    });
    expect(readBatches(stored)).toMatchObject([
      { logAppendTime: true, maxTimestampMs: NOW_MS, records: [{ timestampMs: NOW_MS }, { timestampMs: NOW_MS }] },
    ]);
  });

  test("a client's LogAppendTime attribute is cleared in a CreateTime topic, and refused in the other kind", () => {
    expect(admit(withAttribute(good(), LOG_APPEND_TIME_BIT))).toEqual(good());
    expect(admit(withAttribute(good(), LOG_APPEND_TIME_BIT), APPEND_TIME)).toMatchObject({
      error: INVALID_TIMESTAMP,
      recordErrors: [{ batchIndex: 0 }, { batchIndex: 1 }],
    });
  });

  test("a client's delete horizon is kept, unless the batch is rebuilt", () => {
    const horizonAfter = (type) =>
      attributesOf(admit(withAttribute(good(), DELETE_HORIZON_BIT), { "compression.type": type })) & DELETE_HORIZON_BIT;
    expect([horizonAfter("producer"), horizonAfter("snappy")]).toEqual([DELETE_HORIZON_BIT, 0]);
  });
});

describe("the event loop", () => {
  test.each(["none", ...CODECS])("checks a usual batch at once (%s)", (compression) => {
    const batch = build(
      Array.from({ length: 160 }, () => ({ value: randomBytes(100) })),
      { compression },
    );
    expect(admit(batch)).toBe(batch);
  });

  test.each(["none", ...CODECS])(
    "hands a huge batch to a job, and still corrects it in place (%s)",
    async (compression) => {
      const batch = build([{ value: Buffer.alloc(3 * MIB), timestampMs: 1 }], { compression });
      const pending = admit(batch, { ...APPEND_TIME, "max.message.bytes": 4 * MIB });
      expect(pending).toBeInstanceOf(Promise);
      expect((await pending) === batch).toBe(true);
      expect(readBatches(batch)[0].maxTimestampMs).toBe(NOW_MS);
    },
  );

  test("a job that fails costs only its batch", async () => {
    const jobs = { run: () => Promise.reject(new Error("out of memory")) };
    const refusal = await admitBatch(good(), { ...DEFAULT_POLICY, "compression.type": "gzip" }, NOW_MS, 13, jobs);
    expect(refusal).toMatchObject({
      error: Errors.UNKNOWN_SERVER_ERROR,
      errorMessage: expect.stringMatching(/memory/),
    });
  });
});
