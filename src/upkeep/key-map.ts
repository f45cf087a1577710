import { GIB, MIB } from "../base/bytes.ts";
import { GROUP_RECORDS, type RecordGroup } from "./record-group.ts";

export type KeyHash = (bytes: DataView, start: number, end: number) => number;

/** An entry is its record's offset, less that of the first record; the key's length; and the key, padded to a word. */
const ENTRY_HEAD_WORDS = 2;
/** A slot is a key's hash, and one more than the word at which its entry starts. */
const SLOT_WORDS = 2;
const MAX_LOAD = 0.75;
const FIRST_SLOTS = 256;
const FIRST_ENTRY_WORDS = 1024;
/** A smaller map stays in the processor's cache. */
const PREFETCH_FROM_BYTES = MIB;
/** Keeps every index, and every difference of offsets, within 31 bits. */
const MAX_BUDGET_BYTES = 2 * GIB;

/**
 * The newest offset of each key in a stretch of a log. It holds the keys themselves, so a collision of hashes costs
 * only time. It starts small, and grows to its budget: a quarter for slots, a sixteenth for a bit per offset, and the
 * rest for entries.
 */
export class KeyMap {
  /** Takes what `prefetch` reads, so that the compiler cannot leave the reads out. */
  prefetched = 0;
  readonly #found = new Int32Array(GROUP_RECORDS);
  readonly #hashes = new Int32Array(GROUP_RECORDS);
  readonly #hash: KeyHash;
  readonly #maxSlots: number;
  readonly #maxEntryWords: number;
  readonly #maxSpan: number;
  #slots = new Int32Array(0);
  #words = new Int32Array(0);
  #usedWords = 0;
  #count = 0;
  #firstOffset = 0;
  #span = 0;
  #newest = new Uint8Array(0);

  constructor(budgetBytes: number, hash: KeyHash) {
    const bytes = Math.min(budgetBytes, MAX_BUDGET_BYTES);
    this.#hash = hash;
    this.#maxSlots = Math.max(2, 2 ** Math.floor(Math.log2(bytes / 4 / (4 * SLOT_WORDS))));
    this.#maxSpan = Math.floor(bytes / 16) * 8;
    this.#maxEntryWords = Math.floor((bytes - this.#maxSlots * 4 * SLOT_WORDS - this.#maxSpan / 8) / 4);
    this.#resizeSlots(Math.min(FIRST_SLOTS, this.#maxSlots));
  }

  get memoryBytes(): number {
    return this.#slots.byteLength + this.#words.byteLength + this.#newest.byteLength;
  }

