import { INT32_MAX } from "../base/bytes.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import {
  baseOffsetOf,
  baseSequenceOf,
  isTransactional,
  lastOffsetDeltaOf,
  lastOffsetOf,
  maxTimestampOf,
  producerEpochOf,
  producerIdOf,
} from "../protocol/records/batch.ts";
import { type Marker, MAX_PRODUCER_EPOCH } from "../protocol/records/marker.ts";
import { type Abort, markerOf, OpenTransactions } from "./open-transactions.ts";
import type { ProducerHistory } from "./producer-history.ts";
import type { EndingTransaction, OpenTransaction, ProducedBatch, Producer } from "./checkpoint/saved-state.ts";

/** A producer has at most this many batches in flight, and so can repeat only these. */
export const REMEMBERED_BATCHES = 5;
/** Five times the two minutes for which clients retry by default. */
const IDLE_WHEN_CROWDED_MS = 600_000;

/** What a partition knows of its producers (KIP-98): enough to tell a retry from a new batch, and what is undecided. */
export class Producers {
  /** Kept only where the log has other replicas, and so may be cut. */
  history: ProducerHistory | undefined = undefined;
  // Both are made on first need, as most partitions of a large broker are idle.
  #byId: Map<number, Producer> | undefined;
  #transactions: OpenTransactions | undefined;
  #crowdedAtMs = 0;

  constructor(saved: readonly Producer[], unstable: readonly (OpenTransaction | EndingTransaction)[]) {
    if (saved.length > 0) this.#byId = new Map(saved.map((producer) => [producer.id, producer]));
    if (unstable.length > 0) this.#transactions = new OpenTransactions(unstable);
  }

  get count(): number {
    return this.#byId?.size ?? 0;
  }

  /** Undefined if the log has had no transaction since it was opened. */
  get transactions(): OpenTransactions | undefined {
    return this.#transactions;
  }

  get(id: number): Readonly<Producer> | undefined {
    return this.#byId?.get(id);
  }

