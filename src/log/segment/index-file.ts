import { getInt32, getInt64, NO_BYTES, view } from "../../base/bytes.ts";
import { crc32c } from "../../base/crc32c.ts";
import type { Disk } from "../../base/disk.ts";
import { readFile, writeFile } from "../../base/files.ts";
import { countBefore } from "../../base/search.ts";
import type { SegmentSuffix } from "../names.ts";

/** Saved entries that stay in memory, so that readers near the end of the log load nothing. */
const RECENT_ENTRIES = 32;

/** What a checkpoint remembers of an index file. The file is never synced: it is rebuilt if it does not match. */
export interface IndexSummary {
  readonly count: number;
  readonly crc: number;
}

/** Where an integer lies in an entry. */
export interface Column {
  readonly at: number;
  readonly bytes: 4 | 8;
}

export function valueIn(entries: Uint8Array, entryAt: number, { at, bytes }: Column): number {
  return bytes === 4 ? getInt32(entries, entryAt + at) : getInt64(entries, entryAt + at);
}

export interface IndexLayout {
  readonly suffix: SegmentSuffix;
  readonly entryBytes: number;
  readonly key: Column;
}

/** Fixed-size entries in ascending order, in Kafka's layout. Memory holds the newest entries, or all of them. */
export class IndexFile {
  readonly layout: IndexLayout;
  count: number;
  #saved: IndexSummary;
  /** The number of the first entry in memory. */
  #first: number;
  #entries: Uint8Array = NO_BYTES;

  constructor(layout: IndexLayout, saved: IndexSummary = NOTHING_SAVED) {
    this.layout = layout;
    this.#saved = saved;
    this.count = this.#first = saved.count;
  }

  get saved(): IndexSummary {
    return this.#saved;
  }

  get savedBytes(): number {
    return this.#saved.count * this.layout.entryBytes;
  }

  get isWhole(): boolean {
    return this.#first === 0;
  }

  get memoryBytes(): number {
    return this.#entries.length;
  }

  add(entry: Uint8Array): void {
    const at = this.#at(this.count++);
    if (at === this.#entries.length) {
      const larger = new Uint8Array(Math.max(4 * entry.length, at * 2));
      larger.set(this.#entries);
      this.#entries = larger;
    }
    this.#entries.set(entry, at);
  }

  /** How many entries are below the value in an ascending column, or undefined if those in memory cannot tell. */
  countBelow(value: number, column = this.layout.key): number | undefined {
    const first = this.#first;
    const inMemory = countBefore(this.count - first, (i) => this.get(first + i, column) < value);
    return inMemory === 0 && first > 0 ? undefined : first + inMemory;
  }

  get(entry: number, column: Column): number {
    return valueIn(this.#entries, this.#at(entry), column);
  }

  save(disk: Disk, path: string): void {
    writeFile(disk, path, this.#range(this.#saved.count, this.count), this.savedBytes);
    this.countAsSaved();
  }

  countAsSaved(): void {
    this.#saved = { count: this.count, crc: crc32c(this.#range(this.#saved.count, this.count), this.#saved.crc) };
  }

  /** Has the next `save` write every entry. They must all be in memory. */
  countAsUnsaved(): void {
    this.#saved = NOTHING_SAVED;
  }

  /** The saved entries, or undefined if the file does not hold them. */
  async readSaved(disk: Disk, path: string): Promise<Uint8Array | undefined> {
    return this.savedBytes === 0 ? NO_BYTES : this.savedEntriesIn((await readFile(disk, path)) ?? NO_BYTES);
  }

  savedEntriesIn(file: Uint8Array): Uint8Array | undefined {
    const bytes = file.subarray(0, this.savedBytes);
    return bytes.length === this.savedBytes && crc32c(bytes) === this.#saved.crc ? bytes : undefined;
  }

  load(savedEntries: Uint8Array): void {
    this.#entries = Buffer.concat([savedEntries, this.#range(this.#saved.count, this.count)]);
    this.#first = 0;
  }

  /** Takes, as unsaved, another's entries that are below the value in a column. They must all be in memory. */
  copyBelow(other: IndexFile, value: number, column = this.layout.key): void {
    this.count = other.countBelow(value, column)!;
    this.#entries = new Uint8Array(other.#range(0, this.count));
  }

  /** Puts rebuilt entries in the place of the saved ones. All are then unsaved. */
  replaceSaved(rebuilt: IndexFile): void {
    const unsavedCount = this.count - this.#saved.count;
    const keptCount = rebuilt.countBelow(unsavedCount > 0 ? this.get(this.#saved.count, this.layout.key) : Infinity)!;
    this.load(rebuilt.#range(0, keptCount));
    this.count = keptCount + unsavedCount;
    this.countAsUnsaved();
  }

  unload(): void {
    const first = Math.max(this.#first, this.#saved.count - RECENT_ENTRIES);
    if (first === this.#first) return;
    this.#entries = this.#range(first, this.count).slice();
    this.#first = first;
  }

  #at(entry: number): number {
    return (entry - this.#first) * this.layout.entryBytes;
  }

  #range(from: number, to: number): Uint8Array {
    return view(this.#entries, this.#at(from), this.#at(to));
  }
}

const NOTHING_SAVED: IndexSummary = { count: 0, crc: 0 };