  /**
   * Brings what lookups of these keys will need into the processor's cache. A lookup waits for memory twice, which is
   * most of its cost; here no read depends on the one before, so the waits overlap. Returns their hashes, by
   * index, which last until the next call.
   */
  prefetch({ data, count, keyStarts, keyEnds }: RecordGroup): Int32Array {
    const [slots, words, hashes, found] = [this.#slots, this.#words, this.#hashes, this.#found];
    const mask = slots.length - SLOT_WORDS;
    for (let i = 0; i < count; i++) hashes[i] = this.#hash(data, keyStarts[i]!, keyEnds[i]!);
    if (4 * (slots.length + words.length) < PREFETCH_FROM_BYTES) return hashes;
    let sum = 0;
    for (let i = 0; i < count; i++) sum ^= slots[(hashes[i]! << 1) & mask]!;
    for (let i = 0; i < count; i++) {
      const hash = hashes[i]!;
      let slot = (hash << 1) & mask;
      while (slots[slot + 1] !== 0 && slots[slot] !== hash) slot = (slot + SLOT_WORDS) & mask;
      found[i] = slots[slot + 1]!;
    }
    for (let i = 0; i < count; i++) sum ^= words[found[i]!]!;
    this.prefetched = sum;
    return hashes;
  }

  /** Offsets ascend. Returns false if there is no room, which there always is for the first key. */
  put(hash: number, bytes: DataView, start: number, end: number, offset: number): boolean {
    if (this.#count === 0) this.#firstOffset = offset;
    else if (offset - this.#firstOffset >= this.#maxSpan) return false;
    const found = this.#slots[this.#slotOf(hash, bytes, start, end) + 1]!;
    const entry = found > 0 ? found - 1 : this.#add(hash, bytes, start, end);
    if (entry < 0) return false;
    const delta = (offset - this.#firstOffset) | 0;
    this.#words[entry] = delta;
    this.#span = delta + 1;
    return true;
  }

  has(hash: number, bytes: DataView, start: number, end: number): boolean {
    return this.#slots[this.#slotOf(hash, bytes, start, end) + 1]! > 0;
  }

  /** Ends the puts. The records that were put can then be judged by their offsets, with no look at their keys. */
  seal(): void {
    const words = this.#words;
    const newest = (this.#newest = new Uint8Array((this.#span + 7) >> 3));
    for (let entry = 0; entry < this.#usedWords; entry += entryWords(words[entry + 1]!)) {
      newest[words[entry]! >> 3]! |= 1 << (words[entry]! & 7);
    }
  }

  /** Whether a record at that offset was put, and none with its key after it. */
  isNewest(offset: number): boolean {
    const delta = offset - this.#firstOffset;
    return delta >= 0 && delta < this.#span && (this.#newest[delta >> 3]! & (1 << (delta & 7))) !== 0;
  }

  countNewest(fromOffset: number, toOffset: number): number {
    const newest = this.#newest;
    const end = Math.min(toOffset - this.#firstOffset, this.#span);
    let count = 0;
    for (let delta = Math.max(0, fromOffset - this.#firstOffset); delta < end; delta++) {
      count += (newest[delta >> 3]! >> (delta & 7)) & 1;
    }
    return count;
  }

  /** The slot that has the key, or the free one where it belongs. */
  #slotOf(hash: number, bytes: DataView, start: number, end: number): number {
    const slots = this.#slots;
    const mask = slots.length - SLOT_WORDS;
    for (let slot = (hash << 1) & mask; ; slot = (slot + SLOT_WORDS) & mask) {
      const found = slots[slot + 1]!;
      if (found === 0 || (slots[slot] === hash && this.#holds(found - 1, bytes, start, end))) return slot;
    }
  }

  #holds(entry: number, bytes: DataView, start: number, end: number): boolean {
    const words = this.#words;
    if (words[entry + 1] !== end - start) return false;
    for (let at = start, i = entry + ENTRY_HEAD_WORDS; at < end; at += 4, i++) {
      if (words[i] !== wordAt(bytes, at, end)) return false;
    }
    return true;
  }

  /** Returns the new entry, or -1. */
  #add(hash: number, bytes: DataView, start: number, end: number): number {
    const entry = this.#usedWords;
    const usedWords = entry + entryWords(end - start);
    const slotCount = this.#slots.length / SLOT_WORDS;
    if (this.#count > 0 && usedWords > this.#maxEntryWords) return -1;
    if (this.#count + 1 > slotCount * MAX_LOAD) {
      if (slotCount === this.#maxSlots) return -1;
      this.#resizeSlots(slotCount * 2);
    }
    if (usedWords > this.#words.length) this.#growEntries(usedWords);
    const words = this.#words;
    for (let at = start, i = entry + ENTRY_HEAD_WORDS; at < end; at += 4, i++) words[i] = wordAt(bytes, at, end);
    words[entry + 1] = end - start;
    this.#place(hash, entry + 1);
    this.#usedWords = usedWords;
    this.#count++;
    return entry;
  }

  #place(hash: number, reference: number): void {
    const slots = this.#slots;
    const mask = slots.length - SLOT_WORDS;
    let slot = (hash << 1) & mask;
    while (slots[slot + 1] !== 0) slot = (slot + SLOT_WORDS) & mask;
    slots[slot] = hash;
    slots[slot + 1] = reference;
  }

  #resizeSlots(count: number): void {
    const old = this.#slots;
    this.#slots = new Int32Array(count * SLOT_WORDS);
    for (let slot = 0; slot < old.length; slot += SLOT_WORDS) {
      if (old[slot + 1] !== 0) this.#place(old[slot]!, old[slot + 1]!);
    }
  }

  #growEntries(neededWords: number): void {
    const doubled = Math.max(FIRST_ENTRY_WORDS, this.#words.length * 2);
    const words = new Int32Array(Math.max(neededWords, Math.min(doubled, this.#maxEntryWords)));
    words.set(this.#words);
    this.#words = words;
  }
}

/** Four bytes of a key, or those that are left of it. */
function wordAt(bytes: DataView, at: number, end: number): number {
  if (at + 4 <= end) return bytes.getInt32(at, true);
  let word = 0;
  for (let i = at; i < end; i++) word = (word << 8) | bytes.getUint8(i);
  return word;
}

function entryWords(keyBytes: number): number {
  return ENTRY_HEAD_WORDS + ((keyBytes + 3) >> 2);
}

/** With a seed that producers do not know, they cannot choose keys that collide. */
export function seededHash(seed: number): KeyHash {
  return (bytes, start, end) => {
    let hash = seed ^ (end - start);
    for (let at = start; at < end; at += 4) hash = mix(hash ^ wordAt(bytes, at, end));
    return hash;
  };
}

/** The last step of MurmurHash3. */
function mix(value: number): number {
  let hash = Math.imul(value ^ (value >>> 16), 0x85ebca6b | 0);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35 | 0);
  return hash ^ (hash >>> 16);
}
