import type { Clock } from "../../base/clock.ts";
import { BATCH_HEADER_BYTES } from "../../protocol/records/batch.ts";
import { TailraceError } from "../errors.ts";
import { Batch, MAX_PREFIX_BYTES, RECORD_OVERHEAD_BYTES } from "./batch.ts";
import { BufferPool } from "./buffers.ts";
import { detach, type Entry } from "./entry.ts";
import type { Lane } from "./lane.ts";
import type { ProducerSettings } from "./options.ts";
import type { Send, Stub } from "./send.ts";
import type { Topic, Waiter } from "./topic.ts";
import type { Topics } from "./topics.ts";

/** How many records of one topic are let in before the next has its turn. */
const TURN_RECORDS = 64;
/** A lane's first guess at a buffer, as a part of `bufferBytes`. More would let a few idle batches take it all. */
const MAX_GUESS_SHARE = 1 / 64;

/** Puts records into their partitions' batches, and keeps those that must wait in order. */
export class Accumulator {
  /** The lanes that have batches. */
  readonly lanes = new Set<Lane>();
  /** These two tell what has come since the sender last cleared them. */
  hasFullBatch = false;
  freshBytes = 0;
  readonly #clock: Clock;
  readonly #settings: ProducerSettings;
  readonly #topics: Topics;
  readonly #pool: BufferPool;
  readonly #stalled = new Set<Topic>();
  #waitingBytes = 0;

  constructor(clock: Clock, settings: ProducerSettings, topics: Topics) {
    this.#clock = clock;
    this.#settings = settings;
    this.#topics = topics;
    this.#pool = new BufferPool(settings.bufferBytes);
  }

  get isEmpty(): boolean {
    return this.lanes.size === 0 && this.#stalled.size === 0;
  }

  get hasRoom(): boolean {
    return this.#pool.usedBytes + this.#waitingBytes < this.#settings.bufferBytes;
  }

  add(entry: Entry, stub: Stub, send: Send): void {
    const topic = this.#topics.get(entry.topic);
    const lane = topic.waiters.length > 0 || this.#pool.isFull ? undefined : topic.laneFor(entry);
    if (lane !== undefined) return this.#append(lane, entry, stub, send, undefined);
    detach(entry);
    topic.waiters.push({ entry, stub, send, sinceMs: this.#clock.elapsedMs() });
    this.#waitingBytes += entry.fieldsBytes + RECORD_OVERHEAD_BYTES;
    this.#stalled.add(topic);
  }

  /** Lets in the records that can go on, and fails those that have waited too long. */
  admit(nowMs: number): void {
    for (let isMoving = this.#stalled.size > 0; isMoving;) {
      isMoving = false;
      for (const topic of this.#stalled) {
        let moved = 0;
        while (moved < TURN_RECORDS && topic.waiters.length > 0 && this.#admitFirst(topic, nowMs)) moved++;
        isMoving ||= moved === TURN_RECORDS;
        if (topic.waiters.length === 0) this.#unstall(topic);
      }
    }
  }

  /** Fails every record that is in no batch. */
  failWaiters(error: TailraceError): void {
    for (const topic of this.#stalled) {
      while (topic.waiters.length > 0) this.#shift(topic).send.done(error);
      this.#unstall(topic);
    }
  }

  #admitFirst(topic: Topic, nowMs: number): boolean {
    const waiter = topic.waiters.peek()!;
    const { entry, stub, send, sinceMs } = waiter;
    const lane = send.isAborted || this.#pool.isFull ? undefined : topic.laneFor(entry);
    const failure = lane !== undefined || send.isAborted ? undefined : this.#failureOf(topic, waiter, nowMs);
    if (lane === undefined && failure === undefined && !send.isAborted) return false;
    this.#shift(topic);
    if (lane === undefined) send.done(failure);
    else this.#append(lane, entry, stub, send, sinceMs);
    return true;
  }

  /** Undefined while the record should go on waiting. */
  #failureOf(topic: Topic, { entry, sinceMs }: Waiter, nowMs: number): TailraceError | undefined {
    const { bufferTimeoutMs, deliveryTimeoutMs, bufferBytes } = this.#settings;
    const count = topic.layout?.leaders.length ?? 0;
    const waitedMs = nowMs - sinceMs;
    if (entry.partition < count && count > 0) {
      if (waitedMs < Math.min(bufferTimeoutMs, deliveryTimeoutMs)) return undefined;
      const message = `The producer's ${bufferBytes} bytes of buffer stayed full, so a record for ${topic.name} was not sent.`;
      return new TailraceError("BUFFER_FULL", message);
    }
    const { lookupError } = topic;
    if (lookupError?.retriable === false) return lookupError;
    if (count > 0 && lookupError === undefined && topic.askedAtMs >= sinceMs) {
      const message = `Topic ${topic.name} has ${count} partitions, and so no partition ${entry.partition}.`;
      return new TailraceError("UNKNOWN_TOPIC_OR_PARTITION", message, { retriable: false });
    }
    if (waitedMs >= deliveryTimeoutMs) return deliveryTimedOut(topic.name, deliveryTimeoutMs, lookupError);
    this.#topics.want(topic.name);
    return undefined;
  }

  #shift(topic: Topic): Waiter {
    const waiter = topic.waiters.shift()!;
    this.#waitingBytes -= waiter.entry.fieldsBytes + RECORD_OVERHEAD_BYTES;
    return waiter;
  }

  #unstall(topic: Topic): void {
    this.#stalled.delete(topic);
    this.#topics.dropIfUnknown(topic);
  }

  #append(lane: Lane, entry: Entry, stub: Stub, send: Send, sinceMs: number | undefined): void {
    const { batches } = lane;
    const neededBytes = entry.fieldsBytes + MAX_PREFIX_BYTES;
    let batch = batches.length === 0 ? undefined : batches[batches.length - 1]!;
    if (batch !== undefined && !batch.isSealed && batch.sizeBytes + neededBytes > lane.topic.batchBytes) {
      batch.isSealed = this.hasFullBatch = true;
      lane.lastBatchBytes = batch.sizeBytes;
    }
    if (batch === undefined || batch.isSealed) {
      const guessBytes = Math.min(lane.lastBatchBytes, this.#settings.bufferBytes * MAX_GUESS_SHARE);
      const capacityBytes = Math.max(guessBytes, BATCH_HEADER_BYTES + neededBytes);
      batches.push((batch = new Batch(this.#pool, capacityBytes, sinceMs ?? this.#clock.elapsedMs())));
      this.lanes.add(lane);
    }
    stub.partition = lane.partition;
    this.freshBytes += entry.fieldsBytes;
    batch.append(entry, stub, send);
    if (batch.sizeBytes >= lane.topic.batchBytes) batch.isSealed = this.hasFullBatch = true;
  }
}

export function deliveryTimedOut(place: string, timeoutMs: number, cause: TailraceError | undefined): TailraceError {
  const message = `A record for ${place} was not acknowledged in ${timeoutMs} ms. ${cause?.message ?? ""}`;
  return new TailraceError("DELIVERY_TIMED_OUT", message.trimEnd(), { cause, retriable: true });
}
