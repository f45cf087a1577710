// The worker's half of compaction. A pass maps the keys of a dirty stretch, and then filters the log up to its end.
import { KIB, MIB, NO_BYTES } from "../base/bytes.ts";
import type { Disk } from "../base/disk.ts";
import type { LongJob } from "../base/jobs.ts";
import { countBefore } from "../base/search.ts";
import { baseOffsetOf, isControl, lastOffsetOf } from "../protocol/records/batch.ts";
import { AbortedBatches } from "./aborted-batches.ts";
import { type AnchorList, Anchors } from "./anchors.ts";
import { BatchFilter, type Deletes, type Rules } from "./batch-filter.ts";
import { KeyMap, seededHash } from "./key-map.ts";
import { Outline, type Run, STRETCH_MEMORY_BYTES } from "./outline.ts";
import { Output, type Target } from "./output.ts";
import { RecordGroup } from "./record-group.ts";
import { type Source, SourceReader, type Visit } from "./source-reader.ts";

/** Keeps a step short where a little of the file decompresses to a lot. */
const MAX_PLAIN_BYTES_PER_STEP = 32 * MIB;
/** Reading this much costs about as much as the extra call that skipping it takes. */
const WORTH_SKIPPING_BYTES = 8 * KIB;
/** The outlines take at most this share of the key map's budget, beside it. */
const OUTLINE_SHARE = 1 / 32;

export interface PassInput extends Rules {
  readonly anchors: AnchorList;
  readonly keyMapBytes: number;
  readonly hashSeed: number;
  readonly windowBytes: number;
  /** Of the segments that it may map. */
  readonly dirtyBytes: number;
}

export interface Stride {
  readonly path: string;
  /** Otherwise it goes on from the step before. */
  readonly isFirst: boolean;
  /** About how much to read. */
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
  readonly readBytes: number;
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
  readonly #reader: SourceReader;
  readonly #keys: KeyMap;
  readonly #anchors: Anchors;
  readonly #records = new RecordGroup();
  /** By base offset. */
  readonly #outlines = new Map<number, Outline>();
  #source!: Source;
  #aborted!: AbortedBatches;
  /** They cover the source. The last is empty where the outline reaches its end. */
  #runs: Run[] = [];
  #isHalted = false;
  #plainLimit = 0;
  #mappedUntil: number;
  #keylessCount = 0;
  #filter: BatchFilter | undefined;

  constructor(input: PassInput, disk: Disk) {
    this.#input = input;
    this.#disk = disk;
    this.#reader = new SourceReader(disk, input.windowBytes);
    this.#keys = new KeyMap(input.keyMapBytes, seededHash(input.hashSeed));
    this.#anchors = new Anchors(input.anchors);
    this.#mappedUntil = input.dirtyOffset;
  }

  /** Names the segment that the next steps read. */
  enter(source: Source): void {
    const { baseOffset, endOffset, sizeBytes } = source;
    this.#source = source;
    this.#aborted = new AbortedBatches(source.aborts);
    if (this.#filter === undefined) {
      this.#outlines.set(baseOffset, new Outline(baseOffset, sizeBytes, stretchBytesFor(this.#input)));
      return;
    }
    this.#runs = this.#outlines.get(baseOffset)?.runs(this.#keys, this.#anchors, this.#input.dirtyOffset) ?? [];
    this.#runs.push({ endPosition: sizeBytes, endOffset, fate: "judge" });
  }

