import fc from "fast-check";
import { expect, test } from "vitest";
import { INT64_MAX } from "../../src/base/bytes.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { BatchRefusal } from "../../src/protocol/records/admit.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { packRecords } from "../../src/protocol/records/pack.ts";
import { readBatches } from "../../src/protocol/records/read.ts";
import { judge } from "./support/batch-model.ts";
import { admit, compression, edited, NOW_MS, records } from "./support/batches.ts";
import { mutate, mutations } from "./support/mutations.ts";

const seed = 20_251;
const topicCodec = fc.constantFrom("producer", "uncompressed", "gzip", "snappy", "lz4", "zstd");

test("a built batch is admitted, and reads back the same in the topic's codec", async () => {
  const property = fc.asyncProperty(records(80), compression, topicCodec, async (sent, codec, type) => {
    const producer = { producerId: 7, producerEpoch: 2, baseSequence: 40, transactional: true };
    const batch = buildBatch(sent, { compression: codec, ...producer });
    const original = Buffer.from(batch);
    const stored = await admit(batch, { "compression.type": type });

    const storedCodec = { producer: codec, uncompressed: "none" }[type] ?? type;
    expect(readBatches(stored)).toMatchObject([
      {
        ...producer,
        compression: storedCodec,
        lastOffset: sent.length - 1,
        maxTimestampMs: Math.max(...sent.map(({ timestampMs }) => timestampMs)),
        records: sent.map((record, offset) => ({ ...record, offset })),
      },
    ]);
    expect(stored === batch).toBe(storedCodec === codec);
    if (stored === batch) expect(batch.equals(original)).toBe(true);
  });
  await fc.assert(property, { seed, numRuns: 80 });
});

test("a changed batch with a renewed checksum gets the verdict of a plain model", async () => {
  const seen = new Set();
  const rules = fc.record({ compact: fc.boolean(), slackMs: fc.constantFrom(50, 2 ** 40, INT64_MAX) });
  const property = fc.asyncProperty(records(4), mutations, compression, rules, async (sent, changes, codec, rule) => {
    const changed = mutate(buildBatch(sent, { producerId: 1, baseSequence: 0 }), changes, 23);
    fc.pre(changed.length > 61);
    const plain = packRecords(changed, changed.subarray(61), "none");
    const verdict = judge(plain, {
      compact: rule.compact,
      earliestMs: NOW_MS - rule.slackMs,
      latestMs: NOW_MS + rule.slackMs,
    });

    const result = await admit(packRecords(changed, changed.subarray(61), codec), {
      "cleanup.policy": [rule.compact ? "compact" : "delete"],
      "message.timestamp.before.max.ms": rule.slackMs,
      "message.timestamp.after.max.ms": rule.slackMs,
    });
    if (result instanceof BatchRefusal) {
      expect({ error: result.error, culprits: result.recordErrors.map((each) => each.batchIndex) }).toEqual(verdict);
    } else {
      expect({ maxTimestamp: result.readBigInt64BE(35) }).toEqual(verdict);
      expect(readBatches(result)[0].records).toHaveLength(result.readInt32BE(57));
    }
    seen.add(verdict.error);
  });
  await fc.assert(property, { seed, numRuns: 5000 });
  expect(seen).toEqual(new Set([undefined, Errors.INVALID_RECORD, Errors.INVALID_TIMESTAMP]));
});

test("a changed compressed stream is refused, or decodes cleanly", async () => {
  const property = fc.asyncProperty(records(6), compression, mutations, async (sent, codec, changes) => {
    const batch = edited(buildBatch(sent, { compression: codec }), (bytes) => mutate(bytes, changes, 21));
    const result = await admit(batch);
    if (result instanceof BatchRefusal) expect(result.error).not.toBe(Errors.UNKNOWN_SERVER_ERROR);
    else expect(readBatches(result)[0].records).toHaveLength(result.readInt32BE(57));
  });
  await fc.assert(property, { seed, numRuns: 3000 });
});

test("a change that the checksum covers is never admitted without a new one", () => {
  const property = fc.property(records(4), compression, mutations, (sent, codec, changes) => {
    const batch = buildBatch(sent, { compression: codec });
    const changed = mutate(batch, changes, 16);
    fc.pre(!changed.equals(batch));
    expect(admit(changed)).toBeInstanceOf(BatchRefusal);
  });
  fc.assert(property, { seed, numRuns: 1000 });
});

test("random bytes are refused", () => {
  const property = fc.property(fc.uint8Array({ maxLength: 120, size: "max" }), (bytes) => {
    expect([Errors.CORRUPT_MESSAGE, Errors.INVALID_RECORD]).toContain(admit(bytes).error);
  });
  fc.assert(property, { seed, numRuns: 1000 });
});
