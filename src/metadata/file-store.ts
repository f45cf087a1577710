import { dirname, join } from "node:path";
import { KIB } from "../base/bytes.ts";
import type { Disk, Fd } from "../base/disk.ts";
import { assert, messageOf, StartError, systemCode } from "../base/errors.ts";
import { readFile } from "../base/files.ts";
import type { Host } from "../base/host.ts";
import type { Logger } from "../base/logger.ts";
import { decodeFile, encodeEntry, encodeFile, encodeMark, markPosition, type MarkSlot } from "./file-format.ts";
import { type MetadataStore, type StoreEntry, StoreError, UncertainStoreError } from "./store.ts";

/** The entries after a snapshot may grow to its size, or to this. Rewriting then costs a constant per byte appended. */
const MIN_BYTES_BETWEEN_SNAPSHOTS = 256 * KIB;

export function metadataLogPath(directory: string): string {
  return join(directory, "metadata.log");
}

/** A lone broker's metadata log: one file, which each snapshot replaces whole. */
export class FileMetadataStore implements MetadataStore {
  readonly location: string;
  readonly failure: Promise<unknown>;
  #fail!: (cause: unknown) => void;
  readonly #disk: Disk;
  readonly #logger: Logger;
  /** Undefined until the first entry makes the file. */
  #fd: Fd | undefined;
  #sizeBytes = 0;
  #sequence = 0;
  #spareSlot: MarkSlot = 0;
  #snapshotDueAtBytes = Infinity;
  #recovered: StoreEntry[] = [];
  #follower: ((entry: StoreEntry) => void) | undefined;
  /** Set for good by a failed sync, after which nobody knows what the disk holds. */
  #offline: StoreError | undefined;

  /** The directory's parent must exist durably, and be locked. Throws `StartError`. */
  static async open(host: Pick<Host, "disk" | "logger">, directory: string): Promise<MetadataStore> {
    const store = new FileMetadataStore(host, metadataLogPath(directory));
    try {
      await store.#recover();
      return store;
    } catch (cause) {
      await store.close();
      throw new StartError("DATA_DIR_UNUSABLE", `Cannot use ${store.location}: ${messageOf(cause)}.`, { cause });
    }
  }

