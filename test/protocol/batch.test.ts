import { crc32c as reference } from "@node-rs/crc32";
import fc from "fast-check";
import { expect, test } from "vitest";
import { MIB } from "../../src/base/bytes.ts";
import { crc32c, crc32cOfRange } from "../../src/base/crc32c.ts";
import { MalformedError } from "../../src/protocol/reader.ts";
import { hasValidCrc, lastOffsetOf, leaderEpochOf, stampBatch } from "../../src/protocol/records/batch.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { firstRecordAtOrAfter } from "../../src/protocol/records/search.ts";
import { compression, copyingJobs, edited, NOW_MS, records } from "./support/batches.ts";
import { mutate, mutations } from "./support/mutations.ts";

const seed = 20_252;

test("the checksum is the same whole, in two parts and over a range, at sizes either side of the native call", () => {
  expect(crc32c(Buffer.from("123456789")) >>> 0).toBe(0xe3069283);
  const property = fc.property(fc.uint8Array({ maxLength: 900, size: "max" }), fc.nat(), (bytes, place) => {
    const cut = place % (bytes.length + 1);
    expect(crc32c(bytes.subarray(cut), crc32c(bytes.subarray(0, cut)))).toBe(reference(bytes) | 0);
    expect(crc32cOfRange(bytes, cut, bytes.length)).toBe(reference(bytes.subarray(cut)) | 0);
  });
  fc.assert(property, { seed, numRuns: 300 });
});

test("stamping a batch leaves its checksum valid, wherever it lies", () => {
  const batch = buildBatch([{ value: "a" }, { value: "b" }]);
  stampBatch(batch, 2 ** 40, 9);
  const bytes = Buffer.concat([Buffer.alloc(5), batch, Buffer.alloc(5)]);
  expect([lastOffsetOf(bytes, 5), leaderEpochOf(bytes, 5), hasValidCrc(bytes, 5)]).toEqual([2 ** 40 + 1, 9, true]);
});

test("reading leaves out a partial last batch", () => {
  const first = buildBatch([{ value: "a" }]);
  const both = Buffer.concat([first, buildBatch([{ value: "b" }], { baseOffset: 1 })]);
  for (let end = first.length; end < both.length; end++) expect(readBatches(both.subarray(0, end))).toHaveLength(1);
  expect(readBatches(both).map((batch) => batch.baseOffset)).toEqual([0, 1]);
});

test("reading or searching a damaged batch throws nothing but MalformedError", async () => {
  const property = fc.asyncProperty(records(4), mutations, async (sent, changes) => {
    const batch = edited(buildBatch(sent), (bytes) => mutate(bytes, changes, 61));
    for (const use of [() => readBatches(batch), () => firstRecordAtOrAfter(batch, NOW_MS, 0, copyingJobs)]) {
      await Promise.resolve()
        .then(use)
        .catch((error) => expect(error).toBeInstanceOf(MalformedError));
    }
  });
  await fc.assert(property, { seed, numRuns: 1000 });
});

test("a search finds the first record that is late enough in both time and offset", () => {
  const timestamp = fc.integer({ min: NOW_MS - 120, max: NOW_MS + 120 });
  const property = fc.property(records(20), compression, timestamp, fc.nat(30), (sent, codec, timestampMs, skip) => {
    const compacted = sent.map((record, index) => ({ ...record, offsetDelta: index * 2 }));
    const batch = buildBatch(compacted, { compression: codec, baseOffset: 100 });
    const expected = compacted
      .map((record) => ({ offset: 100 + record.offsetDelta, timestampMs: record.timestampMs }))
      .find((record) => record.timestampMs >= timestampMs && record.offset >= 100 + skip);
    expect(firstRecordAtOrAfter(batch, timestampMs, 100 + skip, copyingJobs)).toEqual(expected);
  });
  fc.assert(property, { seed, numRuns: 300 });
});

test("a search of a huge batch is a job", async () => {
  const sent = [{ value: Buffer.alloc(MIB), timestampMs: 1 }, { timestampMs: 7 }];
  const pending = firstRecordAtOrAfter(buildBatch(sent, { compression: "gzip" }), 2, 0, copyingJobs);
  await expect(pending).resolves.toEqual({ offset: 1, timestampMs: 7 });
});
