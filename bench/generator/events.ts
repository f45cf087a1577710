import { randomInt, randomUUID } from "node:crypto";
import type { Compression } from "../../src/protocol/compression/names.ts";
import { BATCH_HEADER_BYTES } from "../../src/protocol/records/batch.ts";
import { buildBatch } from "../../src/protocol/records/build.ts";
import { packRecords } from "../../src/protocol/records/pack.ts";

const ACTIONS = ["view", "search", "add-to-basket", "purchase"];

export interface KeyedEvent {
  readonly key: string;
  readonly value: string;
}

/** Keyed JSON records of about 180 bytes, which compress as an application's events do. */
export function events(count: number): KeyedEvent[] {
  const timestampMs = Date.now();
  return Array.from({ length: count }, (_, index) => {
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
}

/** Each value is several events, cut to that length. */
export function longEvents(count: number, valueBytes: number): KeyedEvent[] {
  return events(count).map(({ key, value }) => {
    const parts = events(Math.ceil((1.1 * valueBytes) / value.length)).map((part) => part.value);
    return { key, value: parts.join().slice(0, valueBytes) };
  });
}

export function eventBatch(count: number, compression: Compression): Buffer {
  const plain = buildBatch(events(count), { timestampMs: Date.now() });
  return packRecords(plain, plain.subarray(BATCH_HEADER_BYTES), compression);
}
