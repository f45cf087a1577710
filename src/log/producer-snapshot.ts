// What a replica that begins in the middle of a log cannot learn from the batches that it copies.
import { NO_BYTES } from "../base/bytes.ts";
import { type Producer, producersCodec } from "./checkpoint/saved-state.ts";
import type { Producers } from "./producers.ts";

/** The producers as they were at the offset, as far as their batches before it are still remembered. */
export function snapshotAt(producers: Producers, offset: number): Buffer {
  const before = producers.all().flatMap((producer): Producer | [] => {
    if (producer.lastOffset < offset) return producer;
    const batches = producer.batches.filter((batch) => batch.baseOffset < offset);
    const last = batches.at(-1);
    if (last === undefined) return [];
    const lastOffset = last.baseOffset + last.lastOffsetDelta;
    return { ...producer, batches, lastOffset, lastTimestampMs: last.timestampMs, coordinatorEpoch: -1 };
  });
  return before.length === 0 ? NO_BYTES : producersCodec.encode({ producers: before }, 0);
}

export function producersIn(snapshot: Buffer): Producer[] {
  return snapshot.length === 0 ? [] : producersCodec.decode(snapshot, 0).producers;
}
