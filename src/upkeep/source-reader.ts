import { view } from "../base/bytes.ts";
import type { Disk, Fd } from "../base/disk.ts";
import { BatchScan } from "../log/segment/batch-scan.ts";
import type { AbortedTransaction } from "../log/segment/indexes.ts";
import { baseOffsetOf, batchSizeOf, lastOffsetOf } from "../protocol/records/batch.ts";
import type { Run } from "./outline.ts";
import type { Output } from "./output.ts";

/** A segment that compaction reads. */
export interface Source {
  readonly baseOffset: number;
  readonly endOffset: number;
  readonly sizeBytes: number;
  readonly hasGaps: boolean;
  readonly aborts: readonly AbortedTransaction[];
}

/** Takes a sound batch, or ends the step before it by returning false. */
export type Visit = (batch: Uint8Array, position: number) => boolean;

/** Reads a source from its start, a step at a time. No batch is passed on unchecked. */
export class SourceReader {
  /** Of the first batch that has been neither taken nor skipped. */
  position = 0;
  /** In this step. */
  readBytes = 0;
  /** What lies at `position` is not a sound batch. */
  isDamaged = false;
  readonly #disk: Disk;
  #window: Uint8Array;
  /** The output may hold batches that lie before this. */
  #usedBytes = 0;
  #source!: Source;
  #nextOffset = 0;
  #fd!: Fd;
  #stepBytes = 0;
  #output: Output | undefined;
  #isRefused = false;

  constructor(disk: Disk, windowBytes: number) {
    this.#disk = disk;
    this.#window = new Uint8Array(windowBytes);
  }

  get isStepOver(): boolean {
    if (this.#isRefused || this.isDamaged || this.position === this.#source.sizeBytes) return true;
    return this.readBytes >= this.#stepBytes || this.#output?.hasSlice === true;
  }

  start(source: Source): void {
    this.#source = source;
    this.position = 0;
    this.#nextOffset = source.baseOffset;
  }

  /** Has the file open while `work` reads about `stepBytes` of it. The batches that it adds to `output` get written. */
  step(path: string, stepBytes: number, output: Output | undefined, work: () => void): void {
    this.#stepBytes = stepBytes;
    this.#output = output;
    this.readBytes = this.#usedBytes = 0;
    this.#isRefused = false;
    this.#fd = this.#disk.open(path, "existing");
    try {
      work();
      output?.flush();
    } finally {
      this.#disk.close(this.#fd);
    }
  }

  skip(run: Run): void {
    this.position = run.endPosition;
    this.#nextOffset = run.endOffset;
  }

  /** Visits batches until the step is over, or one ends at that position. */
  read(endPosition: number, visit: Visit): void {
    const { endOffset, hasGaps } = this.#source;
    const scan = new BatchScan(this.position, endPosition, (bytes, at, position) => {
      const batch = view(bytes, at, at + batchSizeOf(bytes, at));
      const lastOffset = lastOffsetOf(batch);
      // The checksum does not cover the base offset.
      const gap = baseOffsetOf(batch) - this.#nextOffset;
      if (gap < 0 || (gap > 0 && !hasGaps) || lastOffset >= endOffset) return false;
      this.#isRefused = !visit(batch, position);
      if (!this.#isRefused) this.#nextOffset = lastOffset + 1;
      return !this.#isRefused;
    });
    for (let neededBytes = 0; !scan.hasEnded && !this.isStepOver;) {
      const usualBytes = Math.min(this.#window.length, this.#output?.readBytes ?? Infinity);
      const askedBytes = Math.min(endPosition - this.position, Math.max(neededBytes, usualBytes));
      neededBytes = scan.take(this.#fill(askedBytes), askedBytes);
      this.readBytes += scan.position - this.position;
      this.position = scan.position;
    }
    this.isDamaged = scan.hasEnded && this.position < endPosition && !this.#isRefused;
  }

  /** Short reads share the window, so that what stays of them is written together. */
  #fill(askedBytes: number): Uint8Array {
    if (this.#output === undefined || this.#usedBytes + askedBytes > this.#window.length) {
      this.#output?.flush();
      this.#usedBytes = 0;
      if (askedBytes > this.#window.length) this.#window = new Uint8Array(askedBytes);
    }
    const at = this.#usedBytes;
    this.#usedBytes += this.#disk.read(this.#fd, this.#window, at, askedBytes, this.position);
    return view(this.#window, at, this.#usedBytes);
  }
}
