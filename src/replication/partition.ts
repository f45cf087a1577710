import { Queue } from "../base/queue.ts";
import { LogReader } from "../log/log-reader.ts";
import type { Log } from "../log/log.ts";
import type { Mark } from "../log/commit/progress.ts";
import type { PartitionImage } from "../metadata/image.ts";
import { minInSync } from "../metadata/min-in-sync.ts";
import { type ErrorCode, Errors, Refusal } from "../protocol/errors.ts";
import { isLogAppendTime, lastOffsetDeltaOf, maxTimestampOf, stampBatch } from "../protocol/records/batch.ts";
import { buildMarker, type Marker } from "../protocol/records/marker.ts";

/** Someone who waits for a partition to have come as far as `endOffset`. */
export interface OffsetWaiter {
  readonly endOffset: number;
  /** By the clock's `nowMs`. */
  readonly deadlineMs: number;
  settle(error: ErrorCode): void;
}

/** Where `append` reports a batch's place. */
export interface Receipt {
  baseOffset: number;
  endOffset: number;
  logAppendTimeMs: number;
}

export interface Watcher {
  wake(): void;
}

export interface EpochEnd {
  readonly epoch: number;
  readonly endOffset: number;
}

const BEING_MOVED = new Refusal(Errors.NOT_LEADER_OR_FOLLOWER, "The partition is being moved to another directory.");

/** This broker's replica of a partition, as its leader. */
export class Partition {
  readonly log: Log;
  readonly reader: LogReader;
  state: PartitionImage;
  /** Consumers read up to here, and `acks=all` is answered up to here. */
  highWatermark: Mark;
  /** Set by the coordinator whose state the partition holds. Called as soon as a marker is appended. */
  onMarker: ((marker: Marker) => void) | undefined = undefined;
  /** Set for the moment in which a move to another directory takes effect. Look the partition up anew after it. */
  handover: Promise<void> | undefined = undefined;
  /** Set once it has been handed over. Its log is retired, and yet stays readable for the replies under way. */
  hasMoved = false;
  /** Until when failed reads go unlogged. */
  quietUntilMs = -Infinity;
  #awaitingWrite: Queue<OffsetWaiter> | undefined;
  #awaitingCommit: Queue<OffsetWaiter> | undefined;
  #watchers: Set<Watcher> | undefined;

  constructor(log: Log, state: PartitionImage) {
    this.log = log;
    this.reader = new LogReader(log);
    this.state = state;
    this.highWatermark = log.progress.committed;
    log.onProgress = () => this.#advance();
  }

  /** Whether a client that believes in that leader epoch may be served (KIP-320). -1 is no belief. */
  checkLeaderEpoch(epoch: number): ErrorCode {
    if (this.log.storage.health.offline) return Errors.KAFKA_STORAGE_ERROR;
    if (epoch === -1 || epoch === this.state.leaderEpoch) return Errors.NONE;
    return epoch < this.state.leaderEpoch ? Errors.FENCED_LEADER_EPOCH : Errors.UNKNOWN_LEADER_EPOCH;
  }

  /** A minimum above the number of replicas counts as that number, as in Kafka. */
  get hasMinInSync(): boolean {
    const { isr } = this.state;
    return isr.length >= minInSync(this.log.settings, this.state);
  }

  /** Appends a checked batch. A producer's retry is not appended again, and gets the first one's receipt. */
  append(batch: Uint8Array, nowMs: number, receipt: Receipt, isOurs = false): Refusal | undefined {
    const { log } = this;
    if (this.handover !== undefined) return BEING_MOVED;
    const earlier = log.producers.check(batch);
    if (earlier instanceof Refusal) return earlier;
    const baseOffset = earlier?.baseOffset ?? log.endOffset;
    if (earlier === undefined) stampBatch(batch, baseOffset, this.state.leaderEpoch);
    const refusal = earlier === undefined ? log.append(batch, nowMs, isOurs) : log.storage.health.trouble;
    if (refusal !== undefined) return refusal;
    receipt.baseOffset = baseOffset;
    receipt.endOffset = baseOffset + lastOffsetDeltaOf(batch) + 1;
    receipt.logAppendTimeMs = earlier?.timestampMs ?? (isLogAppendTime(batch) ? maxTimestampOf(batch) : -1);
    return undefined;
  }

