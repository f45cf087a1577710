import type { PartitionImage } from "../../metadata/image.ts";

/** What a leader knows of one other replica, from its fetches in this leader epoch. */
export class Follower {
  readonly nodeId: number;
  /** The start of its broker that the offsets are from (KIP-903). -1 until it has fetched. */
  brokerEpoch = -1;
  startOffset = -1;
  /** It has all before this, as durably as the topic asks. */
  endOffset = -1;
  /** The latest moment at which the leader had no more than this replica has now. */
  caughtUpAtMs: number;
  /** The leader's end at `#goalAtMs`. Under steady load a follower is never level, and yet keeps reaching these. */
  #goalOffset = 0;
  #goalAtMs = -Infinity;

  constructor(nodeId: number, caughtUpAtMs: number) {
    this.nodeId = nodeId;
    this.caughtUpAtMs = caughtUpAtMs;
  }

  /** Within one start and one leader epoch a replica only grows, so a lower offset is from a delayed request. */
  observe(brokerEpoch: number, startOffset: number, endOffset: number, leaderEndOffset: number, nowMs: number): void {
    if (brokerEpoch !== this.brokerEpoch) {
      this.brokerEpoch = brokerEpoch;
      this.startOffset = this.endOffset = -1;
    }
    this.startOffset = Math.max(this.startOffset, startOffset);
    this.endOffset = Math.max(this.endOffset, endOffset);
    if (this.endOffset < this.#goalOffset) return;
    this.caughtUpAtMs = this.endOffset >= leaderEndOffset ? nowMs : Math.max(this.caughtUpAtMs, this.#goalAtMs);
    this.#goalOffset = leaderEndOffset;
    this.#goalAtMs = nowMs;
  }
}

/** The other replicas of a partition as its leader sees them, for one leader epoch. */
export class Followers {
  /** Where the log ended when the epoch began. The last leader's high watermark may have been as far as this. */
  readonly epochStartOffset: number;
  all: readonly Follower[] = [];
  readonly #leaderId: number;
  #isr: readonly number[] = [];
  #proposed: readonly number[] | undefined;
  /** Those in the ISR or in the proposed one. The metadata may hold either, so a record must be on all of them. */
  #counted: readonly Follower[] = [];

  constructor(leaderId: number, epochStartOffset: number) {
    this.#leaderId = leaderId;
    this.epochStartOffset = epochStartOffset;
  }

  /** Members of the ISR get the full allowance for lag to make their first fetch. */
  update({ replicas, isr }: PartitionImage, nowMs: number): void {
    this.all = replicas
      .filter((nodeId) => nodeId !== this.#leaderId)
      .map((nodeId) => this.get(nodeId) ?? new Follower(nodeId, isr.includes(nodeId) ? nowMs : -Infinity));
    this.#isr = isr;
    this.#recount();
  }

  get(nodeId: number): Follower | undefined {
    for (const follower of this.all) if (follower.nodeId === nodeId) return follower;
    return undefined;
  }

  get hasProposal(): boolean {
    return this.#proposed !== undefined;
  }

  /** Call with the ISR that is asked for before it can be stored, and with none once the outcome is applied. */
  propose(isr: readonly number[] | undefined): void {
    this.#proposed = isr;
    this.#recount();
  }

  /** Every follower that could be elected has all before this. */
  get inSyncEndOffset(): number {
    return lowestEnd(this.#counted);
  }

  /** Every follower has all before this. */
  get commonEndOffset(): number {
    return lowestEnd(this.all);
  }

  /** One that is level has not lagged, however long ago it last asked: a fetch session leaves idle partitions out. */
  creditIdle(leaderEndOffset: number, nowMs: number): void {
    for (const follower of this.all) if (follower.endOffset >= leaderEndOffset) follower.caughtUpAtMs = nowMs;
  }

  /** Whether it belongs in the ISR. To join, it must have all that this or any earlier leader has committed. */
  isInSync(follower: Follower, highWatermark: number, caughtUpSinceMs: number): boolean {
    if (follower.caughtUpAtMs < caughtUpSinceMs) return false;
    return this.#isr.includes(follower.nodeId) || follower.endOffset >= Math.max(highWatermark, this.epochStartOffset);
  }

  #recount(): void {
    this.#counted = this.all.filter(({ nodeId }) => this.#isr.includes(nodeId) || this.#proposed?.includes(nodeId));
  }
}

function lowestEnd(followers: readonly Follower[]): number {
  let lowest = Infinity;
  for (const { endOffset } of followers) if (endOffset < lowest) lowest = endOffset;
  return lowest;
}
