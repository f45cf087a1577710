import { Epochs } from "../log/epochs.ts";
import { LogReader } from "../log/log-reader.ts";
import type { Log } from "../log/log.ts";
import type { Mark } from "../log/commit/progress.ts";
import type { PartitionImage } from "../metadata/image.ts";
import { minInSync } from "../metadata/min-in-sync.ts";
import type { RemoteLog } from "../metadata/tiers/remote-log.ts";
import { type ErrorCode, Errors, Refusal } from "../protocol/errors.ts";
import { isLogAppendTime, lastOffsetDeltaOf, maxTimestampOf, stampBatch } from "../protocol/records/batch.ts";
import { buildMarker, type Marker } from "../protocol/records/marker.ts";
import { Followers } from "./leader/followers.ts";
import { Traffic } from "./traffic.ts";
import type { Tier } from "./tier.ts";
import { type OffsetWaiter, Waiters } from "./waiters.ts";

/** Where `append` reports a batch's place. */
export interface Receipt {
  baseOffset: number;
  endOffset: number;
  logAppendTimeMs: number;
}

export interface Watcher {
  /** A follower reads all that is written, and a consumer only what is committed. */
  readonly isFollower: boolean;
  /** Without records to read, a follower's news can wait for its next reply. */
  wake(hasRecords: boolean): void;
}

export interface EpochEnd {
  readonly epoch: number;
  readonly endOffset: number;
}

const BEING_MOVED = new Refusal(Errors.NOT_LEADER_OR_FOLLOWER, "The partition is being moved to another directory.");
const NOT_LEADER = new Refusal(Errors.NOT_LEADER_OR_FOLLOWER);

/** This broker's replica of a partition, whether it leads or follows. */
export class Partition {
  readonly log: Log;
  readonly reader: LogReader;
  /** Its topic's. */
  readonly traffic: Traffic;
  readonly tier: Tier | undefined;
  state: PartitionImage;
  /** Lags `state` while a cut is under way. */
  isLeader = false;
  /** Set while it leads other replicas. */
  followers: Followers | undefined = undefined;
  /** Whether it leads with enough replicas in sync for `acks=all`. */
  hasMinInSync = false;
  /** Set while this broker cannot tell whether its role is still what `state` says. It serves no client then. */
  isCutOff = false;
  /** Set while its log is being truncated, or takes the place of an earlier one. */
  isBeingCut = false;
  /** Set once its log is known to have lost records. */
  isDamaged = false;
  /** Set by the coordinator whose state the partition holds. Called as soon as a marker is appended. */
  onMarker: ((marker: Marker) => void) | undefined = undefined;
  /** Set for the moment in which a move to another directory takes effect. Look the partition up anew after it. */
  handover: Promise<void> | undefined = undefined;
  /** Set once it has been handed over. Its log is retired, and yet stays readable for the replies under way. */
  hasMoved = false;
  /** Until when failed reads go unlogged. */
  quietUntilMs = -Infinity;
  /** As the leader last gave them, in this epoch. */
  #toldHighWatermark = -1;
  #toldReplicatedOffset = -1;
  #wokenAtOffset = -1;
  #awaitingWrite: Waiters | undefined;
  #awaitingSync: Waiters | undefined;
  #awaitingCommit: Waiters | undefined;
  #consumers: Set<Watcher> | undefined;
  #fetchers: Set<Watcher> | undefined;

  /** It has no role until `assume`. One that replaces another in the same epoch carries on its leadership. */
  constructor(log: Log, state: PartitionImage, before?: Partition, traffic = new Traffic(), tier?: Tier) {
    this.traffic = traffic;
    this.log = log;
    this.tier = tier;
    this.reader = new LogReader(log);
    this.state = before?.state ?? state;
    this.followers = before?.followers;
    log.onProgress = () => this.advance();
  }

  /** Consumers read up to here, and `acks=all` is answered up to here. */
  get highWatermark(): Mark {
    return this.log.highWatermark;
  }

  /** What the object store has of it. Undefined unless the topic has tiering on. */
  get remote(): RemoteLog | undefined {
    return this.log.settings["remote.storage.enable"] ? this.tier?.logOf(this.log.id) : undefined;
  }

  /** Where it starts for clients, in whichever tier. */
  get startOffset(): number {
    const { log, remote } = this;
    if (remote === undefined) return log.startOffset;
    return remote.count > 0 ? remote.startOffset : Math.max(remote.startOffset, log.startOffset);
  }

