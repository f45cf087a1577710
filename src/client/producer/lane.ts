import { INT32_MAX } from "../../base/bytes.ts";
import type { Connection } from "../connection.ts";
import type { TailraceError } from "../errors.ts";
import type { Leader, TopicLayout } from "../metadata.ts";
import type { Batch, Claim } from "./batch.ts";

/** A partition remembers a producer's last five batches, and so can tell only those from new ones (KIP-98). */
export const MAX_IN_FLIGHT = 5;
/** Far less than the time after which a broker forgets an idle producer. */
const PROOF_LASTS_MS = 30_000;

export const NO_CLAIM: Claim = { producerId: -1, producerEpoch: -1 };

export interface LaneTopic {
  readonly name: string;
  readonly layout: TopicLayout | undefined;
  /** Lowered when a broker finds a batch too large. */
  batchBytes: number;
}

/**
 * One partition's batches, and the rules that keep them in order and stored once.
 *
 * Batches overlap only while the leader is known to remember our sequence number, since one that does not takes any
 * batch as the first. After a failure they go one at a time. A batch that is given up leaves a gap, at which the leader
 * refuses the next as out of order. That proves that none of the rest is stored, so they start again in a new epoch.
 */
export class Lane {
  readonly topic: LaneTopic;
  readonly partition: number;
  /** Those not yet done, oldest first. */
  readonly batches: Batch[] = [];
  /** The next one probably needs as much room as the last. */
  lastBatchBytes = 0;
  /** Requests that are not answered yet, though their batches may have been given up. */
  inFlight = 0;
  connection: Connection | undefined;
  sentAtMs = 0;
  /** The producer's claim when this lane began its sequence. */
  origin: Claim | undefined;
  /** What batches are stamped with. Epochs count for each partition apart, so it may run ahead of `origin`. */
  claim: Claim = NO_CLAIM;
  needsNewEpoch = false;
  lastError: TailraceError | undefined;
  failures = 0;
  retryAtMs = 0;
  /** The back-off is for this leader only. */
  failedLeader: Leader | undefined;
  #nextSequence = 0;
  #provenUntilMs = 0;

  constructor(topic: LaneTopic, partition: number) {
    this.topic = topic;
    this.partition = partition;
  }

  get name(): string {
    return `${this.topic.name}-${this.partition}`;
  }

  get leader(): Leader | undefined {
    return this.topic.layout?.leaders[this.partition];
  }

  /** The batch that order allows to go next, if any. */
  next(nowMs: number): Batch | undefined {
    if (this.inFlight === 0) return this.batches[0];
    if (this.inFlight >= MAX_IN_FLIGHT || nowMs >= this.#provenUntilMs) return undefined;
    for (const batch of this.batches) if (!batch.isInFlight) return batch;
    return undefined;
  }

  /** Numbers every batch anew. None may be in flight, or stored under its old number. */
  restart(origin: Claim, claim = origin): void {
    this.origin = origin;
    this.claim = claim;
    this.needsNewEpoch = false;
    this.#nextSequence = 0;
    this.#provenUntilMs = 0;
    for (const batch of this.batches) batch.baseSequence = -1;
  }

  dispatch(batch: Batch, connection: Connection, nowMs: number): void {
    if (batch.baseSequence < 0) {
      batch.baseSequence = this.#nextSequence;
      this.#nextSequence = (this.#nextSequence + batch.count) & INT32_MAX;
    }
    if (batch.attempts++ === 0) this.lastBatchBytes = batch.sizeBytes;
    batch.isInFlight = true;
    if (this.inFlight++ === 0) this.sentAtMs = nowMs;
    this.connection = connection;
  }

  /** Call it before the batch is removed. */
  noteSuccess(batch: Batch, nowMs: number): void {
    this.sentAtMs = nowMs;
    if (batch !== this.batches[0]) return;
    this.failures = 0;
    this.retryAtMs = 0;
    this.lastError = undefined;
    if (this.claim.producerId >= 0) this.#provenUntilMs = nowMs + PROOF_LASTS_MS;
  }

  noteFailure(): void {
    this.#provenUntilMs = 0;
  }

  /** The parts take over the batch's place and the start of its sequence numbers. */
  replace(batch: Batch, parts: readonly Batch[] = []): void {
    let sequence = batch.baseSequence;
    for (const part of parts) {
      part.baseSequence = sequence;
      sequence = (sequence + part.count) & INT32_MAX;
    }
    if (parts.length === 0 && batch === this.batches[0]) this.batches.shift();
    else this.batches.splice(this.batches.indexOf(batch), 1, ...parts);
  }
}
