import { join } from "node:path";
import { pacer } from "../../base/clock.ts";
import { GroupedTask } from "../../base/concurrency.ts";
import { messageOf } from "../../base/errors.ts";
import { readFile } from "../../base/files.ts";
import { entryOf } from "../../base/maps.ts";
import { Sleepers } from "../../base/sleepers.ts";
import type { Uuid } from "../../base/uuid.ts";
import { logKey } from "../checkpoint/checkpoint-file.ts";
import type { Log } from "../log.ts";
import { isPartitionDirectoryName, splitPartitionDirectoryName } from "../names.ts";
import { setAside, setStrayAside, uniquePath } from "./aside.ts";
import { isHollow, readOwner } from "./partition-directory.ts";
import type { Storage } from "../storage.ts";

const NOTE_ENDING = ".release";

/** Whether the metadata shows that a replica was deleted, or has moved to another broker. */
export type IsGone = (topicId: Uuid, partition: number) => boolean;

/**
 * Takes logs' directories off the disk, a few at a time. Start-up keeps a directory that the metadata does not place
 * here, and its records in the journal, unless a note left by a deletion or a move names that very partition.
 */
export class Removals {
  readonly #storage: Storage;
  /** Retired logs that still have their directories, by name in lower case, as a file system may ignore case. */
  readonly #occupants = new Map<string, Set<Log>>();
  readonly #renames = new GroupedTask(() => this.#renameDue());
  #due: Log[] = [];
  readonly #delays: Sleepers;
  readonly #deletions = new Set<Promise<void>>();
  /** Directories are removed one after another, so that they leave threads for syncs. */
  #removals: Promise<void> = Promise.resolve();
  /** The `logKey`s in the notes found at start-up. */
  readonly #released = new Set<string>();
  /** The `logKey`s in each note that only the journal may still need, by its path. */
  readonly #lingering = new Map<string, readonly string[]>();
  readonly #hasTraces: (key: string) => boolean;

