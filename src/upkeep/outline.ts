// What the mapping read saw of a segment, from checked bytes. With the key map it tells which parts the second read
// can do without.
import { isControl, isTransactional, lastOffsetOf, recordCountOf } from "../protocol/records/batch.ts";
import type { Anchors } from "./anchors.ts";
import type { KeyMap } from "./key-map.ts";

/** Whether all of some batches go, all stay as they are, or each must be judged. */
export type Fate = "drop" | "keep" | "judge";

/** Neighbouring batches, from the end of the run before. */
export interface Run {
  readonly endPosition: number;
  readonly endOffset: number;
  readonly fate: Fate;
}

/** A stretch is where it ends, in bytes and in offsets from the segment's base; its count of records; and these. */
const STRETCH_WORDS = 4;
export const STRETCH_MEMORY_BYTES = 4 * STRETCH_WORDS;
const MAY_NOT_GO = 1;
const MAY_CHANGE = 2;

export class Outline {
  readonly #baseOffset: number;
  readonly #sizeBytes: number;
  readonly #stretchBytes: number;
  readonly #words: Uint32Array;
  #usedWords = 0;
  #endPosition = 0;

  /** All stretches but the last have at least `stretchBytes`. */
  constructor(baseOffset: number, sizeBytes: number, stretchBytes: number) {
    this.#baseOffset = baseOffset;
    this.#sizeBytes = sizeBytes;
    this.#stretchBytes = stretchBytes;
    this.#words = new Uint32Array(STRETCH_WORDS * (Math.floor(sizeBytes / stretchBytes) + 1));
  }

  /** Takes each batch in turn, from the segment's first, once all of it is mapped. */
  add(batch: Uint8Array, position: number, hasTombstone: boolean): void {
    const [words, at] = [this.#words, this.#usedWords];
    const count = recordCountOf(batch);
    const endPosition = position + batch.length;
    words[at + 2]! += count;
    if (isControl(batch)) words[at + 3]! |= MAY_NOT_GO;
    // What becomes of a marker depends on its transaction's batches, so the filter must see those that stay.
    if (hasTombstone || count === 0 || isTransactional(batch)) words[at + 3]! |= MAY_CHANGE;
    if (endPosition - this.#endPosition < this.#stretchBytes && endPosition < this.#sizeBytes) return;
    words[at] = this.#endPosition = endPosition;
    words[at + 1] = lastOffsetOf(batch) + 1 - this.#baseOffset;
    this.#usedWords += STRETCH_WORDS;
  }

  /** They may stop short of the segment's end. The last batch, which may have to stay, is never in one that goes. */
  runs(keys: KeyMap, anchors: Anchors, dirtyOffset: number): Run[] {
    const words = this.#words;
    const runs: Run[] = [];
    for (let at = 0, offset = this.#baseOffset; at < this.#usedWords; at += STRETCH_WORDS) {
      const [endPosition, endOffset, flags] = [words[at]!, this.#baseOffset + words[at + 1]!, words[at + 3]!];
      const newestCount = keys.countNewest(offset, endOffset);
      const mayGo = offset >= dirtyOffset && !(flags & MAY_NOT_GO) && endPosition < this.#sizeBytes;
      let fate: Fate = "judge";
      if (newestCount === words[at + 2] && !(flags & MAY_CHANGE)) fate = "keep";
      else if (newestCount === 0 && mayGo && !anchors.hasBetween(offset, endOffset)) fate = "drop";
      if (runs.at(-1)?.fate === fate) runs.pop();
      runs.push({ endPosition, endOffset, fate });
      offset = endOffset;
    }
    return runs;
  }
}
