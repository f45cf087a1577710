import { INT32_MAX } from "../base/bytes.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import {
  baseOffsetOf,
  baseSequenceOf,
  lastOffsetDeltaOf,
  maxTimestampOf,
  producerEpochOf,
  producerIdOf,
} from "../protocol/records/batch.ts";
import type { ProducedBatch, Producer } from "./saved-state.ts";

/** A producer has at most this many batches in flight, and so can repeat only these. */
const REMEMBERED_BATCHES = 5;

/** What a partition knows of its idempotent producers (KIP-98): enough to tell a retry from a new batch or a gap. */
export class Producers {
  /** Made on first need, as most partitions of a large broker are idle. */
  #byId: Map<number, Producer> | undefined;

  constructor(saved: readonly Producer[]) {
    if (saved.length > 0) this.#byId = new Map(saved.map((producer) => [producer.id, producer]));
  }

  /** Returns the earlier copy of a repeated batch, a refusal, or undefined if the batch is the next to append. */
  check(batch: Uint8Array): ProducedBatch | Refusal | undefined {
    // A producer that has expired, or is new here, may start at any sequence number (KIP-360).
    const producer = this.#byId?.get(producerIdOf(batch));
    if (producer === undefined) return undefined;
    const epoch = producerEpochOf(batch);
    const sequence = baseSequenceOf(batch);
    if (epoch < producer.epoch) {
      const message = `Producer ${producer.id} sent epoch ${epoch}, but has already used epoch ${producer.epoch}.`;
      return new Refusal(Errors.INVALID_PRODUCER_EPOCH, message);
    }
    let expected = 0;
    if (epoch === producer.epoch) {
      const lastOffsetDelta = lastOffsetDeltaOf(batch);
      for (const earlier of producer.batches) {
        if (earlier.firstSequence === sequence && earlier.lastOffsetDelta === lastOffsetDelta) return earlier;
        expected = (earlier.firstSequence + earlier.lastOffsetDelta + 1) & INT32_MAX;
      }
    }
    if (sequence === expected) return undefined;
    const message = `Producer ${producer.id} sent sequence number ${sequence} where ${expected} comes next.`;
    return new Refusal(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER, message);
  }

  /** Takes note of a batch that is now in the log. */
  add(bytes: Uint8Array, at: number, nowMs: number): void {
    const id = producerIdOf(bytes, at);
    if (id < 0) return;
    const epoch = producerEpochOf(bytes, at);
    let producer = this.#byId?.get(id);
    if (producer?.epoch !== epoch) {
      producer = { id, epoch, seenAtMs: nowMs, batches: [] };
      (this.#byId ??= new Map()).set(id, producer);
    }
    // Our clock, not the records': a producer of old events must not expire while it is active.
    producer.seenAtMs = nowMs;
    if (producer.batches.length === REMEMBERED_BATCHES) producer.batches.shift();
    producer.batches.push({
      firstSequence: baseSequenceOf(bytes, at),
      lastOffsetDelta: lastOffsetDeltaOf(bytes, at),
      baseOffset: baseOffsetOf(bytes, at),
      timestampMs: maxTimestampOf(bytes, at),
    });
  }

  /** Forgets the producers last seen before that time, and returns whether there were any. */
  expire(beforeMs: number): boolean {
    const byId = this.#byId;
    if (byId === undefined) return false;
    const count = byId.size;
    for (const producer of byId.values()) if (producer.seenAtMs < beforeMs) byId.delete(producer.id);
    return byId.size < count;
  }

  all(): Producer[] {
    return [...(this.#byId?.values() ?? [])];
  }
}