  all(): Producer[] {
    return [...(this.#byId?.values() ?? [])];
  }

  /** Returns the earlier copy of a repeated batch, a refusal, or undefined if the batch is the next to append. */
  check(batch: Uint8Array): ProducedBatch | Refusal | undefined {
    // A producer that has expired, or is new here, may start at any sequence number (KIP-360).
    const producer = this.#byId?.get(producerIdOf(batch));
    if (producer === undefined) return undefined;
    const epoch = producerEpochOf(batch);
    const sequence = baseSequenceOf(batch);
    if (epoch < producer.epoch) return staleEpoch(producer, epoch);
    let expected = 0;
    if (epoch === producer.epoch) {
      const lastOffsetDelta = lastOffsetDeltaOf(batch);
      for (const earlier of producer.batches) {
        if (earlier.firstSequence === sequence && earlier.lastOffsetDelta === lastOffsetDelta) return earlier;
        expected = (lastSequenceOf(earlier) + 1) & INT32_MAX;
      }
    }
    // Only the broker's own batches, such as markers, have no sequence number.
    if (sequence >= 0 && sequence !== expected) {
      const message = `Producer ${producer.id} sent sequence number ${sequence} where ${expected} comes next.`;
      return new Refusal(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER, message);
    }
    if (isTransactional(batch) || this.#transactions?.of(producer.id) === undefined) return undefined;
    return new Refusal(Errors.INVALID_TXN_STATE, `Producer ${producer.id} wrote outside its open transaction.`);
  }

  checkEpoch(id: number, epoch: number): Refusal | undefined {
    const producer = this.#byId?.get(id);
    return producer !== undefined && epoch < producer.epoch ? staleEpoch(producer, epoch) : undefined;
  }

  /** `check` covers a marker of an older epoch. */
  checkMarker(marker: Marker, transactionVersion: number): Refusal | undefined {
    const producer = this.#byId?.get(marker.producerId);
    if (producer === undefined || marker.producerEpoch < producer.epoch) return undefined;
    // KIP-1228: a version 2 marker in the open transaction's own epoch is a late one, from the transaction before.
    const isLate = marker.producerEpoch === producer.epoch && this.#transactions?.of(producer.id) !== undefined;
    if (transactionVersion >= 2 && isLate && marker.producerEpoch < MAX_PRODUCER_EPOCH) {
      return new Refusal(Errors.INVALID_PRODUCER_EPOCH, `The marker for producer ${producer.id} is late.`);
    }
    if (marker.coordinatorEpoch >= producer.coordinatorEpoch) return undefined;
    return new Refusal(Errors.TRANSACTION_COORDINATOR_FENCED, `Producer ${producer.id} has a newer coordinator.`);
  }

  /** Makes room for the batch's producer, by forgetting those too long idle to be retrying, or refuses it. */
  admit(batch: Uint8Array, maxCount: number, nowMs: number): Refusal | undefined {
    if (this.count < maxCount || producerIdOf(batch) < 0 || this.#byId!.has(producerIdOf(batch))) return undefined;
    if (Math.abs(nowMs - this.#crowdedAtMs) >= 1000) {
      this.#crowdedAtMs = nowMs;
      this.expire(nowMs - IDLE_WHEN_CROWDED_MS);
    }
    if (this.count < maxCount) return undefined;
    const message = `The partition has ${maxCount} active producers, which is max.producers.per.partition.`;
    return new Refusal(Errors.THROTTLING_QUOTA_EXCEEDED, message);
  }

  /** Takes note of the batch at `position` of its segment. Returns what to index, if it aborts a transaction. */
  add(bytes: Uint8Array, at: number, position: number, nowMs: number): Abort | undefined {
    if (producerIdOf(bytes, at) < 0) return undefined;
    const marker = markerOf(bytes, at);
    this.remember(bytes, at, marker, nowMs);
    if (!isTransactional(bytes, at)) return undefined;
    return (this.#transactions ??= new OpenTransactions([])).add(bytes, at, position, marker);
  }

  /** Forgets the producers last seen before that time, unless in a transaction. Returns whether there were any. */
  expire(beforeMs: number): boolean {
    const { count } = this;
    for (const { id, seenAtMs } of this.#byId?.values() ?? []) {
      if (seenAtMs < beforeMs && this.#transactions?.of(id) === undefined) this.#byId!.delete(id);
    }
    return this.count < count;
  }

  /** Lets go of what only a cut below the high watermark could need. */
  settle(highWatermark: number): void {
    this.#transactions?.settle(highWatermark);
    this.history?.settle(highWatermark);
  }

  /** As `add`, but leaves transactions out. */
  remember(bytes: Uint8Array, at: number, marker: Marker | undefined, nowMs: number): void {
    const id = producerIdOf(bytes, at);
    const epoch = producerEpochOf(bytes, at);
    let producer = this.#byId?.get(id);
    if (producer === undefined) {
      producer = { id, epoch, coordinatorEpoch: -1, seenAtMs: 0, lastOffset: -1, lastTimestampMs: 0, batches: [] };
      (this.#byId ??= new Map()).set(id, producer);
    }
    this.history?.keep(producer, lastOffsetOf(bytes, at));
    if (producer.epoch !== epoch) {
      producer.epoch = epoch;
      producer.batches = [];
    }
    // Our clock, not the records': a producer of old events must not expire while it is active.
    producer.seenAtMs = nowMs;
    producer.lastOffset = lastOffsetOf(bytes, at);
    producer.lastTimestampMs = maxTimestampOf(bytes, at);
    if (marker !== undefined) producer.coordinatorEpoch = marker.coordinatorEpoch;
    const firstSequence = baseSequenceOf(bytes, at);
    if (firstSequence < 0) return;
    if (producer.batches.length === REMEMBERED_BATCHES) producer.batches.shift();
    producer.batches.push({
      firstSequence,
      lastOffsetDelta: lastOffsetDeltaOf(bytes, at),
      baseOffset: baseOffsetOf(bytes, at),
      timestampMs: producer.lastTimestampMs,
    });
  }
}

/** Sequence numbers wrap around to 0. */
export function lastSequenceOf(batch: ProducedBatch): number {
  return (batch.firstSequence + batch.lastOffsetDelta) & INT32_MAX;
}

function staleEpoch(producer: Producer, epoch: number): Refusal {
  const message = `Producer ${producer.id} sent epoch ${epoch}, but has already used epoch ${producer.epoch}.`;
  return new Refusal(Errors.INVALID_PRODUCER_EPOCH, message);
}
