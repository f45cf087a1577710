import { type FileSlice, NO_BYTES } from "../base/bytes.ts";
import { messageOf } from "../base/errors.ts";
import { andThen, type MaybePromise } from "../base/maybe-promise.ts";
import { FileGoneError } from "../log/directory/descriptors.ts";
import type { AbortedTransaction } from "../log/segment/indexes.ts";
import type { Mark } from "../log/commit/progress.ts";
import { snapshotAt } from "../log/producer-snapshot.ts";
import { DamageError } from "../log/segment/segment-file.ts";
import type { Slice } from "../log/segment/slice.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import type { Audience } from "./audience.ts";
import type { FetchedPartition } from "./fetch-session.ts";
import type { EpochEnd, Partition } from "./partition.ts";
import type { RemoteRange } from "./tier.ts";

/** The error for a read that threw. It is logged, once a minute for a partition whose readers keep coming back. */
export function readFailure(partition: Partition, error: unknown): ErrorCode {
  const { log } = partition;
  if (log.storage.health.offline) return Errors.KAFKA_STORAGE_ERROR;
  if (log.retired) return Errors.NOT_LEADER_OR_FOLLOWER;
  const { clock, logger } = log.storage.host;
  if (clock.elapsedMs() >= partition.quietUntilMs) {
    logger.error(`A read of ${log.directory.name} failed: ${messageOf(error)}`);
    partition.quietUntilMs = clock.elapsedMs() + 60_000;
  }
  return error instanceof DamageError ? Errors.CORRUPT_MESSAGE : Errors.KAFKA_STORAGE_ERROR;
}

/** One partition's part of a fetch response, under the response's field names. */
export class PartitionRead {
  readonly fetched: FetchedPartition;
  readonly partitionIndex: number;
  partition: Partition | undefined = undefined;
  error: ErrorCode = Errors.NONE;
  highWatermark = -1;
  lastStableOffset = -1;
  logStartOffset = -1;
  replicatedOffset = -1;
  preferredReadReplica = -1;
  divergingEpoch: EpochEnd | undefined = undefined;
  currentLeader: { leaderId: number; leaderEpoch: number } | undefined = undefined;
  abortedTransactions: AbortedTransaction[] | null = null;
  /** How many offsets the records span. They are sent unread, so it is an estimate unless they reach the end. */
  offsetCount = 0;
  records: FileSlice | Uint8Array = NO_BYTES;
  producerSnapshot = NO_BYTES;
  /** Whether the client has nothing to read here until the partition changes. */
  isCaughtUp = false;
  /** Whether records are left behind that the client's limit for the partition has room for, or a newer segment is. */
  isCutShort = false;
  /** Whether a follower must hear of its offsets now. */
  isPressing = false;
  /** Whether its records are on their way from the object store. The partition wakes its readers then. */
  isLoading = false;

  constructor(fetched: FetchedPartition) {
    this.fetched = fetched;
    this.partitionIndex = fetched.wanted.partition;
  }

  /** Whether waiting longer could not improve the answer. */
  get isUrgent(): boolean {
    return (
      this.error !== Errors.NONE ||
      this.divergingEpoch !== undefined ||
      this.preferredReadReplica >= 0 ||
      this.isPressing
    );
  }

  /** Whether the cluster has no such partition. */
  get isUnknown(): boolean {
    return this.error === Errors.UNKNOWN_TOPIC_OR_PARTITION || this.error === Errors.UNKNOWN_TOPIC_ID;
  }

  fail(error: ErrorCode): void {
    this.error = error;
    this.highWatermark = this.lastStableOffset = this.logStartOffset = this.replicatedOffset = -1;
    this.abortedTransactions = this.isUnknown ? [] : null;
    this.records = NO_BYTES;
  }

