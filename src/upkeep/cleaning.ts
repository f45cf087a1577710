// The event loop's half of compaction: it leads a worker through one pass, and puts what that writes into the log.
import { INT32_MAX } from "../base/bytes.ts";
import type { Session } from "../base/jobs.ts";
import type { Throttle } from "../base/throttle.ts";
import { Draft } from "../log/segment/draft.ts";
import type { Log } from "../log/log.ts";
import { DamageError } from "../log/segment/segment-file.ts";
import type { Segment } from "../log/segment/segment.ts";
import type { Partition } from "../replication/partition.ts";
import { listAnchors } from "./anchors.ts";
import { type Advance, compactionJob, type Pass, type Stride } from "./pass.ts";
import { deletesReplicatedBefore, dirtyOffsetOf, markClean } from "./plan.ts";
import { isCompacted } from "./policy.ts";

const MIN_WINDOW_BYTES = 128;
const WINDOWS_PER_STEP = 32;

/** The log has changed under a cleaning, or the broker is stopping. Nothing is wrong. */
export class Interrupted extends Error {}

export interface Cleaning {
  readonly partition: Partition;
  /** As in the plan. */
  readonly endOffset: number;
  readonly keyMapBytes: number;
  readonly throttle: Throttle;
  isWanted(): boolean;
}

/** Cleans as far as one key map reaches. Returns how many records it removed for having no key. */
export async function cleanOnce(cleaning: Cleaning): Promise<number> {
  const { log } = cleaning.partition;
  const { host, config } = log.storage;
  log.writeOut();
  const sources = log.segments.filter((segment) => segment.baseOffset < cleaning.endOffset);
  const largestBytes = sources.reduce((most, { file }) => Math.max(most, file.sizeBytes), 0);
  const windowBytes = Math.max(MIN_WINDOW_BYTES, Math.min(config.broker["log.cleaner.io.buffer.size"], largestBytes));
  const dirtyOffset = dirtyOffsetOf(log);
  const session = await host.jobs.begin(compactionJob, {
    settings: log.settings,
    nowMs: host.clock.nowMs(),
    startOffset: log.startOffset,
    dirtyOffset,
    anchors: listAnchors(cleaning.partition),
    keyMapBytes: cleaning.keyMapBytes,
    hashSeed: host.randomBytes(4).readInt32BE(),
    windowBytes,
    dirtyBytes: sources.slice(log.segmentIndexOf(dirtyOffset)).reduce((sum, { file }) => sum + file.sizeBytes, 0),
  });
  try {
    return await new PassLeader(cleaning, session, sources, windowBytes).run(dirtyOffset);
  } finally {
    session.end();
  }
}

/** Once the segment knows of it, readers are refused that range, and later cleanings stop short of it. */
async function reportDamage({ vetting, file }: Segment, position: number): Promise<never> {
  vetting.distrust();
  await vetting.vetBatchAt(position);
  throw new DamageError(`${file.path} could not be read at byte ${position}.`);
}

class PassLeader {
  readonly #cleaning: Cleaning;
  readonly #log: Log;
  readonly #worker: Session<Pass>;
  readonly #windowBytes: number;
  /** The segments that are still to be filtered, the next one last. */
  #remaining: Segment[];
  /** The first that was left as it was for lack of room. It may hold what any later tombstone deletes. */
  #skipped: Segment | undefined;

  constructor(cleaning: Cleaning, worker: Session<Pass>, sources: readonly Segment[], windowBytes: number) {
    this.#cleaning = cleaning;
    this.#log = cleaning.partition.log;
    this.#worker = worker;
    this.#windowBytes = windowBytes;
    this.#remaining = sources.toReversed();
  }