  /** Every replica, in sync or not, is known to have all before this. */
  get replicatedOffset(): number {
    const others = this.isLeader ? (this.followers?.commonEndOffset ?? Infinity) : this.#toldReplicatedOffset;
    return Math.max(0, Math.min(others, this.highWatermark.offset));
  }

  /** False while a new leader's high watermark may be behind what the last one showed (KIP-207). */
  get knowsHighWatermark(): boolean {
    return this.highWatermark.offset >= (this.followers?.epochStartOffset ?? 0);
  }

  /** Takes the role that the state gives this broker. Call it too when the log's settings have changed. */
  assume(state: PartitionImage, nodeId: number, nowMs: number): void {
    const wasLeader = this.isLeader;
    const isNewEpoch = state.leaderEpoch !== this.state.leaderEpoch;
    const hasChanged = state !== this.state;
    if (hasChanged && state.leader === nodeId) this.traffic.countIsrChange(this.state.isr, state.isr);
    this.state = state;
    this.isLeader = state.leader === nodeId && !this.isBeingCut;
    this.log.hasPeers = state.replicas.length > 1;
    if (isNewEpoch) this.#toldHighWatermark = this.#toldReplicatedOffset = -1;
    if (isNewEpoch || !this.isLeader || state.replicas.length === 1) this.followers = undefined;
    if (this.isLeader && state.replicas.length > 1) {
      this.followers ??= new Followers(nodeId, this.log.endOffset);
      this.followers.update(state, nowMs);
    }
    this.hasMinInSync = this.isLeader && state.isr.length >= minInSync(this.log.settings, state);
    if (wasLeader && !this.isLeader) this.interrupt(Errors.NOT_LEADER_OR_FOLLOWER);
    else if (hasChanged) this.wakeAll();
    this.advance();
  }

  /** Whether a client that believes in that leader epoch may be served (KIP-320). -1 is no belief. */
  checkLeaderEpoch(epoch: number): ErrorCode {
    if (this.log.storage.health.offline) return Errors.KAFKA_STORAGE_ERROR;
    if (epoch === -1 || epoch === this.state.leaderEpoch) return Errors.NONE;
    return epoch < this.state.leaderEpoch ? Errors.FENCED_LEADER_EPOCH : Errors.UNKNOWN_LEADER_EPOCH;
  }