  private constructor({ disk, logger }: Pick<Host, "disk" | "logger">, path: string) {
    this.location = path;
    this.failure = new Promise((resolve) => (this.#fail = resolve));
    this.#disk = disk;
    this.#logger = logger;
  }

  get wantsSnapshot(): boolean {
    return this.#sizeBytes >= this.#snapshotDueAtBytes;
  }

  async follow(follower: (entry: StoreEntry) => void): Promise<void> {
    this.#follower = follower;
    for (const entry of this.#recovered.splice(0)) follower(entry);
  }

  async append(lastSequence: number, bytes: Buffer): Promise<boolean> {
    if (this.#offline !== undefined) throw this.#offline;
    if (lastSequence !== this.#sequence) return false;
    const entry = { sequence: lastSequence + 1, bytes };
    // The first change is all that there is, so it is its own snapshot.
    await (this.#fd === undefined ? this.#replace(entry) : this.#extend(this.#fd, encodeEntry(entry)));
    this.#sequence = entry.sequence;
    this.#follower?.(entry);
    return true;
  }

  async snapshot(entry: StoreEntry): Promise<void> {
    if (this.#offline !== undefined) throw this.#offline;
    assert(entry.sequence === this.#sequence, "a snapshot covers the whole file");
    // Should this one fail, the next try waits as long again.
    this.#planSnapshot(this.#sizeBytes);
    await this.#replace(entry);
  }

  async close(): Promise<void> {
    if (this.#fd !== undefined) this.#disk.close(this.#fd);
    this.#fd = undefined;
    this.#offline = new StoreError("The broker is stopping.");
  }

  async #recover(): Promise<void> {
    const disk = this.#disk;
    const directory = dirname(this.location);
    const file = await readFile(disk, this.location);
    if (file === undefined) {
      disk.makeDirectory(directory);
      return disk.syncDirectory(dirname(directory));
    }
    const { entries, syncedBytes, intactBytes, spareSlot } = decodeFile(file);
    const fd = (this.#fd = disk.open(this.location, "existing"));
    if (intactBytes < file.length) {
      disk.truncate(fd, intactBytes);
      this.#logger.warn(`Cut ${file.length - intactBytes} bytes of an unfinished change from ${this.location}.`);
    }
    // The last entry, or the file's name, may be in the page cache alone. Pages whose sync once failed count as
    // clean, so only writing them again makes this sync cover them.
    if (syncedBytes < intactBytes) disk.write(fd, [file.subarray(syncedBytes, intactBytes)], syncedBytes);
    await disk.sync(fd);
    await disk.syncDirectory(directory);
    this.#recovered = entries;
    this.#sequence = entries.at(-1)!.sequence;
    this.#spareSlot = spareSlot;
    this.#markSynced(fd, intactBytes);
    this.#planSnapshot(entries[0]!.bytes.length);
  }

  async #extend(fd: Fd, entry: Buffer): Promise<void> {
    try {
      this.#disk.write(fd, [entry], this.#sizeBytes);
    } catch (cause) {
      this.#cutBack(fd);
      throw this.#failed(cause);
    }
    try {
      await this.#disk.sync(fd);
    } catch (cause) {
      this.#cutBack(fd);
      throw this.#goOffline(cause);
    }
    this.#markSynced(fd, this.#sizeBytes + entry.length);
  }

  /** Up to the rename, a failure leaves the old file in use and unharmed. */
  async #replace(snapshot: StoreEntry): Promise<void> {
    const disk = this.#disk;
    const file = encodeFile(snapshot);
    const temporary = `${this.location}.tmp`;
    let fd: Fd | undefined;
    try {
      fd = disk.open(temporary, "create");
      disk.truncate(fd, 0);
      disk.write(fd, [file], 0);
      await disk.sync(fd);
      disk.rename(temporary, this.location);
    } catch (cause) {
      if (fd !== undefined) disk.close(fd);
      await disk.remove(temporary).catch((error: unknown) => this.#note(error));
      throw this.#failed(cause);
    }
    const replaced = this.#fd;
    this.#fd = fd;
    this.#sizeBytes = file.length;
    this.#planSnapshot(file.length);
    try {
      if (replaced !== undefined) disk.close(replaced);
      await disk.syncDirectory(dirname(this.location));
    } catch (cause) {
      throw this.#goOffline(cause);
    }
  }

  #planSnapshot(snapshotBytes: number): void {
    this.#snapshotDueAtBytes = snapshotBytes + Math.max(snapshotBytes, MIN_BYTES_BETWEEN_SNAPSHOTS);
  }

  /** Follows a sync, and is not waited for: a mark that lags only vouches for less. */
  #markSynced(fd: Fd, sizeBytes: number): void {
    this.#sizeBytes = sizeBytes;
    try {
      this.#disk.write(fd, [encodeMark(sizeBytes)], markPosition(this.#spareSlot));
      this.#spareSlot = this.#spareSlot === 0 ? 1 : 0;
    } catch (error) {
      this.#note(error);
    }
  }

  /** Takes back a failed entry. If this fails too, the next entry or the next start deals with the remains. */
  #cutBack(fd: Fd): void {
    try {
      this.#disk.truncate(fd, this.#sizeBytes);
    } catch (error) {
      this.#note(error);
    }
  }

  #note(cause: unknown): void {
    this.#logger.warn(`Cannot write to ${this.location}: ${messageOf(cause)}.`);
  }

  #failed(cause: unknown): StoreError {
    this.#note(cause);
    return new StoreError(`The broker cannot write its metadata (${systemCode(cause) ?? "I/O error"}).`, { cause });
  }

  #goOffline(cause: unknown): StoreError {
    this.#logger.error(`Cannot sync ${this.location}, so metadata is read-only until a restart: ${messageOf(cause)}.`);
    this.#offline = new StoreError("The broker's metadata is read-only since a disk sync failed.", { cause });
    this.#fail(cause);
    return new UncertainStoreError(this.#offline.message, { cause });
  }
}
