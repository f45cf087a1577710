import { type Uuid, ZERO_UUID } from "../../base/uuid.ts";
import type { SeekTarget, Start, TopicPartition } from "./types.ts";

export const UNKNOWN = -1;

/** An offset, and the leader epoch of the record before it, by which a broker can tell that its log differs (KIP-320). */
export class Mark {
  offset = UNKNOWN;
  leaderEpoch = UNKNOWN;

  set(offset: number, leaderEpoch: number): void {
    this.offset = offset;
    this.leaderEpoch = leaderEpoch;
  }

  copy(other: Mark): void {
    this.set(other.offset, other.leaderEpoch);
  }
}

/** One assigned partition, for as long as nobody else can have had it. `finished` <= `delivered` <= `fetched`. */
export class Track implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  /** Where it begins if its group has no commit for it. The end is pinned once found, since going back must not skip. */
  start: Start;
  /** The application is done with all before it. Nothing beyond it is ever committed unasked. */
  readonly finished = new Mark();
  readonly delivered = new Mark();
  readonly fetched = new Mark();
  /** Where to go, while that is looked up. The marks are unknown meanwhile. */
  target: SeekTarget | undefined;
  /** Counts the targets, so that the answer for an earlier one is known as such. */
  seeks = 0;
  /** Raised whenever all that was fetched, or is being fetched, becomes useless. */
  stamp = 0;
  committedOffset = UNKNOWN;
  /** Where `stopAtEnd` stops. Unknown until it is first located. */
  stopOffset = Infinity;
  highWatermark = UNKNOWN;
  topicId: Uuid = ZERO_UUID;
  /** Once its topic has been deleted and made again: the end of what was handed out of the new one. */
  recordsEnd = Infinity;
  /** Look-ups in a row that have not found its partition. */
  absences = 0;
  /** Whether it stands wherever the log begins, so that it may follow that place when retention moves it. */
  isAtBeginning = false;
  /** False while it stands at an offset that was asked for and may not exist. That is never committed. */
  isPlausible = true;
  /** A start past the beginning is committed before anything is read: after a crash, the end would have moved on. */
  awaitsCommit = false;
  isPaused = false;
  /** While it is changing hands. */
  isHeld = true;
  /** An error waits its turn behind what was fetched. */
  isFaulted = false;
  isLocating = false;
  /** The follower that the leader sent us to (KIP-392). */
  follower: { readonly nodeId: number; readonly untilMs: number } | undefined;
  /** Requests for it that failed in a row. It rests after each. */
  failures = 0;
  isResting = false;

  constructor({ topic, partition }: TopicPartition, start: Start) {
    this.topic = topic;
    this.partition = partition;
    this.start = this.target = start;
  }

  get wantsRecords(): boolean {
    const isFree = !this.isPaused && !this.isHeld && !this.isFaulted && !this.isResting && !this.awaitsCommit;
    return isFree && this.target === undefined && this.fetched.offset < this.stopOffset;
  }

  get isAtStop(): boolean {
    return this.target === undefined && this.delivered.offset >= this.stopOffset;
  }

  /** Forgets all that was fetched and not handed out. */
  dropFetched(): void {
    this.fetched.copy(this.delivered);
    this.isFaulted = false;
    this.stamp++;
  }

  seek(target: SeekTarget): void {
    this.moveTo(UNKNOWN, UNKNOWN);
    this.target = target;
    this.seeks++;
  }

  moveTo(offset: number, leaderEpoch: number): void {
    this.target = undefined;
    this.isAtBeginning = false;
    this.isPlausible = true;
    this.awaitsCommit = false;
    this.delivered.set(offset, leaderEpoch);
    this.finished.copy(this.delivered);
    this.dropFetched();
  }
}
