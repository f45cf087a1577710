import { join } from "node:path";
import { readFile, writeFile } from "../base/files.ts";
import { randomUuid, type Uuid } from "../base/uuid.ts";
import { INDEX_SUFFIXES, partitionDirectoryName, segmentFileName, type SegmentSuffix } from "./names.ts";
import type { Storage } from "./storage.ts";

const OWNER_FILE = "partition.metadata";

export interface LogId {
  readonly topic: string;
  readonly topicId: Uuid;
  readonly partition: number;
}

/** Renames a directory to a name that no partition can have, and returns its new path. */
function setAside(storage: Storage, name: string, why: "delete" | "stray"): string {
  // A file name has at most 255 bytes, and a topic's can have 249.
  const aside = join(storage.path, `${name.slice(0, 200)}.${randomUuid(storage.host)}-${why}`);
  storage.host.disk.rename(join(storage.path, name), aside);
  return aside;
}

/** Keeps a directory that holds no partition of ours out of the way. Nothing of it is deleted. */
export function setStrayAside(storage: Storage, name: string): void {
  const aside = setAside(storage, name, "stray");
  storage.host.logger.warn(`${name} belongs to no current topic, and is kept as ${aside}.`);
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

  constructor(storage: Storage, id: LogId) {
    this.name = partitionDirectoryName(id.topic, id.partition);
    this.path = join(storage.path, this.name);
    this.#storage = storage;
    this.#topicId = id.topicId;
  }

  segmentPath(baseOffset: number, suffix: SegmentSuffix): string {
    return join(this.path, segmentFileName(baseOffset, suffix));
  }

  list(): string[] {
    return this.#exists ? this.#storage.host.disk.list(this.path) : [];
  }

  /**
   * Takes over the directory found at start-up. One that no checkpoint vouches for must name this topic's id: it may
   * be left from a deleted topic of the same name. Its owner file is synced before any acknowledgement depends on the
   * directory, so if that file is torn, the journal has all that was acknowledged.
   */
  async adopt(checkpointed: boolean): Promise<void> {
    if (!checkpointed) {
      const owner = await readFile(this.#storage.host.disk, join(this.path, OWNER_FILE));
      if (owner?.toString() !== this.#ownerText()) return setStrayAside(this.#storage, this.name);
      this.#nameTicket = this.#storage.nameMade();
    }
    this.#exists = true;
  }

  /** Call before making a file that must last. */
  prepareForFile(): void {
    this.#hasUnsyncedNames = true;
    if (this.#exists) return;
    const { disk } = this.#storage.host;
    // A deleted topic of this name may have failed to give up its directory.
    if (!this.#begun && disk.sizeOf(this.path) !== undefined) setStrayAside(this.#storage, this.name);
    this.#begun = true;
    disk.makeDirectory(this.path);
    writeFile(disk, join(this.path, OWNER_FILE), Buffer.from(this.#ownerText()));
    this.#nameTicket = this.#storage.nameMade();
    this.#exists = true;
  }

  /** Writes a file that is not synced, because it can be made again. */
  writeDerived(name: string, text: string): void {
    if (this.#exists) writeFile(this.#storage.host.disk, join(this.path, name), Buffer.from(text));
  }

  /** Not durable until `distrustNames` and `sync`. */
  async removeSegment(baseOffset: number): Promise<void> {
    for (const suffix of [...INDEX_SUFFIXES, ".log"] as const) {
      await this.#storage.host.disk.remove(this.segmentPath(baseOffset, suffix));
    }
  }

  /** Has the next `sync` cover the names, whatever we know of them. */
  distrustNames(): void {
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

  /** Frees the name at once, for a new topic to take. Returns what is left to remove. */
  discard(): string | undefined {
    const existed = this.#exists;
    this.#exists = false;
    return existed ? setAside(this.#storage, this.name, "delete") : undefined;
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

  #ownerText(): string {
    return `version: 0\ntopic_id: ${this.#topicId}\n`;
  }
}
