import { dirname, join } from "node:path";
import { KIB } from "../base/bytes.ts";
import type { Clock } from "../base/clock.ts";
import type { Disk, Fd } from "../base/disk.ts";
import { assert, messageOf, StartError, systemCode } from "../base/errors.ts";
import { readFile } from "../base/files.ts";
import type { Host } from "../base/host.ts";
import type { Logger } from "../base/logger.ts";
import { inSlices } from "../base/steps.ts";
import {
  decodeFile,
  encodeEntry,
  encodeFile,
  encodeMark,
  type FileKind,
  markPosition,
  type MarkSlot,
} from "./file-format.ts";
import { LoneLeases } from "./leases.ts";
import {
  type Follower,
  type MetadataStore,
  type StoreEntry,
  STOPPING,
  StoreError,
  UncertainStoreError,
} from "./store.ts";

export function metadataLogPath(directory: string): string {
  return join(directory, "metadata.log");
}

/** A lone broker's metadata log, or a clustered broker's copy of the shared one: one file, which each snapshot replaces whole. */
export class FileMetadataStore implements MetadataStore {
  readonly location: string;
  readonly isShared = false;
  readonly leases = new LoneLeases();
  readonly failure: Promise<Error>;
  #fail!: (cause: Error) => void;
  readonly #clock: Clock;
  readonly #disk: Disk;
  readonly #logger: Logger;
  /** Undefined until the first entry makes the file. */
  #fd: Fd | undefined;
  #sizeBytes = 0;
  #sequence = 0;
  #spareSlot: MarkSlot = 0;
  #snapshotDueAtBytes = Infinity;
  #recovered: StoreEntry[] = [];
  #kind: FileKind | undefined;
  #follower: Follower | undefined;
  /** The snapshot under way, which the next write waits for. It never rejects. */
  #shortening: Promise<void> | undefined;
  /** Set for good by a failed sync, after which nobody knows what the disk holds. */
  #offline: StoreError | undefined;

  /** The directory's parent must exist durably, and be locked. Throws `StartError`. */
  static async open(host: Pick<Host, "clock" | "disk" | "logger">, directory: string): Promise<FileMetadataStore> {
    const store = new FileMetadataStore(host, metadataLogPath(directory));
    try {
      await store.#recover();
      return store;
    } catch (cause) {
      await store.close();
      throw new StartError("DATA_DIR_UNUSABLE", `Cannot use ${store.location}: ${messageOf(cause)}.`, { cause });
    }
  }

  private constructor({ clock, disk, logger }: Pick<Host, "clock" | "disk" | "logger">, path: string) {
    this.location = path;
    this.failure = new Promise((resolve) => (this.#fail = resolve));
    this.#clock = clock;
    this.#disk = disk;
    this.#logger = logger;
  }

  /** The entries after a snapshot may grow to its size, or to 256 KiB. Rewriting then costs a constant per byte appended. */
  bytesBetweenSnapshots(snapshotBytes: number): number {
    return Math.max(snapshotBytes, 256 * KIB);
  }

  /** Whose the file is. Undefined until there is one. */
  get kind(): FileKind | undefined {
    return this.#kind;
  }

  async follow(follower: Follower): Promise<void> {
    this.#follower = follower;
    this.#recovered.splice(0).forEach((entry, index) => follower.apply(entry, index === 0));
  }

  async catchUp(): Promise<void> {}

  async append(lastSequence: number, bytes: Buffer): Promise<boolean> {
    await this.#ready();
    if (lastSequence !== this.#sequence) return false;
    const entry = { sequence: lastSequence + 1, bytes };
    // The first change is all that there is, so it is its own snapshot.
    await (this.#fd === undefined ? this.restart(entry, "lone") : this.extend([entry]));
    return true;
  }

  /** Adds the entries that follow the last, with one sync, and then applies them. Rejects with `StoreError`. */
  async extend(entries: readonly StoreEntry[]): Promise<void> {
    await this.#ready();
    assert(this.#fd !== undefined && entries[0]?.sequence === this.#sequence + 1, "entries follow without a gap");
    await this.#extend(this.#fd, Buffer.concat(entries.map(encodeEntry)));
    this.#sequence += entries.length;
    for (const entry of entries) this.#follower?.apply(entry, false);
    if (this.#sizeBytes >= this.#snapshotDueAtBytes) this.#shortening = this.#shorten();
  }

  /** Replaces the file with the snapshot, and then applies that. Rejects with `StoreError`. */
  async restart(snapshot: StoreEntry, kind: FileKind): Promise<void> {
    await this.#ready();
    await this.#replace(snapshot, kind);
    this.#sequence = snapshot.sequence;
    this.#follower?.apply(snapshot, true);
  }

  async close(): Promise<void> {
    await this.#shortening;
    if (this.#fd !== undefined) this.#disk.close(this.#fd);
    this.#fd = undefined;
    this.#offline = new StoreError(STOPPING);
  }

  async #ready(): Promise<void> {
    await this.#shortening;
    if (this.#offline !== undefined) throw this.#offline;
  }

  async #shorten(): Promise<void> {
    // Should this one fail, the next try waits as long again.
    this.#planSnapshot(this.#sizeBytes);
    try {
      const bytes = await inSlices(this.#clock, this.#follower!.capture());
      await this.#replace({ sequence: this.#sequence, bytes }, this.#kind!);
    } catch (error) {
      this.#logger.warn(`A metadata snapshot is put off: ${messageOf(error)}`);
    }
  }

  async #recover(): Promise<void> {
    const disk = this.#disk;
    const directory = dirname(this.location);
    const file = await readFile(disk, this.location);
    if (file === undefined) {
      disk.makeDirectory(directory);
      return disk.syncDirectory(dirname(directory));
    }
    const { kind, entries, syncedBytes, intactBytes, spareSlot } = decodeFile(file);
    const fd = (this.#fd = disk.open(this.location, "private"));
    if (intactBytes < file.length) {
      disk.truncate(fd, intactBytes);
      this.#logger.warn(`Cut ${file.length - intactBytes} bytes of an unfinished change from ${this.location}.`);
    }
    // The last entry, or the file's name, may be in the page cache alone. Pages whose sync once failed count as
    // clean, so only writing them again makes this sync cover them.
    if (syncedBytes < intactBytes) disk.write(fd, [file.subarray(syncedBytes, intactBytes)], syncedBytes);
    await disk.sync(fd);
    await disk.syncDirectory(directory);
    this.#kind = kind;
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
  async #replace(snapshot: StoreEntry, kind: FileKind): Promise<void> {
    const disk = this.#disk;
    const file = encodeFile(snapshot, kind);
    const temporary = `${this.location}.tmp`;
    let fd: Fd | undefined;
    try {
      fd = disk.open(temporary, "private");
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
    this.#kind = kind;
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
    this.#snapshotDueAtBytes = snapshotBytes + this.bytesBetweenSnapshots(snapshotBytes);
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
    this.#fail(cause as Error);
    return new UncertainStoreError(this.#offline.message, { cause });
  }
}
