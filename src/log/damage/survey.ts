// Tells a segment's sound batches from its damage. The checksum leaves out a batch's base offset and leader epoch, so
// those are held against its neighbours and against whatever else is known of the log.
import { INT32_MAX } from "../../base/bytes.ts";
import {
  BATCH_HEADER_BYTES,
  baseOffsetOf,
  batchSizeOf,
  lastOffsetOf,
  leaderEpochOf,
  MAGIC,
  magicOf,
} from "../../protocol/records/batch.ts";
import { type BatchSource, findBatchAfterDamage, looksLikeBatch, scanBatches } from "../segment/batch-scan.ts";
import type { Damage } from "../checkpoint/saved-state.ts";

export const REPAIR_ADVICE = "To set the damage aside, stop the broker and run `tailrace log verify --repair`";

/** What is known of a segment from outside its file. */
export interface SegmentFacts {
  readonly baseOffset: number;
  /** Above all its offsets. Infinite if unknown. */
  readonly endOffset: number;
  readonly sizeBytes: number;
  /** If false, each batch starts where the one before ended, and the last one ends at `endOffset`. */
  readonly hasGaps: boolean;
  /** From the offset index, for the batches that it lists. */
  lastOffsetAt?(position: number): number | undefined;
  epochAt?(offset: number): number | undefined;
}

/** A place between two batches. `offset` is left out where only the index knows it. */
export interface Boundary {
  readonly position: number;
  readonly offset?: number;
}

/** It has lost the offsets from `fromOffset` to before `nextOffset`, which may be none. */
export interface BadRange extends Damage {
  readonly fromOffset: number;
  readonly reason: string;
}

export interface Surveyor {
  /** The bytes are valid during the call only. Returns false to end the survey after this batch. */
  batch(bytes: Uint8Array, at: number, position: number): boolean;
  damage(range: BadRange): void;
}

/** Visits every sound batch and every bad range in order. It can be run again to go on from where it ended. */
export class Survey {
  position: number;
  /** The lowest offset that the next batch can have. */
  offset: number;
  readonly #source: BatchSource;
  readonly #facts: SegmentFacts;
  #knowsOffset: boolean;
  /** A batch after a gap that has been held against the ones that follow it. */
  #clearedPosition = -1;
  #isDone = false;

  constructor(source: BatchSource, facts: SegmentFacts, from: Boundary = { position: 0, offset: facts.baseOffset }) {
    this.#source = source;
    this.#facts = facts;
    this.position = from.position;
    this.offset = from.offset ?? facts.baseOffset;
    this.#knowsOffset = from.offset !== undefined;
  }

  get isDone(): boolean {
    return this.#isDone;
  }

  async run(surveyor: Surveyor): Promise<void> {
    const { sizeBytes, endOffset, hasGaps } = this.#facts;
    while (this.position < sizeBytes) {
      const stop = await this.#scan(surveyor);
      if (stop === "asked") return;
      if (stop === "after-gap") await this.#lookAhead(surveyor);
      else if (stop !== undefined) await this.#skip(surveyor, stop.reason);
      else if (this.position < sizeBytes) await this.#skip(surveyor, await this.#whyUnreadable());
    }
    if (!hasGaps && this.#knowsOffset && this.offset < endOffset && endOffset < Infinity) {
      this.#report(surveyor, "the batches are missing", sizeBytes, endOffset);
    }
    this.#isDone = true;
  }

