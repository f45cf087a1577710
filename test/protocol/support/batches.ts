import fc from "fast-check";
import { INT32_MAX, INT64_MAX, MIB } from "../../../src/base/bytes.ts";
import { COMPRESSIONS } from "../../../src/protocol/compression/names.ts";
import { admitBatch } from "../../../src/protocol/records/admit.ts";
import { renewCrc } from "../../../src/protocol/records/batch.ts";

export const NOW_MS = 1_750_000_000_000;
export const HOUR_MS = 3_600_000;

export const DEFAULT_POLICY = {
  "max.message.bytes": MIB + 12,
  "max.decompressed.message.bytes": INT32_MAX,
  "compression.type": "producer",
  "compression.gzip.level": -1,
  "compression.zstd.level": 3,
  "message.timestamp.type": "CreateTime",
  "message.timestamp.before.max.ms": INT64_MAX,
  "message.timestamp.after.max.ms": HOUR_MS,
  "cleanup.policy": ["delete"],
};

/** Runs a job here, on copies, as a worker would see it. */
export const copyingJobs = {
  run: async (job, input) => structuredClone(job.run(structuredClone(input))),
  close: async () => {},
};

export function admit(batch, overrides = {}, produceVersion = 13) {
  return admitBatch(batch, { ...DEFAULT_POLICY, ...overrides }, NOW_MS, produceVersion, copyingJobs);
}

/** A changed copy whose length and checksum are right again. */
export function edited(batch, edit) {
  const copy = Buffer.from(batch);
  const result = edit(copy);
  const changed = Buffer.isBuffer(result) ? result : copy;
  changed.writeInt32BE(changed.length - 12, 8);
  renewCrc(changed);
  return changed;
}

export const compression = fc.constantFrom(...COMPRESSIONS);

const payload = fc.oneof(
  fc.constant(null),
  fc.uint8Array({ maxLength: 12 }).map((bytes) => Buffer.from(bytes)),
  fc.nat(300).map((length) => Buffer.alloc(length, "ab")),
);

const record = fc.record({
  key: payload,
  value: payload,
  headers: fc.array(fc.record({ key: fc.string({ unit: "grapheme", maxLength: 4 }), value: payload }), {
    maxLength: 2,
  }),
  timestampMs: fc.oneof(
    { weight: 6, arbitrary: fc.integer({ min: NOW_MS - 100, max: NOW_MS + 100 }) },
    fc.integer({ min: 0, max: NOW_MS + HOUR_MS }),
    fc.constant(-1),
  ),
});

export const records = (maxLength) => fc.array(record, { minLength: 1, maxLength, size: "max" });