  /** Appends a checked batch. A producer's retry is not appended again, and gets the first one's receipt. */
  append(batch: Uint8Array, nowMs: number, receipt: Receipt, isOurs = false): Refusal | undefined {
    const { log } = this;
    if (!this.isLeader || this.isCutOff) return NOT_LEADER;
    if (this.handover !== undefined) return BEING_MOVED;
    const earlier = log.producers.check(batch);
    if (earlier instanceof Refusal) return earlier;
    const baseOffset = earlier?.baseOffset ?? log.endOffset;
    if (earlier === undefined) stampBatch(batch, baseOffset, this.state.leaderEpoch);
    const refusal = earlier === undefined ? log.append(batch, nowMs, isOurs) : log.storage.health.trouble;
    if (refusal !== undefined) return refusal;
    receipt.baseOffset = baseOffset;
    receipt.endOffset = baseOffset + lastOffsetDeltaOf(batch) + 1;
    if (earlier === undefined) this.traffic.countAppend(batch);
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

  /** Call on a follower whose log the leader has just found to be a prefix of its own. */
  heed(highWatermark: number, replicatedOffset: number): void {
    this.#toldHighWatermark = highWatermark;
    this.#toldReplicatedOffset = replicatedOffset;
    this.advance();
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
    if (waiter.endOffset <= this.log.progress.written.offset) waiter.settle(Errors.NONE);
    else (this.#awaitingWrite ??= new Waiters()).push(waiter);
  }

  /** Settles the waiter once this replica has those records as durably as the topic asks. */
  whenDurable(waiter: OffsetWaiter): void {
    if (waiter.endOffset <= this.log.progress.committed.offset) waiter.settle(Errors.NONE);
    else (this.#awaitingSync ??= new Waiters()).push(waiter);
  }

  /** Settles the waiter once the high watermark has passed those records, under this broker's lead. */
  whenCommitted(waiter: OffsetWaiter): void {
    if (!this.isLeader) waiter.settle(Errors.NOT_LEADER_OR_FOLLOWER);
    else if (waiter.endOffset <= this.log.highWatermark.offset) waiter.settle(Errors.NONE);
    else (this.#awaitingCommit ??= new Waiters()).push(waiter);
  }

  /** As `whenDurable` for all that the log has, for callers off the hot path. Resolves to the outcome. */
  durable(timeoutMs: number): Promise<ErrorCode> {
    return new Promise((settle) => this.whenDurable({ endOffset: this.log.endOffset, timeoutMs, settle }));
  }

  /** Likewise for `whenCommitted`. */
  committed(timeoutMs: number): Promise<ErrorCode> {
    return new Promise((settle) => this.whenCommitted({ endOffset: this.log.endOffset, timeoutMs, settle }));
  }

  /** Wakes the watcher, once, when it has more to read or the partition changes. */
  watch(watcher: Watcher): void {
    (watcher.isFollower ? (this.#fetchers ??= new Set()) : (this.#consumers ??= new Set())).add(watcher);
  }

  /** A watcher calls this when it is woken with records. */
  unwatch(watcher: Watcher): void {
    (watcher.isFollower ? this.#fetchers : this.#consumers)?.delete(watcher);
  }

  wakeAll(): void {
    wake(this.#consumers, true);
    wake(this.#fetchers, true);
  }

  /** Has the followers told, with their next replies, of offsets that have moved. */
  noteForFollowers(): void {
    wake(this.#fetchers, false);
  }

  /** Where an epoch's records end, or undefined for an epoch that is not yet known here (KIP-279). */
  endOfEpoch(epoch: number): EpochEnd | undefined {
    const { log, state } = this;
    if (epoch === -1 || epoch > state.leaderEpoch) return undefined;
    if (epoch === state.leaderEpoch) return { epoch, endOffset: log.endOffset };
    if (epoch >= (log.epochs.starts[0]?.epoch ?? Infinity)) return log.epochs.endOf(epoch, log.endOffset);
    const earlier = this.remote?.epochs.filter(({ startOffset }) => startOffset < log.startOffset) ?? [];
    return new Epochs([...earlier, ...log.epochs.starts]).endOf(epoch, log.endOffset);
  }

  /** Where this log parts from one that ends at that offset, in that epoch. */
  divergenceOf(offset: number, lastEpoch: number): EpochEnd | "none" | "unknown" {
    const end = this.endOfEpoch(lastEpoch);
    if (end === undefined) return "unknown";
    return end.epoch < lastEpoch || end.endOffset < offset ? end : "none";
  }

  /** The epoch in which the offset was, or will be, written. */
  epochAt(offset: number): number {
    if (offset < this.log.startOffset) return this.remote?.epochAt(offset) ?? -1;
    return offset < this.log.endOffset ? (this.log.epochs.epochAt(offset) ?? -1) : this.state.leaderEpoch;
  }

  ageWaiters(tickMs: number): void {
    if (this.#awaitingWrite?.length) this.#awaitingWrite.age(tickMs);
    if (this.#awaitingSync?.length) this.#awaitingSync.age(tickMs);
    if (this.#awaitingCommit?.length) this.#awaitingCommit.age(tickMs);
  }

  /** Ends every wait. The error must be one after which a client takes the outcome as unknown. */
  interrupt(error: ErrorCode): void {
    this.#awaitingWrite?.settleUpTo(Infinity, error);
    this.#awaitingSync?.settleUpTo(Infinity, error);
    this.#awaitingCommit?.settleUpTo(Infinity, error);
    this.wakeAll();
  }

  /** Call when the log, a follower or the ISR has moved. */
  advance(): void {
    const { log } = this;
    const { written, committed } = log.progress;
    this.#awaitingWrite?.settleUpTo(written.offset);
    this.#awaitingSync?.settleUpTo(committed.offset);
    if (this.#fetchers !== undefined && written.offset !== this.#wokenAtOffset) {
      this.#wokenAtOffset = written.offset;
      wake(this.#fetchers, true);
    }
    if (this.isBeingCut || !log.raiseHighWatermark(this.#safeOffset)) return;
    const { offset } = log.highWatermark;
    this.#awaitingCommit?.settleUpTo(offset);
    wake(this.#consumers, true);
    wake(this.#fetchers, false);
  }

  /** Eligible replicas outside the ISR stay fit to lead only because nothing is committed without them (KIP-966). */
  get #safeOffset(): number {
    if (!this.isLeader) return this.#toldHighWatermark;
    if (this.followers === undefined) return Infinity;
    return this.hasMinInSync && this.state.elr.length === 0 ? this.followers.inSyncEndOffset : -1;
  }
}

function wake(watchers: Set<Watcher> | undefined, hasRecords: boolean): void {
  if (watchers !== undefined && watchers.size > 0) for (const watcher of watchers) watcher.wake(hasRecords);
}
