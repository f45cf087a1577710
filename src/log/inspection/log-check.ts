import { join } from "node:path";
import type { Disk } from "../../base/disk.ts";
import { unlessMissing } from "../../base/files.ts";
import { batchSizeOf, baseOffsetOf, lastOffsetOf, leaderEpochOf } from "../../protocol/records/batch.ts";
import { Epochs, hasLikelyEpoch } from "../epochs.ts";
import { Indexes } from "../segment/indexes.ts";
import { segmentBaseOffsets, segmentFileName, type SegmentSuffix, swapFileName } from "../names.ts";
import type { SavedLog, SavedSegment } from "../checkpoint/saved-state.ts";
import { type BadRange, type Boundary, Survey } from "../damage/survey.ts";
import { mayBeTorn } from "../recovery/torn-write.ts";
import { type FileSource, withFile } from "./file-source.ts";
import { damageIn, type Finding } from "./finding.ts";
import type { JournalView } from "./journal-view.ts";
import type { LogSnapshot } from "./snapshot.ts";

/** Counts what has been found sound so far. */
export interface Tally {
  batchCount: number;
  sizeBytes: number;
}

/** Bytes after the end of a closed segment. They hold no offsets. */
export function surplusOf(sizeBytes: number, onDiskBytes: number | undefined, endOffset: number): BadRange | undefined {
  if (onDiskBytes === undefined || onDiskBytes <= sizeBytes) return undefined;
  const reason = "the file is longer than the checkpoint says";
  return { fromPosition: sizeBytes, toPosition: onDiskBytes, fromOffset: endOffset, nextOffset: endOffset, reason };
}

/** Reads one log's files, and judges them as the broker would. */
export class LogCheck {
  readonly #disk: Disk;
  readonly #log: LogSnapshot;
  readonly #tally: Tally;
  readonly #findings: Finding[] = [];

  constructor(disk: Disk, log: LogSnapshot, tally: Tally) {
    this.#disk = disk;
    this.#log = log;
    this.#tally = tally;
  }

