import assert from "node:assert/strict";
import { MIB } from "../../src/base/bytes.ts";
import { compressors } from "../../src/protocol/compression/compressors.ts";
import { COMPRESSIONS } from "../../src/protocol/compression/names.ts";
import { BATCH_HEADER_BYTES, recordCountOf } from "../../src/protocol/records/batch.ts";
import { type BatchOptions, buildBatch } from "../../src/protocol/records/build.ts";
import { packRecords } from "../../src/protocol/records/pack.ts";
import { readBatch } from "../../src/protocol/records/read.ts";
import { admit, edited, NOW_MS } from "../protocol/support/batches.ts";
import type { Random } from "../simulation/world/random.ts";
import { damaged } from "./damage.ts";

function payload(random: Random): Buffer {
  const sizeBytes = Math.floor(random.magnitude(1, random.chance(0.03) ? 200_000 : 200)) - 1;
  return random.chance(0.5) ? random.bytes(sizeBytes) : Buffer.alloc(sizeBytes, "abc");
}

/** Sound, or damaged before or after compression. Its length and checksum are usually right, so that it gets further. */
export function anyBatch(random: Random, options: BatchOptions, damageChance: number): Buffer {
  const optional = () => (random.chance(0.2) ? null : payload(random));
  const records = Array.from({ length: random.integer(1, 4) }, () => ({
    key: optional(),
    value: optional(),
    headers: Array.from({ length: random.pick([0, 0, 2]) }, () => ({ key: "h", value: optional() })),
    timestampMs: random.chance(0.9) ? undefined : random.pick([-1, 0, 2 ** 53, -(2 ** 53)]),
  }));
  const plain = buildBatch(records, options);
  const stage = random.chance(damageChance) ? random.pick(["records", "packed", "header", "checksum"]) : undefined;
  const body = plain.subarray(BATCH_HEADER_BYTES);
  const batch = packRecords(plain, stage === "records" ? damaged(random, body) : body, random.pick(COMPRESSIONS));
  if (stage === undefined || stage === "records") return batch;
  const changed = damaged(random, batch, stage === "packed" ? BATCH_HEADER_BYTES : 0);
  return stage === "checksum" || changed.length < BATCH_HEADER_BYTES ? changed : edited(changed, () => {});
}

/** Whatever the broker admits must be readable. */
export async function fuzzBatches(random: Random): Promise<number> {
  const count = 1000;
  for (let left = count; left > 0; left--) {
    const policy = {
      "compression.type": random.pick(["producer", "producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"]),
      "cleanup.policy": [random.pick(["delete", "compact"])],
      "message.timestamp.type": random.pick(["CreateTime", "LogAppendTime"]),
    };
    const admitted = await admit(anyBatch(random, { timestampMs: NOW_MS }, 0.95), policy);
    if (admitted instanceof Uint8Array) assert.equal(readBatch(admitted).records.length, recordCountOf(admitted));
    else assert.notEqual(admitted.error, -1, admitted.errorMessage);
  }
  return count;
}

/** A decompressor never throws, and never gives more than it was allowed to. */
export function fuzzCompression(random: Random): number {
  const count = 1000;
  for (let left = count; left > 0; left--) {
    const compressor = compressors[random.pick(COMPRESSIONS.slice(1))];
    const streams = Array.from({ length: random.pick([1, 1, 2]) }, () => compressor.compress(payload(random)));
    const maxBytes = Math.floor(random.magnitude(1, 4 * MIB));
    const plain = compressor.decompress(damaged(random, Buffer.concat(streams)), maxBytes);
    if (typeof plain !== "string") assert.ok(plain.length <= maxBytes, `${plain.length} bytes of at most ${maxBytes}`);
  }
  return count;
}
