import type { Clock } from "../base/clock.ts";
import type { Uuid } from "../base/uuid.ts";
import type { Producers } from "../log/producers.ts";
import { MAX_NAME_LENGTH } from "../metadata/topic-names.ts";
import { type ErrorCode, Errors, Refusal } from "../protocol/errors.ts";
import { baseSequenceOf, BATCH_HEADER_BYTES, producerEpochOf, producerIdOf } from "../protocol/records/batch.ts";

/** A refusal is kept for one or two of these, which outlasts the batches that were in flight behind it. */
const GENERATION_MS = 30_000;
const MOST_PER_GENERATION = 25_000;

/** After these a producer sends the same batch again. */
const PASSING_ERRORS = new Set<number>([
  Errors.UNKNOWN_TOPIC_OR_PARTITION,
  Errors.UNKNOWN_TOPIC_ID,
  Errors.NOT_LEADER_OR_FOLLOWER,
  Errors.NOT_ENOUGH_REPLICAS,
  Errors.KAFKA_STORAGE_ERROR,
  Errors.THROTTLING_QUOTA_EXCEEDED,
]);

/** A partition as a request names it, since this broker may not know it yet. */
export interface Destination {
  readonly topic: { readonly name: string; readonly topicId: Uuid };
  readonly index: number;
}

/**
 * Keeps a producer's batches from overtaking a first one that was told to retry, as by a leader that had yet to hear of
 * its partition. A log takes any sequence number from a producer that it does not know, so it could not see the gap,
 * and would then refuse the first batch for good.
 */
export class FirstBatches {
  readonly #clock: Clock;
  /** The lowest sequence number that was turned away, by producer and partition. */
  #recent = new Map<string, number>();
  #older = new Map<string, number>();
  #begunAtMs = -Infinity;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Call for a batch that was not appended. It need not have been checked. */
  refused(to: Destination, batch: Uint8Array, error: ErrorCode): void {
    if (!PASSING_ERRORS.has(error) || batch.length < BATCH_HEADER_BYTES || to.topic.name.length > MAX_NAME_LENGTH)
      return;
    const sequence = baseSequenceOf(batch);
    if (producerIdOf(batch) < 0 || sequence < 0) return;
    const key = keyOf(to, batch);
    const lowest = Math.min(this.#lookUp(key) ?? sequence, sequence);
    this.#recent.set(key, lowest);
  }

  /** Call in the same tick as the append to the log that has these producers. */
  check(to: Destination, batch: Uint8Array, producers: Producers): Refusal | undefined {
    if (this.#recent.size + this.#older.size === 0) return undefined;
    const producerId = producerIdOf(batch);
    if (producerId < 0 || producers.get(producerId) !== undefined) return undefined;
    const key = keyOf(to, batch);
    const sequence = baseSequenceOf(batch);
    const expected = this.#lookUp(key) ?? sequence;
    if (sequence > expected) return overtaking(producerId, sequence, expected);
    this.#recent.delete(key);
    this.#older.delete(key);
    return undefined;
  }

  #lookUp(key: string): number | undefined {
    const nowMs = this.#clock.elapsedMs();
    const ageMs = nowMs - this.#begunAtMs;
    if (ageMs >= GENERATION_MS || this.#recent.size >= MOST_PER_GENERATION) {
      this.#older = ageMs >= 2 * GENERATION_MS ? new Map() : this.#recent;
      this.#recent = new Map();
      this.#begunAtMs = nowMs;
    }
    return this.#recent.get(key) ?? this.#older.get(key);
  }
}

export function overtaking(producerId: number, sequence: number, expected: number): Refusal {
  const message = `Producer ${producerId} sent sequence number ${sequence} where ${expected} comes first.`;
  return new Refusal(Errors.OUT_OF_ORDER_SEQUENCE_NUMBER, message);
}

function keyOf({ topic, index }: Destination, batch: Uint8Array): string {
  return `${producerIdOf(batch)} ${producerEpochOf(batch)} ${index} ${topic.topicId} ${topic.name}`;
}
