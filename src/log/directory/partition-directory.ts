import { join, sep } from "node:path";
import type { Disk } from "../../base/disk.ts";
import { unlessMissing, writeFile } from "../../base/files.ts";
import type { Uuid } from "../../base/uuid.ts";
import { INDEX_SUFFIXES, partitionDirectoryName, segmentFileName, type SegmentSuffix } from "../names.ts";
import type { Storage } from "../storage.ts";
import { setAside, setStrayAside } from "./aside.ts";

export const OWNER_FILE = "partition.metadata";

export interface LogId {
  readonly topic: string;
  readonly topicId: Uuid;
  readonly partition: number;
}

export function ownerText(topicId: Uuid): string {
  return `version: 0\ntopic_id: ${topicId}\n`;
}

export function writeOwner(disk: Disk, directory: string, topicId: Uuid): void {
  writeFile(disk, directory + sep + OWNER_FILE, Buffer.from(ownerText(topicId)));
}

/** The id of the topic that a partition's directory names, unless that file is missing or torn. */
export function readOwner(disk: Disk, directory: string): Uuid | undefined {
  const fd = unlessMissing(() => disk.open(directory + sep + OWNER_FILE, "existing"));
  if (fd === undefined) return undefined;
  try {
    const bytes = Buffer.allocUnsafe(64);
    const text = bytes.toString("latin1", 0, disk.read(fd, bytes, 0, bytes.length, 0));
    return /^version: 0\ntopic_id: ([\w-]{22})\n$/.exec(text)?.[1];
  } finally {
    disk.close(fd);
  }
}

/** A partition's directory. It is made at the first write, so that an unused partition costs the disk nothing. */
export class PartitionDirectory {
  readonly name: string;
  readonly path: string;
  readonly #storage: Storage;
  readonly #topicId: Uuid;
  #begun = false;
  #exists = false;
  /** Set until the directory's own name and its owner file are durable. */
  #nameTicket: number | undefined;
  #hasUnsyncedNames = false;
  /** How often a name in it has changed. */
  #changeCount = 0;

  constructor(storage: Storage, id: LogId) {
    this.name = partitionDirectoryName(id.topic, id.partition);
    this.path = storage.path + sep + this.name;
    this.#storage = storage;
    this.#topicId = id.topicId;
  }

  get exists(): boolean {
    return this.#exists;
  }

  segmentPath(baseOffset: number, suffix: SegmentSuffix): string {
    return this.path + sep + segmentFileName(baseOffset, suffix);
  }

  list(): string[] {
    return this.#exists ? this.#storage.host.disk.list(this.path) : [];
  }

  /**
   * Takes over the directory found at start-up. One that no checkpoint vouches for must name this topic's id: it may
   * be left from a deleted topic of the same name. Its owner file is synced before any acknowledgement depends on the
   * directory, so if that file is torn, the journal has all that was acknowledged.
   * Returns false if the directory is not this log's.
   */
  adopt(checkpointed: boolean): boolean {
    if (!checkpointed) {
      if (readOwner(this.#storage.host.disk, this.path) !== this.#topicId) return false;
      this.#nameTicket = this.#storage.nameMade();
    }
    return (this.#exists = true);
  }

  /** Takes over a whole copy of the log that was made under another name. */
  takeOver(copyPath: string): void {
    this.#clearName();
    this.#storage.host.disk.rename(copyPath, this.path);
    this.#nameTicket = this.#storage.nameMade();
    this.#exists = true;
  }

  /** Call before making a file that must last. */
  prepareForFile(): void {
    this.#changeCount++;
    this.#hasUnsyncedNames = true;
    if (this.#exists) return;
    const { disk } = this.#storage.host;
    if (!this.#begun) this.#clearName();
    this.#begun = true;
    disk.makeDirectory(this.path);
    writeOwner(disk, this.path, this.#topicId);
    this.#nameTicket = this.#storage.nameMade();
    this.#exists = true;
  }

  /** Writes a file that is not synced, because it can be made again. */
  writeDerived(name: string, text: string): void {
    if (this.#exists) writeFile(this.#storage.host.disk, this.path + sep + name, Buffer.from(text));
  }

  /** Not durable until `distrustNames` and `sync`. */
  async removeSegment(baseOffset: number): Promise<void> {
    for (const suffix of [...INDEX_SUFFIXES, ".log"] as const) {
      await this.#storage.host.disk.remove(this.segmentPath(baseOffset, suffix));
    }
  }

  /** Has the next `sync` cover the names, whatever we know of them. */
  distrustNames(): void {
    this.#changeCount++;
    this.#hasUnsyncedNames = this.#exists;
  }

  /** Makes the directory, and the names in it, durable. */
  async sync(): Promise<void> {
    const storage = this.#storage;
    const ticket = this.#nameTicket;
    if (ticket === undefined && !this.#hasUnsyncedNames) return;
    this.#hasUnsyncedNames = false;
    try {
      if (ticket !== undefined) await this.#syncOwnerFile();
      if (this.#exists) await storage.syncDirectory(this.path);
      if (ticket !== undefined) await storage.syncName(ticket);
    } catch (error) {
      this.#hasUnsyncedNames = true;
      throw error;
    }
    if (ticket !== undefined) this.#nameTicket = undefined;
  }

  /** Call before a sync of the whole file system, and call the result once that has succeeded. */
  expectSync(): () => void {
    const changeCount = this.#changeCount;
    return () => {
      if (changeCount !== this.#changeCount) return;
      this.#nameTicket = undefined;
      this.#hasUnsyncedNames = false;
    };
  }

  /** Frees the name at once, for a new topic to take. Returns the directory's new path. */
  discard(why: "delete" | "stray"): string | undefined {
    const existed = this.#exists;
    // A deleted log must not take the name's next owner for its own, even if this fails.
    this.#exists &&= why === "stray";
    const aside = existed ? setAside(this.#storage, this.name, why) : undefined;
    this.#exists = false;
    return aside;
  }

  async #syncOwnerFile(): Promise<void> {
    const { host } = this.#storage;
    const fd = host.disk.open(join(this.path, OWNER_FILE), "existing");
    try {
      await this.#storage.sync(fd);
    } finally {
      host.disk.close(fd);
    }
  }

  #clearName(): void {
    this.#storage.vacate(this.name);
    // A deleted topic of this name may have failed to give up its directory.
    if (this.#storage.host.disk.sizeOf(this.path) !== undefined) setStrayAside(this.#storage, this.name);
  }
}

/** Whether it is what a power cut leaves of a new partition's folder: our own files, with no byte in any. */
export function isHollow(disk: Disk, directory: string): boolean {
  if (disk.sizeOf(directory + sep + OWNER_FILE) === undefined) return false;
  return disk.list(directory).every((name) => disk.sizeOf(directory + sep + name) === 0);
}