  /** Ends a producer's transaction, whether or not it wrote here. From version 2 the marker raises its epoch (KIP-890). */
  appendMarker(marker: Marker, transactionVersion: number, nowMs: number): Refusal | undefined {
    const receipt = { baseOffset: -1, endOffset: -1, logAppendTimeMs: -1 };
    const refusal =
      this.log.producers.checkMarker(marker, transactionVersion) ??
      this.append(buildMarker(marker, nowMs), nowMs, receipt, true);
    if (refusal === undefined) this.onMarker?.(marker);
    return refusal;
  }

  /** Consumers of committed records read up to here: the first record whose transaction is not yet decided. */
  lastStable(): Mark {
    const { log, highWatermark } = this;
    const open = log.producers.transactions?.firstUnstable(highWatermark.offset);
    if (open === undefined || open.firstOffset >= highWatermark.offset) return highWatermark;
    const offset = Math.max(open.firstOffset, log.startOffset);
    // Where the transaction's start has been deleted, there is nothing before it to read.
    const position = offset === open.firstOffset ? open.position : 0;
    return { offset, segment: log.segments[log.segmentIndexOf(offset)]!, position };
  }

  /** Settles the waiter once those records would survive a killed process. */
  whenWritten(waiter: OffsetWaiter): void {
    if (waiter.endOffset <= this.log.progress.writtenOffset) waiter.settle(Errors.NONE);
    else (this.#awaitingWrite ??= new Queue()).push(waiter);
  }

  /** Settles the waiter once the high watermark has passed those records. */
  whenCommitted(waiter: OffsetWaiter): void {
    if (waiter.endOffset <= this.highWatermark.offset) waiter.settle(Errors.NONE);
    else (this.#awaitingCommit ??= new Queue()).push(waiter);
  }

  /** As `whenCommitted`, for callers off the hot path. Resolves to the outcome. */
  committed(endOffset: number, deadlineMs: number): Promise<ErrorCode> {
    return new Promise((settle) => this.whenCommitted({ endOffset, deadlineMs, settle }));
  }

  /** Wakes the watcher, once, when the high watermark moves or the partition changes. */
  watch(watcher: Watcher): void {
    (this.#watchers ??= new Set()).add(watcher);
  }

  unwatch(watcher: Watcher): void {
    this.#watchers?.delete(watcher);
  }

  /** Where an epoch's records end, or undefined for an epoch that is not yet known here (KIP-279). */
  endOfEpoch(epoch: number): EpochEnd | undefined {
    const { log, state } = this;
    if (epoch === -1 || epoch > state.leaderEpoch) return undefined;
    return epoch === state.leaderEpoch ? { epoch, endOffset: log.endOffset } : log.epochs.endOf(epoch, log.endOffset);
  }

  /** The epoch in which the offset was, or will be, written. */
  epochAt(offset: number): number {
    return offset < this.log.endOffset ? (this.log.epochs.epochAt(offset) ?? -1) : this.state.leaderEpoch;
  }

  /** Waiters time out in the order in which they came. */
  expireWaiters(nowMs: number): void {
    for (const queue of [this.#awaitingWrite, this.#awaitingCommit]) {
      while (queue?.length && queue.peek()!.deadlineMs <= nowMs) queue.shift()!.settle(Errors.REQUEST_TIMED_OUT);
    }
  }

  /** Ends every wait. The error must be one after which a client takes the outcome as unknown. */
  interrupt(error: ErrorCode): void {
    settleUpTo(this.#awaitingWrite, Infinity, error);
    settleUpTo(this.#awaitingCommit, Infinity, error);
    this.#wakeWatchers();
  }

  #advance(): void {
    const { writtenOffset, committed } = this.log.progress;
    settleUpTo(this.#awaitingWrite, writtenOffset, Errors.NONE);
    if (committed === this.highWatermark) return;
    this.highWatermark = committed;
    this.log.producers.transactions?.settle(committed.offset);
    settleUpTo(this.#awaitingCommit, committed.offset, Errors.NONE);
    this.#wakeWatchers();
  }

  #wakeWatchers(): void {
    const watchers = this.#watchers;
    if (watchers === undefined) return;
    this.#watchers = undefined;
    for (const watcher of watchers) watcher.wake();
  }
}

function settleUpTo(queue: Queue<OffsetWaiter> | undefined, offset: number, error: ErrorCode): void {
  if (queue === undefined) return;
  while (queue.length > 0 && queue.peek()!.endOffset <= offset) queue.shift()!.settle(error);
}
