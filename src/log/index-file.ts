import { getInt32, getInt64, NO_BYTES, setInt32, setInt64, view } from "../base/bytes.ts";
import { crc32c } from "../base/crc32c.ts";
import type { Disk } from "../base/disk.ts";
import { readFile, writeFile } from "../base/files.ts";
import { countBefore } from "../base/search.ts";

/** Saved entries that stay in memory, so that readers near the end of the log load nothing. */
const RECENT_ENTRIES = 32;

/** What a checkpoint remembers of an index file. The file is never synced: it is rebuilt if it does not match. */
export interface IndexSummary {
  readonly count: number;
  readonly crc: number;
}

/** Ascending keys, each with a 32-bit value, in Kafka's layout. Memory holds the newest entries, or all of them. */
export class IndexFile {
  count: number;
  readonly entryBytes: number;
  readonly #keyBytes: 4 | 8;
  #saved: IndexSummary;
  /** The number of the first entry in memory. */
  #first: number;
  #entries: Uint8Array = NO_BYTES;

  constructor(keyBytes: 4 | 8, saved: IndexSummary = { count: 0, crc: 0 }) {
    this.#keyBytes = keyBytes;
    this.entryBytes = keyBytes + 4;
    this.#saved = saved;
    this.count = this.#first = saved.count;
  }

  get saved(): IndexSummary {
    return this.#saved;
  }

  get isWhole(): boolean {
    return this.#first === 0;
  }

  get memoryBytes(): number {
    return this.#entries.length;
  }

  add(key: number, value: number): void {
    const at = this.#at(this.count++);
    if (at === this.#entries.length) {
      const larger = new Uint8Array(Math.max(4 * this.entryBytes, at * 2));
      larger.set(this.#entries);
      this.#entries = larger;
    }
    if (this.#keyBytes === 4) setInt32(this.#entries, at, key);
    else setInt64(this.#entries, at, key);
    setInt32(this.#entries, at + this.#keyBytes, value);
  }

  /** How many entries have a key below this one, or undefined if those in memory cannot tell. */
  countBelow(key: number): number | undefined {
    const first = this.#first;
    const inMemory = countBefore(this.count - first, (i) => this.#keyAt(first + i) < key);
    return inMemory === 0 && first > 0 ? undefined : first + inMemory;
  }

  valueAt(entry: number): number {
    return getInt32(this.#entries, this.#at(entry) + this.#keyBytes);
  }

  save(disk: Disk, path: string): void {
    const added = this.#range(this.#saved.count, this.count);
    writeFile(disk, path, added, this.#saved.count * this.entryBytes);
    this.#saved = { count: this.count, crc: crc32c(added, this.#saved.crc) };
  }

  /** The saved entries, or undefined if the file does not hold them. */
  async readSaved(disk: Disk, path: string): Promise<Uint8Array | undefined> {
    const sizeBytes = this.#saved.count * this.entryBytes;
    if (sizeBytes === 0) return NO_BYTES;
    const bytes = (await readFile(disk, path))?.subarray(0, sizeBytes);
    return bytes?.length === sizeBytes && crc32c(bytes) === this.#saved.crc ? bytes : undefined;
  }

  load(savedEntries: Uint8Array): void {
    this.#entries = Buffer.concat([savedEntries, this.#range(this.#saved.count, this.count)]);
    this.#first = 0;
  }

  /** Puts rebuilt entries in the place of the saved ones. All are then unsaved. */
  replaceSaved(rebuilt: IndexFile): void {
    const unsavedCount = this.count - this.#saved.count;
    const overlaps = unsavedCount > 0 ? this.#keyAt(this.#saved.count) : Infinity;
    const keptCount = rebuilt.countBelow(overlaps)!;
    this.load(rebuilt.#range(0, keptCount));
    this.count = keptCount + unsavedCount;
    this.#saved = { count: 0, crc: 0 };
  }

  unload(): void {
    const first = Math.max(this.#first, this.#saved.count - RECENT_ENTRIES);
    if (first === this.#first) return;
    this.#entries = this.#range(first, this.count).slice();
    this.#first = first;
  }

  #keyAt(entry: number): number {
    const at = this.#at(entry);
    return this.#keyBytes === 4 ? getInt32(this.#entries, at) : getInt64(this.#entries, at);
  }

  #at(entry: number): number {
    return (entry - this.#first) * this.entryBytes;
  }

  #range(from: number, to: number): Uint8Array {
    return view(this.#entries, this.#at(from), this.#at(to));
  }
}