  /** Halts when the key map is full. */
  map(stride: Stride): Advance {
    const { baseOffset, endOffset, sizeBytes } = this.#source;
    const outline = this.#outlines.get(baseOffset)!;
    const advance = this.#step(stride, undefined, () =>
      this.#read(sizeBytes, (batch, position) => this.#mapBatch(batch, position, outline)),
    );
    if (advance.position === sizeBytes) this.#mappedUntil = endOffset;
    return advance;
  }

  /** Ends the mapping. Returns the offset before which the log can be made clean. */
  seal(): number {
    this.#keys.seal();
    this.#anchors.seal();
    this.#filter = new BatchFilter(this.#input, this.#keys, this.#anchors, this.#records, this.#mappedUntil);
    return this.#mappedUntil;
  }

  filter(stride: FilterStride): Advance {
    const [reader, runs] = [this.#reader, this.#runs];
    const output = stride.target && new Output(this.#disk, stride.target);
    const mustRead = ({ fate }: Run): boolean => fate === "judge" || (fate === "keep" && output !== undefined);
    this.#filter!.deletesBefore = stride.deletesBefore;
    return this.#step(stride, output, () => {
      let index = countBefore(runs.length, (i) => runs[i]!.endPosition <= reader.position);
      while (!reader.isStepOver && !this.#isHalted) {
        while (runs[index]!.endPosition <= reader.position) index++;
        if (!mustRead(runs[index]!)) {
          this.#isHalted = runs[index]!.fate === "drop" && output === undefined;
          if (!this.#isHalted) reader.skip(runs[index]!);
          continue;
        }
        const reach = reader.position + stride.stepBytes;
        let last = index;
        while (last + 1 < runs.length && runs[last]!.endPosition < reach && mustRead(runs[last + 1]!)) last++;
        this.#read(runs[last]!.endPosition, (batch, position) => {
          while (runs[index]!.endPosition <= position) index++;
          const isKept = position < stride.keptUntil || runs[index]!.fate === "keep";
          return isKept ? output!.add(batch) : this.#filterBatch(batch, position, stride, output);
        });
      }
    });
  }

  outcome(): Deletes & { keylessCount: number } {
    return { ...this.#filter!.deletes, keylessCount: this.#keylessCount };
  }

  #mapBatch(batch: Uint8Array, position: number, outline: Outline): boolean {
    const { dirtyOffset } = this.#input;
    const [keys, records] = [this.#keys, this.#records];
    const baseOffset = baseOffsetOf(batch);
    let hasTombstone = false;
    if (lastOffsetOf(batch) >= dirtyOffset && !isControl(batch) && !this.#aborted.includes(batch)) {
      const { offsetDeltas, keyStarts, keyEnds } = records;
      for (records.open(batch); records.next();) {
        const hashes = keys.prefetch(records);
        for (let i = 0; i < records.count; i++) {
          const offset = baseOffset + offsetDeltas[i]!;
          if (offset < dirtyOffset) continue;
          hasTombstone ||= records.isTombstone(i);
          if (!records.hasKey(i)) {
            this.#keylessCount++;
          } else if (!keys.put(hashes[i]!, records.data, keyStarts[i]!, keyEnds[i]!, offset)) {
            this.#mappedUntil = offset;
            return false;
          }
        }
      }
    }
    this.#anchors.mapped(batch);
    outline.add(batch, position, hasTombstone);
    return true;
  }

  #filterBatch(batch: Uint8Array, position: number, stride: FilterStride, output: Output | undefined): boolean {
    const filter = this.#filter!;
    const isLast = stride.keepsLastBatch && position + batch.length === this.#source.sizeBytes;
    const verdict = filter.judge(batch, this.#aborted.includes(batch), isLast);
    if (output === undefined && verdict !== "keep") return false;
    filter.passed(batch, verdict);
    return output === undefined || verdict === "drop" || output.add(verdict === "keep" ? batch : verdict);
  }

  /** A batch that `visit` refuses halts the walk. */
  #read(endPosition: number, visit: Visit): void {
    this.#reader.read(endPosition, (batch, position) => {
      if (this.#records.openedBytes >= this.#plainLimit) return false;
      this.#isHalted = !visit(batch, position);
      return !this.#isHalted;
    });
  }

  #step({ path, isFirst, stepBytes }: Stride, output: Output | undefined, work: () => void): Advance {
    const reader = this.#reader;
    if (isFirst) reader.start(this.#source);
    this.#isHalted = false;
    this.#plainLimit = this.#records.openedBytes + MAX_PLAIN_BYTES_PER_STEP;
    reader.step(path, stepBytes, output, work);
    const { position, readBytes, isDamaged } = reader;
    const [headers, writtenBytes] = [output?.headers.written() ?? NO_BYTES, output?.writtenBytes ?? 0];
    return { position, readBytes, writtenBytes, headers, isHalted: this.#isHalted, isDamaged };
  }
}

function stretchBytesFor({ windowBytes, dirtyBytes, keyMapBytes }: PassInput): number {
  const maxCount = (keyMapBytes * OUTLINE_SHARE) / STRETCH_MEMORY_BYTES;
  return Math.ceil(Math.max(Math.min(WORTH_SKIPPING_BYTES, windowBytes / 16), dirtyBytes / maxCount));
}

export const compactionJob: LongJob<PassInput, Pass> = {
  name: "compact",
  start: (input, disk) => new Pass(input, disk),
};