  async run(dirtyOffset: number): Promise<number> {
    for (const source of this.#remaining.toReversed()) {
      if (this.#endOf(source) <= dirtyOffset) continue;
      await this.#enter(source);
      if ((await this.#walk(source, (stride) => this.#worker.step("map", stride))).isHalted) break;
    }
    const cleanOffset = await this.#worker.step("seal");
    this.#remaining = this.#remaining.filter((source) => source.baseOffset < cleanOffset);
    while (this.#remaining.length > 0) await this.#filterGroup(this.#remaining.pop()!);
    if (this.#skipped !== undefined) throw new Error(`The disk has no room to rewrite ${this.#skipped.file.path}.`);
    const { keylessCount, ...deletes } = await this.#worker.step("outcome");
    if (!this.#cleaning.isWanted()) throw new Interrupted();
    markClean(this.#log, cleanOffset, deletes, this.#log.storage.host.clock.nowMs());
    return keylessCount;
  }

  /** Makes one segment of this one and as many of the next as fit. One that would come out the same is not written. */
  async #filterGroup(first: Segment): Promise<void> {
    const maxBytes = await this.#roomFor(first);
    await this.#enter(first);
    let keptUntil = 0;
    if (!this.#nextFits(first, maxBytes)) {
      const probe = await this.#filter(first, first, 0);
      if (!probe.isHalted) return;
      keptUntil = probe.position;
    }
    this.#check(first);
    const draft = new Draft(this.#log, first);
    const sources = [first];
    let isWhole = false;
    try {
      let last = await this.#filter(first, first, keptUntil, { draft, maxBytes });
      while (!last.isHalted && this.#nextFits(draft.segment, maxBytes)) {
        const source = this.#remaining.pop()!;
        sources.push(source);
        await this.#enter(source);
        last = await this.#filter(first, source, 0, { draft, maxBytes });
      }
      if (last.isHalted) {
        this.#skipped ??= sources.at(-1);
        return;
      }
      await draft.sync();
      // Retention takes the oldest first, so the others are there if this one is.
      this.#check(first);
      isWhole = true;
    } finally {
      if (!isWhole) await draft.abandon();
    }
    await draft.commit(sources);
  }

  /** A group's last batch stays if no later segment can join, so that readers get past it and no segment is empty. */
  #filter(
    first: Segment,
    source: Segment,
    keptUntil: number,
    into?: { draft: Draft; maxBytes: number },
  ): Promise<Advance> {
    const keepsLastBatch = !this.#nextIsInReach(first);
    return this.#walk(source, async (stride) => {
      const deletesBefore = this.#skipped === undefined ? deletesReplicatedBefore(this.#cleaning.partition) : 0;
      const rules = { ...stride, keptUntil, keepsLastBatch, deletesBefore };
      if (into === undefined) return this.#worker.step("filter", { ...rules, target: undefined });
      const { path, sizeBytes } = into.draft.segment.file;
      const target = {
        path,
        position: sizeBytes,
        roomBytes: into.maxBytes - sizeBytes,
        sliceBytes: into.draft.sliceBytes,
      };
      const advance = await this.#worker.step("filter", { ...rules, target });
      this.#check(first);
      this.#log.storage.health.spend(advance.writtenBytes);
      await into.draft.grewBy(advance.headers);
      return advance;
    });
  }

  /** Indexes hold offsets as 32-bit differences. */
  #nextIsInReach(first: Segment): boolean {
    const next = this.#remaining.at(-1);
    return next !== undefined && this.#endOf(next) - 1 - first.baseOffset <= INT32_MAX;
  }

  #nextFits(segment: Segment, maxBytes: number): boolean {
    if (!this.#nextIsInReach(segment)) return false;
    const { settings } = this.#log;
    const { file, indexes } = this.#remaining.at(-1)!;
    return (
      segment.file.sizeBytes === 0 ||
      (segment.file.sizeBytes + file.sizeBytes <= Math.min(settings["segment.bytes"], maxBytes) &&
        segment.indexes.sizeBytes + indexes.sizeBytes <= settings["segment.index.bytes"])
    );
  }

  /**
   * How large a draft may grow. It keeps above the floor of free space, except on a disk so full that compaction is the
   * only way out; there it leaves half of what is free to the broker's own writes. A file system that reports
   * no size sets no limit.
   */
  async #roomFor(first: Segment): Promise<number> {
    const { housekeeper, storage } = this.#log;
    const roomBytes = (): number => {
      const space = storage.health.space();
      const freeBytes = space?.totalBytes === 0 ? Infinity : (space?.freeBytes ?? 0);
      return Math.min(INT32_MAX, Math.max(freeBytes - storage.health.floorBytes, freeBytes / 2));
    };
    if (roomBytes() < first.file.sizeBytes) await housekeeper.sweep(true);
    return roomBytes();
  }

  async #enter(source: Segment): Promise<void> {
    const { baseOffset, hasGaps, file } = source;
    const endOffset = this.#endOf(source);
    const aborts = await this.#cleaning.partition.reader.abortsBetween(baseOffset, endOffset);
    await this.#worker.step("enter", { baseOffset, endOffset, sizeBytes: file.sizeBytes, hasGaps, aborts });
  }

  /** Takes steps through a segment, to its end or until one halts. */
  async #walk(source: Segment, step: (stride: Stride) => Promise<Advance>): Promise<Advance> {
    const { throttle } = this.#cleaning;
    for (let isFirst = true; ; isFirst = false) {
      this.#check(source);
      const stepBytes = Math.min(this.#windowBytes * WINDOWS_PER_STEP, throttle.burstBytes);
      // What a cut does to the file is neither a failure nor damage.
      const advance = await step({ path: source.file.path, isFirst, stepBytes }).finally(() => this.#check(source));
      if (advance.isDamaged) await reportDamage(source, advance.position);
      await throttle.spend(advance.readBytes + advance.writtenBytes);
      if (advance.isHalted || advance.position === source.file.sizeBytes) return advance;
    }
  }

  #endOf(source: Segment): number {
    this.#check(source);
    return this.#log.endOffsetOf(source.baseOffset);
  }

  #check(source: Segment): void {
    const log = this.#log;
    if (!log.has(source) || !isCompacted(log.settings) || !this.#cleaning.isWanted()) throw new Interrupted();
  }
}