  /** Goes over sound batches. Returns nothing at the end, and at bytes that are no batch with a good checksum. */
  async #scan(surveyor: Surveyor): Promise<"asked" | "after-gap" | { reason: string } | undefined> {
    let stop: "asked" | "after-gap" | { reason: string } | undefined;
    await scanBatches(this.#source, this.position, this.#facts.sizeBytes, (bytes, at, position) => {
      const reason = this.#faultIn(bytes, at);
      if (reason !== undefined) stop = { reason };
      else if (this.#mayOverlapNext(bytes, at)) stop = "after-gap";
      if (stop !== undefined) return false;
      this.position += batchSizeOf(bytes, at);
      this.offset = lastOffsetOf(bytes, at) + 1;
      this.#knowsOffset = true;
      if (!surveyor.batch(bytes, at, position)) stop = "asked";
      return stop === undefined;
    });
    return stop;
  }

  #faultIn(bytes: Uint8Array, at: number): string | undefined {
    const facts = this.#facts;
    const [baseOffset, lastOffset] = [baseOffsetOf(bytes, at), lastOffsetOf(bytes, at)];
    const fits =
      this.#knowsOffset && !facts.hasGaps
        ? baseOffset === this.offset
        : baseOffset >= this.offset && (facts.lastOffsetAt?.(this.position) ?? lastOffset) === lastOffset;
    if (!fits || !this.#isInside(lastOffset)) return `a batch has the wrong base offset, ${baseOffset}`;
    const epoch = leaderEpochOf(bytes, at);
    const dueEpoch = facts.epochAt?.(lastOffset) ?? epoch;
    return epoch === dueEpoch ? undefined : `a batch has leader epoch ${epoch} in place of ${dueEpoch}`;
  }

  #isInside(offset: number): boolean {
    return offset < this.#facts.endOffset && offset - this.#facts.baseOffset <= INT32_MAX;
  }

  /** A gap before a batch may be a raised base offset, which shows if the next batch starts too low. */
  #mayOverlapNext(bytes: Uint8Array, at: number): boolean {
    if (baseOffsetOf(bytes, at) === this.offset || this.position === this.#clearedPosition) return false;
    const nextAt = at + batchSizeOf(bytes, at);
    return nextAt + BATCH_HEADER_BYTES > bytes.length || baseOffsetOf(bytes, nextAt) <= lastOffsetOf(bytes, at);
  }

  async #lookAhead(surveyor: Surveyor): Promise<void> {
    const { position } = this;
    const [batch, next, third] = await headersFrom(this.#source, position, this.#facts.sizeBytes, 3);
    this.#clearedPosition = position;
    if (batch === undefined || next === undefined || this.#facts.lastOffsetAt?.(position) !== undefined) return;
    const lastOffset = lastOffsetOf(batch);
    // A next batch that leaves no room for this one is the one at fault.
    const leavesRoom = baseOffsetOf(next) > this.offset + lastOffset - baseOffsetOf(batch);
    if (baseOffsetOf(next) > lastOffset || !leavesRoom) return;
    // If only these two disagree, either may be wrong, and neither is trusted.
    const isOutvoted = third !== undefined && baseOffsetOf(third) <= lastOffset;
    const reason = `a batch's base offset, ${baseOffsetOf(batch)}, is out of order`;
    await this.#skip(surveyor, reason, isOutvoted ? this.offset : lastOffset + 1);
  }

  async #skip(surveyor: Surveyor, reason: string, lowestOffset = this.offset): Promise<void> {
    const { sizeBytes, endOffset } = this.#facts;
    const expected = (offset: number): boolean => offset >= lowestOffset && this.#isInside(offset);
    const resume = await findBatchAfterDamage(this.#source, this.position, sizeBytes, expected);
    this.#report(surveyor, reason, resume?.position ?? sizeBytes, resume?.baseOffset ?? endOffset);
  }

  #report(surveyor: Surveyor, reason: string, toPosition: number, nextOffset: number): void {
    const range = { fromPosition: this.position, toPosition, fromOffset: this.offset, nextOffset, reason };
    this.position = toPosition;
    this.offset = nextOffset;
    this.#knowsOffset = true;
    surveyor.damage(range);
  }

  async #whyUnreadable(): Promise<string> {
    const { position } = this;
    const header = await this.#source.readAsync(new Uint8Array(BATCH_HEADER_BYTES), position);
    if (header.length === 0) return "the bytes are missing";
    if (header.length < BATCH_HEADER_BYTES) return "the file ends inside a batch";
    if (magicOf(header) !== MAGIC) return "the bytes are not a batch";
    if (!looksLikeBatch(header, 0, this.#facts.sizeBytes - position)) return "a batch's length does not fit the file";
    const lastByte = await this.#source.readAsync(new Uint8Array(1), position + batchSizeOf(header) - 1);
    return lastByte.length === 0 ? "the file ends inside a batch" : "a batch fails its checksum";
  }
}

/** The headers of up to `count` batches in a row, with their checksums unchecked. */
export async function headersFrom(source: BatchSource, from: number, to: number, count: number): Promise<Uint8Array[]> {
  const headers: Uint8Array[] = [];
  for (let position = from; headers.length < count && position < to; position += batchSizeOf(headers.at(-1)!)) {
    const header = await source.readAsync(new Uint8Array(BATCH_HEADER_BYTES), position);
    if (header.length < BATCH_HEADER_BYTES || !looksLikeBatch(header, 0, to - position)) break;
    headers.push(header);
  }
  return headers;
}
