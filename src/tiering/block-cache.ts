import { KIB } from "../base/bytes.ts";
import type { Slots } from "../base/concurrency.ts";
import type { Bucket } from "./bucket.ts";
import { downloadBlocks } from "./download.ts";
import { Load } from "./load.ts";
import type { Block } from "./segment-index.ts";

/** Bounds the number of runs. */
const LEAST_CHARGE_BYTES = 64 * KIB;
/** A run that nobody has come for in this long has lost its reader. */
const ABANDONED_MS = 5000;
const WAIT_FOR_ROOM_MS = 20;

export interface OpenSegment {
  readonly key: string;
  readonly blocks: readonly Block[];
  /** By the number of each block that one has. */
  readonly runs: Map<number, Run>;
}

/** Neighbouring blocks that are downloaded together. */
export interface Run {
  readonly segment: OpenSegment;
  readonly first: number;
  readonly count: number;
  readonly load: Load<Buffer>;
  readonly chargeBytes: number;
  /** Whether it was begun before any reader asked for it. */
  readonly isAhead: boolean;
  /** Set by `finish`. */
  isRead: boolean;
  usedAtMs: number;
  /** The replies that have some of its bytes and are not wholly sent. One that is dropped counts for ever. */
  loanCount: number;
}

/**
 * Downloaded blocks, and downloads under way, within a bound. What is yet to be read is not pushed out by other
 * readers: they wait for room, so that any number of them download each block once. Read-ahead gets half at most.
 */
export class BlockCache {
  sizeBytes = 0;
  readonly capacityBytes: number;
  readonly #bucket: Bucket;
  readonly #slots: Slots;
  /** Each downloaded run is in one of these two, where the one that was used longest ago comes first. */
  readonly #awaited = new Set<Run>();
  readonly #spare = new Set<Run>();
  #spareBytes = 0;
  #waitForRoom: Promise<void> | undefined;

  constructor(bucket: Bucket, slots: Slots) {
    this.#bucket = bucket;
    this.#slots = slots;
    this.capacityBytes = bucket.world.config.broker["remote.log.reader.cache.bytes"];
  }

  /** The run that has the block, once it is downloaded, or else a promise that resolves when it is worth asking again. */
  demand(segment: OpenSegment, block: number): Run | Promise<void> {
    const run = this.touch(segment, block) ?? this.#begin(segment, block, 1, false);
    if (run === undefined) {
      return (this.#waitForRoom ??= this.#bucket.pause(WAIT_FOR_ROOM_MS).then(() => (this.#waitForRoom = undefined)));
    }
    const bytes = run.load.take();
    return bytes instanceof Promise ? bytes : run;
  }

  /** Begins to download the blocks, of which no run may have any, if there is room to spare. */
  readAhead(segment: OpenSegment, first: number, count: number): Run | undefined {
    return this.#begin(segment, first, count, true);
  }

  /** The run that has or will have the block, which now counts as used. */
  touch(segment: OpenSegment, block: number): Run | undefined {
    const run = segment.runs.get(block);
    if (run !== undefined && this.#unlist(run)) this.#list(run);
    return run;
  }

  /** A reader is done with the run, so others may have its room. */
  finish(run: Run): void {
    run.isRead = true;
    if (this.#awaited.delete(run)) this.#list(run);
  }

  #begin(segment: OpenSegment, first: number, count: number, isAhead: boolean): Run | undefined {
    const bucket = this.#bucket;
    const nowMs = bucket.world.host.clock.elapsedMs();
    const blocks = segment.blocks.slice(first, first + count);
    const sizeBytes = blocks.reduce((sum, block) => sum + block.sizeBytes, 0);
    const chargeBytes = chargeFor(sizeBytes);
    if (!this.#hasRoom(chargeBytes, isAhead, nowMs)) return undefined;
    const memory = this.#evictFor(chargeBytes);
    const download = async (): Promise<Buffer> => {
      const bytes = Buffer.from(memory ?? Buffer.allocUnsafeSlow(chargeBytes).buffer, 0, sizeBytes);
      await downloadBlocks(bucket.store, segment.key, blocks, bytes, bucket.signal);
      bucket.counts.downloadedBytes += sizeBytes;
      this.#list(run);
      return bytes;
    };
    const load = new Load(bucket, this.#slots.run(download, isAhead ? "in-turn" : "first"), () => this.#drop(run));
    const run: Run = {
      segment,
      first,
      count,
      load,
      chargeBytes,
      isAhead,
      isRead: false,
      usedAtMs: nowMs,
      loanCount: 0,
    };
    for (let block = first; block < first + count; block++) segment.runs.set(block, run);
    this.sizeBytes += chargeBytes;
    return run;
  }

  #hasRoom(neededBytes: number, isAhead: boolean, nowMs: number): boolean {
    for (const run of this.#awaited) {
      if (run.usedAtMs >= nowMs - ABANDONED_MS) break;
      this.#awaited.delete(run);
      this.#makeSpare(run);
    }
    // A batch that is larger than the cache has it to itself.
    const limitBytes = isAhead ? this.capacityBytes / 2 : Math.max(this.capacityBytes, neededBytes);
    return this.sizeBytes - this.#spareBytes + neededBytes <= limitBytes;
  }

  /** Returns memory of that size, if it frees some. New memory for every run would keep the collector busy. */
  #evictFor(neededBytes: number): ArrayBufferLike | undefined {
    let memory: ArrayBufferLike | undefined;
    for (const run of this.#spare) {
      if (this.sizeBytes + neededBytes <= this.capacityBytes) break;
      this.#drop(run);
      if (run.chargeBytes === neededBytes && run.loanCount === 0) memory = run.load.value?.buffer;
    }
    return memory;
  }

  #list(run: Run): void {
    run.usedAtMs = this.#bucket.world.host.clock.elapsedMs();
    if (run.isRead) this.#makeSpare(run);
    else this.#awaited.add(run);
  }

  #makeSpare(run: Run): void {
    this.#spare.add(run);
    this.#spareBytes += run.chargeBytes;
  }

  /** Returns whether it was listed. */
  #unlist(run: Run): boolean {
    if (!this.#spare.delete(run)) return this.#awaited.delete(run);
    this.#spareBytes -= run.chargeBytes;
    return true;
  }

  #drop(run: Run): void {
    this.#unlist(run);
    this.sizeBytes -= run.chargeBytes;
    for (let block = run.first; block < run.first + run.count; block++) run.segment.runs.delete(block);
  }
}

/** Rounds up by an eighth at most, so that like runs can use each other's memory. */
function chargeFor(sizeBytes: number): number {
  const stepBytes = Math.max(LEAST_CHARGE_BYTES, 2 ** (Math.floor(Math.log2(sizeBytes)) - 3));
  return Math.ceil(sizeBytes / stepBytes) * stepBytes;
}

/** The run must be downloaded. Without a loan, the bytes last only until the cache is next asked for a block. */
export function bytesOf({ segment: { blocks }, first, load }: Run, block: number): Buffer {
  const at = blocks[block]!.position - blocks[first]!.position;
  return load.value!.subarray(at, at + blocks[block]!.sizeBytes);
}
