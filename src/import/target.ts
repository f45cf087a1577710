// The directory being made. Its identity is written first, under another name, and takes its real one last. Until
// then no broker starts on it, and another import may clear it.
import { join } from "node:path";
import { MIB } from "../base/bytes.ts";
import type { Disk, Fd } from "../base/disk.ts";
import { makeDirectoryDurably, writeFile } from "../base/files.ts";
import { identityPath, type Identity, identityText, UNFINISHED_IMPORT_FILE } from "../log/directory/data-directory.ts";
import { type LogId, ownerText, OWNER_FILE } from "../log/directory/partition-directory.ts";
import { isPartitionDirectoryName, partitionDirectoryName } from "../log/names.ts";
import { ImportError } from "./findings.ts";

const HARMLESS_NAMES = [".lock", "lost+found"];
/** A file this large is synced while the next ones are copied, even if one sync will cover the whole file system. */
const EARLY_SYNC_BYTES = 8 * MIB;
const MAX_SYNCS_UNDER_WAY = 16;

/** Returns what an unfinished import has left there. Throws unless the directory is free to use. */
export function leftoversIn(disk: Disk, path: string): string[] {
  const names = disk.sizeOf(path) === undefined ? [] : disk.list(path).filter((name) => !HARMLESS_NAMES.includes(name));
  const isOurs = (name: string): boolean =>
    isPartitionDirectoryName(name) || /^(metadata|journal|checkpoint(\.tmp)?)$/.test(name);
  const leftovers = names.filter((name) => name !== UNFINISHED_IMPORT_FILE);
  const foreign = leftovers.find((name) => !names.includes(UNFINISHED_IMPORT_FILE) || !isOurs(name));
  if (foreign !== undefined)
    throw new ImportError(`${path} already holds ${foreign}; import into a new or empty directory.`);
  return leftovers;
}

export class Target {
  readonly path: string;
  readonly #disk: Disk;
  readonly #unlock: () => void;
  /** Open from the start, so that a sync of the file system through it hears of every failed write. */
  readonly #marker: Fd;
  readonly #syncsAtOnce: boolean;
  readonly #folders: string[] = [];
  readonly #syncs = new Set<Promise<void>>();
  readonly #failures: unknown[] = [];

  static async claim(disk: Disk, path: string): Promise<Target> {
    leftoversIn(disk, path);
    await makeDirectoryDurably(disk, path);
    const unlock = disk.lock(join(path, ".lock"));
    if (unlock === undefined) throw new ImportError(`${path} is in use by a broker or another import.`);
    try {
      for (const name of leftoversIn(disk, path)) await disk.remove(join(path, name));
      return new Target(disk, path, unlock);
    } catch (error) {
      unlock();
      throw error;
    }
  }

  private constructor(disk: Disk, path: string, unlock: () => void) {
    this.path = path;
    this.#disk = disk;
    this.#unlock = unlock;
    this.#syncsAtOnce = disk.canSyncFileSystem(path);
    this.#marker = disk.open(join(path, UNFINISHED_IMPORT_FILE), "create");
  }

  async begin(identity: Identity): Promise<void> {
    writeFile(this.#disk, join(this.path, UNFINISHED_IMPORT_FILE), identityText(identity));
    await this.#disk.sync(this.#marker);
    await this.#disk.syncDirectory(this.path);
  }

  makeFolder({ topic, topicId, partition }: LogId): string {
    const folder = join(this.path, partitionDirectoryName(topic, partition));
    if (this.#disk.sizeOf(folder) !== undefined) {
      throw new ImportError(
        `Another topic's name differs from ${topic} only in case, which ${this.path} does not tell apart.`,
      );
    }
    this.#disk.makeDirectory(folder);
    this.#folders.push(folder);
    const fd = this.#disk.open(join(folder, OWNER_FILE), "create");
    try {
      this.#disk.write(fd, [Buffer.from(ownerText(topicId))], 0);
    } finally {
      this.syncAndClose(fd, 0);
    }
    return folder;
  }

  /** For a file that the broker can make again. */
  writeDerived(folder: string, name: string, text: string): void {
    writeFile(this.#disk, join(folder, name), Buffer.from(text));
  }

  syncAndClose(fd: Fd, sizeBytes: number): void {
    if (this.#syncsAtOnce && sizeBytes < EARLY_SYNC_BYTES) return this.#disk.close(fd);
    this.#track(this.#disk.sync(fd).finally(() => this.#disk.close(fd)));
  }

  /** Waits while more syncs than that are under way. Throws if any has failed. */
  async catchUp(maxCount = MAX_SYNCS_UNDER_WAY): Promise<void> {
    while (this.#syncs.size > maxCount) await Promise.race(this.#syncs);
    if (this.#failures.length > 0) throw this.#failures[0];
  }

  /** Makes all durable, and only then makes it a data directory. */
  async commit(): Promise<void> {
    for (const folder of this.#syncsAtOnce ? [] : this.#folders) {
      this.#track(this.#disk.syncDirectory(folder));
      await this.catchUp();
    }
    await this.catchUp(0);
    await (this.#syncsAtOnce ? this.#disk.syncFileSystem(this.#marker) : this.#disk.syncDirectory(this.path));
    this.#disk.rename(join(this.path, UNFINISHED_IMPORT_FILE), identityPath(this.path));
    await this.#disk.syncDirectory(this.path);
  }

  /** Frees the space. The marker stays, so that no broker starts on the directory as on an empty one. */
  async discard(): Promise<void> {
    await Promise.all(this.#syncs);
    for (const name of leftoversIn(this.#disk, this.path)) await this.#disk.remove(join(this.path, name));
  }

  close(): void {
    this.#disk.close(this.#marker);
    this.#unlock();
  }

  #track(sync: Promise<void>): void {
    const tracked = sync
      .catch((error: unknown) => void this.#failures.push(error))
      .finally(() => this.#syncs.delete(tracked));
    this.#syncs.add(tracked);
  }
}
