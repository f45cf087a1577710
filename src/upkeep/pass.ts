// The worker's half of compaction. A pass maps the keys of a dirty stretch, and then filters the log up to its end.
import { MIB, NO_BYTES, view } from "../base/bytes.ts";
import type { Disk } from "../base/disk.ts";
import type { LongJob } from "../base/jobs.ts";
import { BatchScan } from "../log/segment/batch-scan.ts";
import type { AbortedTransaction } from "../log/segment/indexes.ts";
import { baseOffsetOf, batchSizeOf, isControl, lastOffsetOf } from "../protocol/records/batch.ts";
import { AbortedBatches } from "./aborted-batches.ts";
import { BatchFilter, type Rules } from "./batch-filter.ts";
import { KeyMap, seededHash } from "./key-map.ts";
import { KeyedRecords } from "./keyed-records.ts";
import { Output, type Target } from "./output.ts";

/** Keeps a step short where a little of the file decompresses to a lot. */
const MAX_PLAIN_BYTES_PER_STEP = 16 * MIB;

export interface PassInput extends Rules {
  readonly keyMapBytes: number;
  readonly hashSeed: number;
  readonly windowBytes: number;
}

/** The segment that the next steps read, from its start. */
export interface Source {
  readonly baseOffset: number;
  readonly endOffset: number;
  readonly sizeBytes: number;
  readonly hasGaps: boolean;
  readonly aborts: readonly AbortedTransaction[];
}

export interface Stride {
  readonly path: string;
  readonly position: number;
  /** About how far to read. */
  readonly stepBytes: number;
}

export interface FilterStride extends Stride {
  /** The batches before this position have been judged, and stay as they are. */
  readonly keptUntil: number;
  readonly keepsLastBatch: boolean;
  readonly deletesBefore: number;
  /** Without one, it halts at the first batch that would change. With one, it halts if the room does not suffice. */
  readonly target: Target | undefined;
}

export interface Advance {
  readonly position: number;
  readonly writtenBytes: number;
  /** Of the batches written, as `Draft.grewBy` takes them. */
  readonly headers: Uint8Array;
  /** No further step can follow from here. */
  readonly isHalted: boolean;
  /** What lies at `position` is not a sound batch. */
  readonly isDamaged: boolean;
}

export class Pass {
  readonly #input: PassInput;
  readonly #disk: Disk;
  readonly #keys: KeyMap;
  #window: Uint8Array;
  #source!: Source;
  #aborted!: AbortedBatches;
  /** Where the last batch that was read ended. */
  #nextOffset = 0;
  #mappedUntil: number;
  #mappedPlainBytes = 0;
  #keylessCount = 0;
  #filter: BatchFilter | undefined;

  constructor(input: PassInput, disk: Disk) {
    this.#input = input;
    this.#disk = disk;
    this.#keys = new KeyMap(input.keyMapBytes, seededHash(input.hashSeed));
    this.#window = new Uint8Array(input.windowBytes);
    this.#mappedUntil = input.dirtyOffset;
  }

  enter(source: Source): void {
    this.#source = source;
    this.#aborted = new AbortedBatches(source.aborts);
  }

  /** Halts when the key map is full. */
  map(stride: Stride): Advance {
    const advance = this.#scan(stride, undefined, (batch) => {
      const isMapped =
        lastOffsetOf(batch) < this.#input.dirtyOffset || isControl(batch) || this.#aborted.includes(batch);
      return isMapped || this.#mapBatch(batch);
    });
    if (advance.position === this.#source.sizeBytes) this.#mappedUntil = this.#source.endOffset;
    return advance;
  }

  /** Ends the mapping. Returns the offset before which the log can be made clean. */
  seal(): number {
    this.#keys.seal();
    this.#filter = new BatchFilter(this.#input, this.#keys, this.#mappedUntil);
    return this.#mappedUntil;
  }

  filter(stride: FilterStride): Advance {
    const filter = this.#filter!;
    const output = stride.target && new Output(this.#disk, stride.target);
    filter.deletesBefore = stride.deletesBefore;
    return this.#scan(stride, output, (batch, position) => {
      if (position < stride.keptUntil) return output!.add(batch);
      const isLast = stride.keepsLastBatch && position + batch.length === this.#source.sizeBytes;
      const verdict = filter.judge(batch, this.#aborted.includes(batch), isLast);
      if (output === undefined && verdict !== "keep") return false;
      filter.passed(batch, verdict);
      return output === undefined || verdict === "drop" || output.add(verdict === "keep" ? batch : verdict);
    });
  }

  outcome(): { deletesDueAtMs: number; keylessCount: number } {
    return { deletesDueAtMs: this.#filter!.deletesDueAtMs, keylessCount: this.#keylessCount };
  }

  #mapBatch(batch: Uint8Array): boolean {
    const { dirtyOffset } = this.#input;
    const baseOffset = baseOffsetOf(batch);
    const record = new KeyedRecords(batch);
    this.#mappedPlainBytes += record.bytes.length;
    const hashes = this.#keys.prefetch(record);
    while (record.next()) {
      const offset = baseOffset + record.offsetDelta;
      if (offset < dirtyOffset) continue;
      if (!record.hasKey) {
        this.#keylessCount++;
      } else if (!this.#keys.put(hashes[record.index]!, record.data, record.keyStart, record.keyEnd, offset)) {
        this.#mappedUntil = offset;
        return false;
      }
    }
    return true;
  }

  get #plainBytes(): number {
    return this.#mappedPlainBytes + (this.#filter?.plainBytes ?? 0);
  }

  /** Visits sound batches until the step is over, or `visit` halts it. */
  #scan(stride: Stride, output: Output | undefined, visit: (batch: Uint8Array, position: number) => boolean): Advance {
    const { baseOffset, endOffset, sizeBytes, hasGaps } = this.#source;
    const plainLimit = this.#plainBytes + MAX_PLAIN_BYTES_PER_STEP;
    if (stride.position === 0) this.#nextOffset = baseOffset;
    let isPaused = false;
    let isHalted = false;
    const scan = new BatchScan(stride.position, sizeBytes, (bytes, at, position) => {
      const batch = view(bytes, at, at + batchSizeOf(bytes, at));
      // The checksum does not cover the base offset.
      const gap = baseOffsetOf(batch) - this.#nextOffset;
      if (gap < 0 || (gap > 0 && !hasGaps) || lastOffsetOf(batch) >= endOffset) return false;
      isPaused = this.#plainBytes >= plainLimit;
      if (isPaused) return false;
      this.#nextOffset = lastOffsetOf(batch) + 1;
      isHalted = !visit(batch, position);
      return !isHalted;
    });
    const fd = this.#disk.open(stride.path, "existing");
    try {
      while (!scan.hasEnded && scan.position - stride.position < stride.stepBytes) {
        const window = this.#window;
        const readBytes = this.#disk.read(fd, window, 0, window.length, scan.position);
        const neededBytes = scan.take(view(window, 0, readBytes), window.length);
        output?.flush();
        if (neededBytes > 0) this.#window = new Uint8Array(neededBytes);
      }
    } finally {
      this.#disk.close(fd);
    }
    const { position } = scan;
    const isDamaged = scan.hasEnded && position < sizeBytes && !isPaused && !isHalted;
    const headers = output?.headers.written() ?? NO_BYTES;
    return { position, headers, writtenBytes: output?.writtenBytes ?? 0, isHalted, isDamaged };
  }
}

export const compactionJob: LongJob<PassInput, Pass> = {
  name: "compact",
  start: (input, disk) => new Pass(input, disk),
};