  /** Fills itself in. It returns a promise only if the records must first be brought from the disk. */
  from(partition: Partition, wantedBytes: number, atLeastOne: boolean, audience: Audience): MaybePromise<void> {
    const { fetchOffset, currentLeaderEpoch, lastFetchedEpoch } = this.fetched.wanted;
    const { log } = partition;
    const { readsCommitted } = audience;
    this.partition = partition;
    // In a fetch, any negative epoch stands for none.
    const error = partition.checkLeaderEpoch(Math.max(currentLeaderEpoch, -1)) || audience.check(this, partition);
    if (error !== Errors.NONE) return this.fail(error);
    const divergence = lastFetchedEpoch < 0 ? "none" : partition.divergenceOf(fetchOffset, lastFetchedEpoch);
    if (fetchOffset < this.#startOf(partition) || divergence === "unknown") return this.#failRange(partition);
    if (divergence !== "none") {
      this.divergingEpoch = divergence;
      return this.#describe(partition);
    }
    if (fetchOffset > log.endOffset) return this.#failRange(partition);
    const upTo = audience.admit(this, partition);
    this.#describe(partition);
    if (readsCommitted) this.abortedTransactions = [];
    this.isCaughtUp = fetchOffset >= upTo.offset;
    const allowedBytes = this.isCaughtUp || this.preferredReadReplica >= 0 ? 0 : audience.allowance(partition);
    const maxBytes = Math.min(wantedBytes, allowedBytes);
    this.isCutShort = allowedBytes > 0;
    if (allowedBytes === 0 || (maxBytes <= 0 && !atLeastOne)) return;
    return this.#read(
      partition,
      { offset: fetchOffset, endOffset: upTo.offset, maxBytes, atLeastOne, readsCommitted },
      upTo,
      audience,
    );
  }

  #read(partition: Partition, range: RemoteRange, upTo: Mark, audience: Audience): MaybePromise<void> {
    const { log, reader } = partition;
    const { maxBytes, atLeastOne, readsCommitted } = range;
    // Retention or compaction may take the segment out during a wait, and the log's aborts then no longer describe it.
    const again = (): MaybePromise<void> => this.from(partition, maxBytes, atLeastOne, audience);
    const failed = (error: unknown): MaybePromise<void> =>
      error instanceof FileGoneError && !log.retired ? again() : this.fail(readFailure(partition, error));
    try {
      const offset = range.offset < log.startOffset ? this.#readRemote(partition, range) : range.offset;
      if (offset === undefined) return;
      const done = andThen(reader.read(offset, maxBytes, atLeastOne, upTo), (slice) => {
        if (!log.has(slice.segment)) return again();
        audience.given(partition, slice.length);
        if (!readsCommitted) return this.#carry(slice, null, upTo);
        return andThen(reader.abortsIn(slice, offset, upTo), (aborts) => this.#carry(slice, aborts, upTo));
      });
      return done?.catch(failed);
    } catch (error) {
      return failed(error);
    }
  }

  /** Returns an offset if the read is to go on there, in the local log. */
  #readRemote(partition: Partition, range: RemoteRange): number | undefined {
    const read = partition.tier!.read(partition.log, range);
    if (read.kind === "local" && read.offset < range.endOffset) return read.offset;
    this.isCutShort = read.kind === "records";
    if (read.kind === "records") {
      this.records = read.records;
      this.offsetCount = read.offsetCount;
      if (range.readsCommitted) this.abortedTransactions = read.aborts;
    } else if (read.kind === "loading") {
      this.isLoading = true;
      if (this.fetched.awaited !== read.done) void read.done.then(() => partition.wakeAll());
      this.fetched.awaited = read.done;
    }
    return undefined;
  }

  /** A follower copies only what its leader has locally. */
  #startOf(partition: Partition): number {
    return this.fetched.isFollower ? partition.log.startOffset : partition.startOffset;
  }

  #describe(partition: Partition): void {
    this.highWatermark = partition.highWatermark.offset;
    this.lastStableOffset = partition.lastStable().offset;
    this.logStartOffset = this.#startOf(partition);
  }

  /** A follower is told where to begin again. */
  #failRange({ log, remote }: Partition): void {
    this.fail(Errors.OFFSET_OUT_OF_RANGE);
    if (!this.fetched.isFollower) return;
    this.logStartOffset = log.startOffset;
    if (remote !== undefined) this.producerSnapshot = snapshotAt(log.producers, log.startOffset);
  }

  #estimateOffsets({ segment: { baseOffset, file }, length }: Slice): number {
    const offsetCount = this.partition!.log.endOffsetOf(baseOffset) - baseOffset;
    return length === 0 ? 0 : Math.round((offsetCount * length) / file.sizeBytes);
  }

  #carry(slice: Slice, aborts: AbortedTransaction[] | null, upTo: Mark): void {
    this.abortedTransactions = aborts;
    this.records = slice;
    this.offsetCount = slice.reachesEnd ? upTo.offset - this.fetched.wanted.fetchOffset : this.#estimateOffsets(slice);
    this.isCutShort =
      !slice.reachesEnd && (slice.segment !== upTo.segment || slice.length < this.fetched.wanted.partitionMaxBytes);
  }
}