  /** `wanted` can leave out closed segments, by their base offsets. */
  async run(wanted: (baseOffset: number) => boolean): Promise<Finding[]> {
    const { known } = this.#log;
    const baseOffsets = baseOffsetsIn(this.#disk, this.#log.path);
    if (known === undefined) {
      for (const [i, baseOffset] of baseOffsets.entries()) {
        if (wanted(baseOffset)) await this.#checkAlone(baseOffset, baseOffsets[i + 1] ?? Infinity);
      }
      return this.#findings;
    }
    const { saved, journal } = known;
    for (const [i, segment] of saved?.segments.entries() ?? []) {
      if (wanted(segment.baseOffset)) await this.#checkSaved(saved!, segment, saved!.segments[i + 1]);
    }
    if (saved?.hasUncutFiles !== true) await this.#checkTail(saved, journal, baseOffsets);
    return this.#findings;
  }

  async #checkAlone(baseOffset: number, endOffset: number): Promise<void> {
    const path = this.#pathOf(baseOffset, ".log");
    await withFile(this.#disk, path, async (file) => {
      const sizeBytes = file.sizeBytes ?? 0;
      await new Survey(file, { baseOffset, endOffset, sizeBytes, hasGaps: true }).run({
        batch: this.#epochWatch(path, -1),
        damage: (range) => {
          if (range.nextOffset < Infinity) this.#findings.push(damageIn(path, range));
          else this.#notice(path, `${range.reason}, which at the end of a log may be an unfinished write`, range);
        },
      });
    });
  }

  async #checkSaved(log: SavedLog, segment: SavedSegment, next: SavedSegment | undefined): Promise<void> {
    const { baseOffset, sizeBytes, hasGaps } = segment;
    if (sizeBytes === 0) return;
    const swapPath = join(this.#log.path, swapFileName(baseOffset, segment.revision));
    const path = this.#disk.sizeOf(swapPath) === undefined ? this.#pathOf(baseOffset, ".log") : swapPath;
    const indexes = await this.#checkIndexes(segment);
    const epochs = new Epochs(log.epochs);
    const endOffset = next?.baseOffset ?? log.endOffset;
    const ranges: BadRange[] = [];
    await withFile(this.#disk, path, async (file) => {
      const lastOffsetAt = (position: number): number | undefined => indexes.lastOffsetAt(position, baseOffset);
      const epochAt = (offset: number): number | undefined => epochs.epochAt(offset);
      await new Survey(file, { baseOffset, endOffset, sizeBytes, hasGaps, lastOffsetAt, epochAt }).run({
        batch: (bytes, at) => this.#count(bytes, at),
        damage: (range) =>
          ranges.push(file.sizeBytes === undefined ? { ...range, reason: "the file is missing" } : range),
      });
      const isUncut = log.hasUncutFiles && next === log.segments.at(-1);
      const surplus = next === undefined || isUncut ? undefined : surplusOf(sizeBytes, file.sizeBytes, endOffset);
      if (surplus !== undefined) ranges.push(surplus);
    });
    this.#findings.push(...ranges.map((range) => damageIn(path, range)));
    for (const { fromPosition, toPosition } of segment.damages) {
      if (ranges.some((range) => range.fromPosition < toPosition && fromPosition < range.toPosition)) continue;
      const reason = `the bytes from ${fromPosition} are sound now, but the broker found them damaged and still refuses them`;
      this.#findings.push({ severity: "damage", path, reason });
    }
  }

  /** Returns the indexes, with the sound ones loaded. */
  async #checkIndexes(segment: SavedSegment): Promise<Indexes> {
    const indexes = new Indexes(segment.indexes);
    for (const file of indexes.files) {
      if (file === indexes.aborts && file.count === 0) continue;
      const path = this.#pathOf(segment.baseOffset, file.layout.suffix);
      const entries = await withFile(this.#disk, path, async (source) => {
        const isThere = source.sizeBytes !== undefined;
        const sound = file.savedEntriesIn(await source.readAsync(new Uint8Array(file.savedBytes), 0));
        if (!isThere || !sound) this.#notice(path, `it is ${isThere ? "bad" : "missing"}, and the broker rebuilds it`);
        return sound;
      });
      if (entries !== undefined) file.load(entries);
    }
    return indexes;
  }

  /** Past the checkpoint, the same rules as in recovery tell damage from a torn tail. */
  async #checkTail(saved: SavedLog | undefined, journal: JournalView, onDisk: readonly number[]): Promise<void> {
    const last = saved?.segments.at(-1);
    const baseOffsets = [...new Set([...onDisk, ...journal.pieces.keys()])].sort((a, b) => a - b);
    let from = { position: last?.sizeBytes ?? 0, offset: saved?.endOffset ?? 0 };
    for (let baseOffset: number | undefined = last?.baseOffset ?? 0; baseOffset !== undefined;) {
      const base: number = baseOffset;
      const path = this.#pathOf(base, ".log");
      baseOffset = await withFile(this.#disk, path, async (file): Promise<number | undefined> => {
        const source = journal.over(file, base);
        const ranges = await this.#surveyTail(source, path, base, from, saved?.epochs.at(-1)?.epoch ?? -1);
        const next = baseOffsets.find((it) => it > base && it >= ranges.at(-1)!.fromOffset);
        for (const range of ranges) {
          if (!(await this.#goesOnAfter(range, source, path, next ?? Infinity, journal.durableOffset)))
            return undefined;
        }
        return next;
      });
      from = { position: 0, offset: baseOffset ?? 0 };
    }
  }

  /** The last range, which may have no bytes, runs to an unknown offset. */
  async #surveyTail(
    source: FileSource,
    path: string,
    baseOffset: number,
    from: Boundary,
    epoch: number,
  ): Promise<BadRange[]> {
    const facts = { baseOffset, endOffset: Infinity, sizeBytes: source.sizeBytes ?? 0, hasGaps: false };
    const survey = new Survey(source, facts, from);
    const ranges: BadRange[] = [];
    await survey.run({ batch: this.#epochWatch(path, epoch), damage: (range) => ranges.push(range) });
    const { position, offset } = survey;
    if (offset === Infinity) return ranges;
    const reason = source.sizeBytes === undefined ? "the file is missing" : "the batches that follow are missing";
    return [
      ...ranges,
      { fromPosition: position, toPosition: position, fromOffset: offset, nextOffset: Infinity, reason },
    ];
  }

  /** Judges a range of the tail. Returns false if recovery would end the log there. */
  async #goesOnAfter(
    range: BadRange,
    source: FileSource,
    path: string,
    nextBaseOffset: number,
    durableOffset: number,
  ): Promise<boolean> {
    const { fromPosition, toPosition, fromOffset } = range;
    const goesOnAt = Math.min(range.nextOffset, nextBaseOffset);
    if (goesOnAt === fromOffset && fromPosition === toPosition) return true;
    const isChanged =
      fromOffset >= durableOffset &&
      goesOnAt < Infinity &&
      !(await mayBeTorn(source, { ...range, nextOffset: goesOnAt }, source.sizeBytes ?? toPosition));
    const nextOffset = isChanged ? goesOnAt : Math.min(goesOnAt, durableOffset);
    if (fromOffset < nextOffset) this.#findings.push(damageIn(path, { ...range, nextOffset }));
    if (fromOffset < nextOffset && nextOffset === goesOnAt) return true;
    if (range.nextOffset < Infinity) this.#notice(path, `${range.reason}; ${NEVER_SYNCED}`, range);
    return false;
  }

  /** Counts batches whose leader epochs are known only from each other. */
  #epochWatch(path: string, firstEpoch: number): (bytes: Uint8Array, at: number, position: number) => boolean {
    let lastEpoch = firstEpoch;
    return (bytes, at, position) => {
      const epoch = leaderEpochOf(bytes, at);
      if (hasLikelyEpoch(bytes, at, lastEpoch)) {
        lastEpoch = epoch;
      } else {
        const places = { fromPosition: position, toPosition: position + batchSizeOf(bytes, at) };
        const offsets = { fromOffset: baseOffsetOf(bytes, at), nextOffset: lastOffsetOf(bytes, at) + 1 };
        const reason = `a batch's leader epoch, ${epoch}, is out of order`;
        this.#findings.push(damageIn(path, { ...places, ...offsets, reason }));
      }
      return this.#count(bytes, at);
    };
  }

  #count(bytes: Uint8Array, at: number): true {
    this.#tally.batchCount++;
    this.#tally.sizeBytes += batchSizeOf(bytes, at);
    return true;
  }

  #notice(path: string, reason: string, range?: BadRange): void {
    this.#findings.push({ severity: "notice", path, reason, range });
  }

  #pathOf(baseOffset: number, suffix: SegmentSuffix): string {
    return join(this.#log.path, segmentFileName(baseOffset, suffix));
  }
}

const NEVER_SYNCED = "it is not known to have been synced, so a start after a crash cuts the log there";

export function baseOffsetsIn(disk: Disk, directory: string): number[] {
  return segmentBaseOffsets(unlessMissing(() => disk.list(directory)) ?? []);
}