  constructor(storage: Storage, hasTraces: (key: string) => boolean) {
    this.#storage = storage;
    this.#hasTraces = hasTraces;
    this.#delays = new Sleepers(storage.host.clock);
    storage.vacate = (name) => {
      for (const log of this.#occupants.get(name.toLowerCase()) ?? []) this.#discard(log);
    };
  }

  /** Durably lets start-up remove those logs' directories, where it does not need them. Returns the note's path. */
  async note(logs: readonly Log[]): Promise<string> {
    const storage = this.#storage;
    const { disk } = storage.host;
    const path = uniquePath(storage, "topics", NOTE_ENDING);
    const fd = disk.open(path, "create");
    try {
      disk.write(fd, [Buffer.from(logs.map(({ id }) => logKey(id)).join("\n"))], 0);
      await storage.sync(fd);
      await storage.syncName(storage.nameMade());
      return path;
    } catch (error) {
      this.remove(path);
      throw error;
    } finally {
      disk.close(fd);
    }
  }

  /** Removes a note once the deletions that have begun are over. */
  dropNote(path: string): void {
    if (!this.#storage.health.offline) this.#track(Promise.all(this.#deletions).then(() => this.remove(path)));
  }

  /** Removes the notes whose directories are gone, and whose partitions the journal no longer speaks of. */
  dropSpentNotes(): void {
    for (const path of this.#lingering.keys()) this.#dropIfSpent(path);
  }

  /** For logs that are marked as retired. Replies under way can read them until `after` settles, and for `delayMs`. */
  delete(logs: readonly Log[], delayMs: number, after?: Promise<unknown>): void {
    for (const log of logs) {
      if (!log.directory.exists) continue;
      const key = log.directory.name.toLowerCase();
      entryOf(this.#occupants, key, () => new Set()).add(log);
    }
    this.#track(this.#delete(logs, delayMs, after));
  }

  /** Has the log let go of its files, which later removals and `close` wait for. */
  retire(log: Log): void {
    const retired = log.retire();
    this.#removals = this.#removals.then(() => retired);
  }

  /** Removes a path in the background, once all renaming so far is durable. */
  remove(path: string): void {
    const { disk, logger } = this.#storage.host;
    const ticket = this.#storage.nameMade();
    this.#removals = this.#removals
      .then(() => this.#storage.syncName(ticket))
      .then(() => disk.remove(path))
      .catch((error: unknown) => logger.warn(`${path} could not be removed (${messageOf(error)}).`));
  }

  /** Call at start-up, before `clearAway`. They stay until `dropSpentNotes`. */
  async readNotes(names: Iterable<string>): Promise<void> {
    const { host, path } = this.#storage;
    const notes = [...names].filter((name) => name.endsWith(NOTE_ENDING)).map((name) => join(path, name));
    for (const note of notes) {
      const keys = (await readFile(host.disk, note))!.toString().split("\n");
      for (const key of keys) this.#released.add(key);
      this.#lingering.set(note, keys);
    }
  }

  /** Whether a note that was found at start-up names the partition. */
  isReleased(topicId: Uuid, partition: number): boolean {
    return this.#released.has(logKey({ topicId, partition }));
  }

  /** Deals with a name that no log has claimed at start-up. `onKept` hears of a stray whose partition is known. */
  clearAway(name: string, isGone: IsGone, onKept: (key: string, path: string) => void): void {
    const storage = this.#storage;
    const path = join(storage.path, name);
    if (/\.[\w-]{22}-delete$/.test(name)) return this.remove(path);
    if (!isPartitionDirectoryName(name)) return;
    const topicId = readOwner(storage.host.disk, path);
    const { partition } = splitPartitionDirectoryName(name);
    const isUnwanted = topicId === undefined ? isHollow(storage.host.disk, path) : isGone(topicId, partition);
    if (isUnwanted) return this.remove(setAside(storage, name, "delete"));
    const aside = setStrayAside(storage, name);
    if (topicId !== undefined) onKept(logKey({ topicId, partition }), aside);
  }

  async close(): Promise<void> {
    this.#delays.wakeAll();
    await Promise.all(this.#deletions);
    await this.#removals;
  }

  #dropIfSpent(path: string): void {
    if (this.#lingering.get(path)!.some(this.#hasTraces)) return;
    this.#lingering.delete(path);
    this.remove(path);
  }

  #track(deletion: Promise<void>): void {
    const tracked = deletion.finally(() => this.#deletions.delete(tracked));
    this.#deletions.add(tracked);
  }

  async #delete(logs: readonly Log[], delayMs: number, after: Promise<unknown> | undefined): Promise<void> {
    const onDisk = logs.filter(({ directory, endOffset }) => directory.exists || endOffset > 0);
    // Without a note, a crash leaves the directories as strays. That is no reason to keep them now.
    const note = onDisk.length === 0 ? undefined : this.note(onDisk).catch(() => undefined);
    if (after !== undefined) await Promise.allSettled([after]);
    if (delayMs > 0) await this.#delays.sleep(delayMs);
    this.#due = this.#due.concat(logs);
    await this.#renames.run();
    const notePath = await note;
    if (notePath === undefined) return;
    this.#lingering.set(
      notePath,
      onDisk.map(({ id }) => logKey(id)),
    );
    this.#dropIfSpent(notePath);
  }

  async #renameDue(): Promise<void> {
    const pace = pacer(this.#storage.host.clock);
    for (const log of this.#due.splice(0)) {
      this.#discard(log);
      const pause = pace();
      if (pause !== undefined) await pause;
    }
  }

  #discard(log: Log): void {
    const { directory } = log;
    const key = directory.name.toLowerCase();
    const occupants = this.#occupants.get(key);
    if (occupants?.delete(log) === true && occupants.size === 0) this.#occupants.delete(key);
    this.retire(log);
    try {
      const aside = directory.discard("delete");
      if (aside !== undefined) this.remove(aside);
    } catch (error) {
      this.#storage.host.logger.error(`${directory.path} could not be deleted (${messageOf(error)}).`);
    }
  }
}
