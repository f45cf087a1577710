import { randomInt, randomUUID } from "node:crypto";
import type { Compression } from "../../src/protocol/compression/names.ts";
import { BATCH_HEADER_BYTES } from "../../src/protocol/records/batch.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { packRecords } from "../../src/protocol/records/pack.ts";

const ACTIONS = ["view", "search", "add-to-basket", "purchase"];

/** Keyed JSON records of about 180 bytes, which compress as an application's events do. */
export function eventBatch(count: number, compression: Compression): Buffer {
  const timestampMs = Date.now();
  const records = Array.from({ length: count }, (_, index) => {
    const event = {
      id: randomUUID(),
      at: new Date(timestampMs + index).toISOString(),
      action: ACTIONS[randomInt(ACTIONS.length)],
      page: `/products/${randomInt(10_000)}`,
      cents: randomInt(100_000),
      currency: "EUR",
    };
    return { key: `customer-${randomInt(1_000_000)}`, value: JSON.stringify(event) };
  });
  const plain = buildBatch(records, { timestampMs });
  return packRecords(plain, plain.subarray(BATCH_HEADER_BYTES), compression);
}
