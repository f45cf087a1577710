import type { Slots } from "../base/concurrency.ts";
import { messageOf } from "../base/errors.ts";
import type { Throttle } from "../base/throttle.ts";
import { MAX_REMOTE_SEGMENTS } from "../metadata/tiers/decisions.ts";
import { trim } from "../upkeep/retention.ts";
import { dueOffset, locallyExpiredUpTo } from "./policy.ts";
import { salvage } from "./salvage.ts";
import { sweepPartition } from "./sweep.ts";
import type { Term } from "./term.ts";
import { upload } from "./upload.ts";

/** What the uploads of a broker share. */
export interface Allowance {
  readonly slots: Slots;
  readonly throttle: Throttle;
}

/** Does a leader's work for one tiered partition. What needs the store is done one step at a time. */
export class Steward {
  readonly term: Term;
  readonly #allowance: Allowance;
  #isBusy = false;
  #hasSalvaged = false;
  /** A checkpoint has all the segments before this. */
  #savedOffset = 0;
  #sweptStartOffset = 0;
  /** The next look for orphans is due at this time, or once the remote log reaches this offset. */
  #sweepAtMs = -Infinity;
  #sweepAtOffset = Infinity;

  constructor(term: Term, allowance: Allowance) {
    this.term = term;
    this.#allowance = allowance;
  }

  /** The term must not be over. */
  wake(): void {
    this.#freeDisk();
    if (this.#isBusy || this.term.partition.log.endOffset === 0) return;
    this.#isBusy = true;
    void this.#work().finally(() => (this.#isBusy = false));
  }

  /** Followers delete what their leader has deleted, so this frees their disks too. */
  #freeDisk(): void {
    const { partition, remote, bucket } = this.term;
    const { log } = partition;
    if (partition.handover !== undefined) return;
    const expiredOffset = locallyExpiredUpTo(partition, bucket.world.host.clock.nowMs());
    if (expiredOffset === log.endOffset && log.active.file.sizeBytes > 0) {
      log.housekeeper.closeActive(log).catch((error: unknown) => {
        if (!log.retired) log.housekeeper.warn(`${log.directory.name} keeps its active segment (${messageOf(error)}).`);
      });
    }
    const uploaded = log.segments[log.segmentIndexOf(Math.min(expiredOffset, remote.endOffset))]!.baseOffset;
    const startOffset = Math.max(uploaded, Math.min(remote.startOffset, partition.highWatermark.offset));
    if (startOffset > log.startOffset) void trim(log, startOffset);
  }

  /** Each step queues for a slot anew, so that a partition with a long backlog keeps no other waiting. */
  async #work(): Promise<void> {
    const { term } = this;
    const { slots } = this.#allowance;
    const { name } = term.partition.log.directory;
    try {
      if (!this.#hasSalvaged) await slots.run(async () => salvage(term, await term.bucket.prove()));
      this.#hasSalvaged = true;
      while (this.#dueOffset() !== undefined) {
        await slots.run(() => this.#uploadNext());
        await this.#sweep();
      }
    } catch (error) {
      if (!term.isOver) term.bucket.failed("uploadErrors", `${name} is not being uploaded: ${messageOf(error)}.`);
    }
    if (this.#hasSalvaged) await this.#sweep();
  }

  #dueOffset(): number | undefined {
    const { partition, remote, bucket } = this.term;
    return dueOffset(partition, remote, bucket.world.host.clock.nowMs());
  }

  async #uploadNext(): Promise<void> {
    const { term } = this;
    const { bucket, partition, folder, signal, lead } = term;
    const { log } = partition;
    if (bucket.world.metadata.image.tiers.segmentCount >= MAX_REMOTE_SEGMENTS) {
      throw new Error(`the cluster has ${MAX_REMOTE_SEGMENTS} remote segments, which is the most that it keeps`);
    }
    const storeId = await bucket.prove();
    let offset = this.#dueOffset();
    while (offset !== undefined && offset >= this.#savedOffset) {
      const { baseOffset } = log.active;
      await log.housekeeper.persist(log);
      this.#savedOffset = baseOffset;
      offset = this.#dueOffset();
    }
    if (offset === undefined) return;

    // Unless it is recorded, what it leaves is an orphan once the remote log has passed it.
    const sweepAtOffset = this.#sweepAtOffset;
    this.#sweepAtOffset = Math.min(sweepAtOffset, log.endOffsetOf(offset));
    const { throttle } = this.#allowance;
    const uploaded = await upload(partition, offset, { bucket, folder, signal, throttle, ...lead });
    if (!(await term.record(storeId, uploaded))) throw new Error("its remote log has changed meanwhile");
    this.#sweepAtOffset = sweepAtOffset;
    bucket.counts.uploadedBytes += uploaded.segment.sizeBytes;
    this.#freeDisk();
  }

  /** A store that refuses deletions still takes uploads. */
  async #sweep(): Promise<void> {
    const { term } = this;
    const { bucket } = term;
    const { host, tuning } = bucket.world;
    const { clock } = host;
    try {
      const { startOffset, endOffset } = term.remote;
      const isWhole = clock.elapsedMs() >= this.#sweepAtMs || endOffset >= this.#sweepAtOffset;
      if (!isWhole && startOffset === this.#sweptStartOffset) return;
      const nextOffset = await this.#allowance.slots.run(() =>
        bucket.prove().then(() => sweepPartition(term, isWhole)),
      );
      this.#sweptStartOffset = startOffset;
      if (isWhole)
        [this.#sweepAtMs, this.#sweepAtOffset] = [clock.elapsedMs() + tuning.remoteSweepPeriodMs, nextOffset];
    } catch (error) {
      const { name } = term.partition.log.directory;
      if (!term.isOver) bucket.failed("deleteErrors", `Old objects of ${name} stay for now: ${messageOf(error)}.`);
    }
  }
}
