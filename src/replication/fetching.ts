import { type Clock, type Timer, yieldTurn } from "../base/clock.ts";
import type { MaybePromise } from "../base/maybe-promise.ts";
import { Phase, type Turn } from "../base/turn.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import type { Audience } from "./audience.ts";
import type { FetchedPartition, FetchSession } from "./fetch-session.ts";
import { PartitionRead } from "./partition-read.ts";
import type { Partition } from "./partition.ts";

/** A look may open a file and ask the kernel about it, so one at thousands of partitions takes several turns. */
const PARTITIONS_PER_LOOK_AT_CLOCK = 128;

export interface FetchTerms {
  readonly maxWaitMs: number;
  /** The least wait for a download, where there is nothing else to give. */
  readonly remoteWaitMs: number;
  readonly minBytes: number;
  readonly maxBytes: number;
  readonly audience: Audience;
  /** Whether partitions of which the client knows all there is to know are left out. */
  readonly isIncremental: boolean;
  resolve(fetched: FetchedPartition): Partition | ErrorCode;
  finish(reads: PartitionRead[]): void;
}

/** One fetch, from its first look at the partitions until it has enough to answer with or its time is up. */
export class Fetching {
  readonly #session: FetchSession;
  readonly #terms: FetchTerms;
  readonly #clock: Clock;
  readonly #turn: Turn;
  /** The latest look at each partition. */
  readonly #reads = new Map<FetchedPartition, PartitionRead>();
  #timer: Timer | undefined;
  #state: "waiting" | "looking" | "looking-stale" | "done" = "waiting";
  #isOverdue: boolean;
  #sizeBytes = 0;
  #hasEnough = false;
  #minBytes: number;
  /** `remoteWaitMs`, until it is told to hurry. */
  #graceMs: number;

  constructor(clock: Clock, turn: Turn, session: FetchSession, terms: FetchTerms) {
    this.#clock = clock;
    this.#turn = turn;
    this.#session = session;
    this.#terms = terms;
    this.#isOverdue = terms.maxWaitMs <= 0 || session.size === 0;
    this.#minBytes = terms.minBytes;
    this.#graceMs = terms.remoteWaitMs;
    session.onWake = turn.once(Phase.WAKE, () => this.look());
  }

  /** Looks at the partitions that are due, and answers if that is enough. */
  look(): void {
    if (this.#state === "looking") this.#state = "looking-stale";
    if (this.#state !== "waiting") return;
    this.#state = "looking";
    this.#lookFrom([...this.#session.due], 0);
  }

  /** Answers with what there is. */
  readonly hurry = (): void => {
    this.#graceMs = 0;
    this.#expire();
  };

  readonly #expire = (): void => {
    this.#isOverdue = true;
    this.look();
  };

  #lookFrom(due: readonly FetchedPartition[], first: number): void {
    for (let i = first; i < due.length; i++) {
      const read = new PartitionRead(due[i]!);
      const pause = this.#read(read) ?? this.#pauseAfter(i + 1);
      if (pause !== undefined) {
        void pause.then(() => {
          this.#count(read);
          this.#lookFrom(due, i + 1);
        });
        return;
      }
      this.#count(read);
    }
    this.#decide();
  }

  #pauseAfter(count: number): Promise<void> | undefined {
    return count % PARTITIONS_PER_LOOK_AT_CLOCK === 0 && this.#turn.isOverlong() ? yieldTurn(this.#clock) : undefined;
  }

  #read(read: PartitionRead): MaybePromise<void> {
    const { fetched } = read;
    const terms = this.#terms;
    this.#sizeBytes -= this.#reads.get(fetched)?.records.length ?? 0;
    this.#reads.set(fetched, read);
    const partition = terms.resolve(fetched);
    if (typeof partition === "number") return read.fail(partition);
    // It rests before it is read, so that no change during a cold read is missed.
    if (!this.#session.isClosed) fetched.rest(partition);
    const maxBytes = Math.min(fetched.wanted.partitionMaxBytes, terms.maxBytes - this.#sizeBytes);
    return read.from(partition, maxBytes, this.#sizeBytes === 0, terms.audience);
  }

  #count(read: PartitionRead): void {
    this.#sizeBytes += read.records.length;
    // As in Kafka, a partition that merely fills its own limit does not end the wait: the others may make up min bytes.
    if (read.isUrgent || read.isCutShort) this.#hasEnough = true;
  }

  #decide(): void {
    const isStale = this.#state === "looking-stale";
    if (this.#hasEnough || this.#session.isClosed) return this.#finish();
    if ((this.#sizeBytes >= this.#minBytes || this.#isOverdue) && !this.#beginGrace()) return this.#finish();
    this.#state = "waiting";
    this.#timer ??= this.#clock.after(this.#terms.maxWaitMs, this.#expire);
    if (isStale) this.look();
  }

  /** A client that hardly waits would otherwise spin on empty replies. Any partition's records end this wait. */
  #beginGrace(): boolean {
    const delayMs = this.#graceMs - (this.#timer === undefined ? 0 : this.#terms.maxWaitMs);
    if (delayMs <= 0 || this.#sizeBytes > 0 || !this.#isLoading()) return false;
    this.#isOverdue = false;
    this.#minBytes = 1;
    this.#timer = this.#clock.after(delayMs, this.hurry);
    return true;
  }

  #isLoading(): boolean {
    for (const read of this.#reads.values()) if (read.isLoading) return true;
    return false;
  }

  #finish(): void {
    const session = this.#session;
    this.#state = "done";
    this.#timer?.cancel();
    session.onWake = undefined;
    const news: PartitionRead[] = [];
    for (const read of this.#reads.values()) {
      const { fetched } = read;
      if (read.partition?.log.retired === true && !read.partition.hasMoved) {
        read.fail(
          read.partition.log.storage.health.offline ? Errors.KAFKA_STORAGE_ERROR : Errors.NOT_LEADER_OR_FOLLOWER,
        );
      }
      if (read.records.length > 0)
        read.partition!.traffic.countRead(read.records.length, read.offsetCount, fetched.isFollower);
      const isNews =
        read.records.length > 0 ||
        read.isUrgent ||
        read.highWatermark !== fetched.toldHighWatermark ||
        read.lastStableOffset !== fetched.toldLastStableOffset ||
        read.logStartOffset !== fetched.toldLogStartOffset ||
        read.replicatedOffset !== fetched.toldReplicatedOffset;
      if (isNews || !this.#terms.isIncremental) news.push(read);
      fetched.toldHighWatermark = read.highWatermark;
      fetched.toldLastStableOffset = read.lastStableOffset;
      fetched.toldLogStartOffset = read.logStartOffset;
      fetched.toldReplicatedOffset = read.replicatedOffset;
    }
    if (session.id === 0) session.close();
    else this.#keepDue();
    this.#terms.finish(news);
  }

  /** Those that got records go to the back, so that no partition can starve another. */
  #keepDue(): void {
    const { due } = this.#session;
    for (const read of this.#reads.values()) {
      if (read.records.length === 0 && (read.isUrgent || !read.isCaughtUp)) due.add(read.fetched);
    }
    for (const { records, fetched } of this.#reads.values()) {
      if (records.length === 0) continue;
      due.delete(fetched);
      due.add(fetched);
    }
  }
}
