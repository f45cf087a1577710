import type { Producer } from "../../log/checkpoint/saved-state.ts";
import { producersIn } from "../../log/producer-snapshot.ts";
import { isInternalTopic } from "../../metadata/topic-names.ts";
import { errorName, Errors, type Refusal } from "../../protocol/errors.ts";
import type { Fetch } from "../../protocol/messages/fetch.ts";
import { baseOffsetOf, BATCH_HEADER_BYTES } from "../../protocol/records/batch.ts";
import type { Read, Written } from "../../protocol/schema.ts";
import type { EpochEnd, Partition } from "../partition.ts";

export type Reply = Read<typeof Fetch.response.shape>["responses"][number]["partitions"][number];
export type Position = Written<typeof Fetch.request.shape>["topics"][number]["partitions"][number];

/** `restart` empties the log, and `truncate` keeps what lies before the offset. */
export interface Cut {
  readonly kind: "truncate" | "restart";
  readonly offset: number;
  /** As they were at that offset, for a restart. */
  readonly producers?: readonly Producer[];
}

/** What a reply calls for. */
export type Step = { readonly kind: "go-on" } | { readonly kind: "retry"; readonly problem?: string } | Cut;

const GO_ON: Step = { kind: "go-on" };

/** These pass as soon as both brokers have the same metadata. */
const PASSING_ERRORS = new Set<number>([
  Errors.NOT_LEADER_OR_FOLLOWER,
  Errors.FENCED_LEADER_EPOCH,
  Errors.UNKNOWN_LEADER_EPOCH,
  Errors.UNKNOWN_TOPIC_OR_PARTITION,
  Errors.UNKNOWN_TOPIC_ID,
]);

const NO_CLUSTER_ACTION = "the leader denies this broker cluster-action; add the brokers' principals to super.users.";

/** One replica's copying from one leader, in one leader epoch. */
export class Following {
  readonly partition: Partition;
  readonly leaderEpoch: number;
  /** Whether the leader's session has this one's position. A reply from before that is about an earlier one. */
  isAsked = false;
  /** Since the last good reply. */
  failureCount = 0;
  #leaderStartOffset = 0;
  #reportedStartOffset = -1;
  #isTrimming = false;

  constructor(partition: Partition) {
    this.partition = partition;
    this.leaderEpoch = partition.state.leaderEpoch;
  }

  /** A fetch vouches for all before its offset, so the whole log must be durable and sound. */
  get isReady(): boolean {
    const { log } = this.partition;
    return this.#isOpen && log.progress.committed.offset === log.endOffset;
  }

  get #isOpen(): boolean {
    const { log, isBeingCut, isDamaged, handover } = this.partition;
    return !isBeingCut && handover === undefined && !log.retired && !isDamaged;
  }

  position(partitionMaxBytes: number): Position {
    const { id, startOffset, endOffset, epochs } = this.partition.log;
    const isEmpty = startOffset === endOffset;
    if (!this.#isTrimming) this.#reportedStartOffset = startOffset;
    return {
      partition: id.partition,
      currentLeaderEpoch: this.leaderEpoch,
      // An empty log may begin with the batch inside which the leader's starts.
      fetchOffset: isEmpty ? Math.max(endOffset, this.#leaderStartOffset) : endOffset,
      lastFetchedEpoch: isEmpty ? -1 : (epochs.starts.at(-1)?.epoch ?? -1),
      logStartOffset: this.#reportedStartOffset,
      partitionMaxBytes,
    };
  }

  /** Appends what the reply brings, unless it says that the logs do not meet. */
  take(reply: Reply, nowMs: number): Step {
    const { partition } = this;
    const { log } = partition;
    const { error, records, divergingEpoch, logStartOffset } = reply;
    if (!this.#isOpen || PASSING_ERRORS.has(error)) return { kind: "retry" };
    if (error === Errors.TOPIC_AUTHORIZATION_FAILED) return { kind: "retry", problem: NO_CLUSTER_ACTION };
    if (error === Errors.OFFSET_OUT_OF_RANGE && logStartOffset >= 0) {
      return { kind: "restart", offset: logStartOffset, producers: producersIn(reply.producerSnapshot) };
    }
    if (error !== Errors.NONE) return { kind: "retry", problem: `the leader answers ${errorName(error)}.` };
    if (divergingEpoch.endOffset >= 0) return this.#cutTo(this.lastSharedOffset(divergingEpoch));
    this.#leaderStartOffset = logStartOffset;
    let refusal: Refusal | undefined;
    if (records !== null && records.length >= BATCH_HEADER_BYTES) {
      if (baseOffsetOf(records) < log.endOffset) return this.#cutTo(baseOffsetOf(records));
      refusal = log.replicate(records, nowMs, isInternalTopic(log.id.topic));
      if (refusal === undefined) partition.traffic.replicationBytesIn += records.length;
    }
    partition.heed(reply.highWatermark, reply.replicatedOffset);
    if (refusal !== undefined) return { kind: "retry", problem: refusal.errorMessage ?? errorName(refusal.error) };
    this.failureCount = 0;
    return GO_ON;
  }

  /** Past its own end of the leader's epoch, this log has epochs that the leader never saw (KIP-279). */
  lastSharedOffset(leaders: EpochEnd): number {
    const { epochs, endOffset } = this.partition.log;
    return Math.min(leaders.endOffset, epochs.endOf(leaders.epoch, endOffset).endOffset);
  }

  /** Deletes what the leader has deleted. `report` is called once there is a new start that would outlast a crash. */
  followStart(report: (following: Following) => void): void {
    if (this.#leaderStartOffset <= this.#reportedStartOffset || this.#isTrimming) return;
    if (!this.isAsked || !this.#isOpen) return;
    const { log } = this.partition;
    const startOffset = Math.min(this.#leaderStartOffset, log.highWatermark.offset);
    if (startOffset <= log.startOffset) {
      if (log.startOffset > this.#reportedStartOffset) report(this);
      return;
    }
    this.#isTrimming = true;
    void log.housekeeper
      .trim(log, startOffset)
      .catch((error: unknown) => log.housekeeper.warnOfFailedTrim(log, error))
      .then(() => {
        this.#isTrimming = false;
        report(this);
      });
  }

  #cutTo(offset: number): Cut {
    const { log, remote } = this.partition;
    // The records before a tiered log's start still exist, so their producers must be remembered.
    const keepsSome = offset > log.startOffset || (offset === log.startOffset && remote !== undefined);
    return { kind: keepsSome ? "truncate" : "restart", offset };
  }
}
