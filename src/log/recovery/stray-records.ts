import { join } from "node:path";
import { forEachLimited } from "../../base/concurrency.ts";
import { entryOf } from "../../base/maps.ts";
import { type Checkpoint, logKey } from "../checkpoint/checkpoint-file.ts";
import type { Entry } from "../commit/journal-format.ts";
import { uniquePath } from "../directory/aside.ts";
import { CachedFile } from "../directory/descriptors.ts";
import { OWNER_FILE, writeOwner } from "../directory/partition-directory.ts";
import type { IsGone } from "../directory/removals.ts";
import { partitionDirectoryName, segmentFileName } from "../names.ts";
import type { Storage } from "../storage.ts";

/**
 * Finds a place for the journal's records of partitions that the metadata does not place here, and that nothing shows
 * to be deleted. The metadata may be an older copy, and the journal is about to be freed.
 */
export class StrayRecords {
  readonly #storage: Storage;
  readonly #checkpoint: Checkpoint | undefined;
  readonly #isGone: IsGone;
  /** By `logKey`. */
  readonly #folders = new Map<string, string>();
  /** The names of the files that are written in each folder. */
  readonly #written = new Map<string, Set<string>>();

  constructor(storage: Storage, checkpoint: Checkpoint | undefined, isGone: IsGone) {
    this.#storage = storage;
    this.#checkpoint = checkpoint;
    this.#isGone = isGone;
  }

  /** Without a checkpoint nothing says which of a folder's files were since rewritten, so the records get a new one. */
  offer(key: string, folder: string): void {
    if (this.#checkpoint !== undefined) this.#folders.set(key, folder);
  }

  /** The file that is to have the entry's bytes, unless they are needless. */
  fileFor(entry: Entry): string | undefined {
    if (entry.bytes.length === 0 || this.#isGone(entry.topicId, entry.partition)) return undefined;
    const key = logKey(entry);
    const saved = this.#checkpoint?.logs.get(key)?.saved;
    if (saved && (entry.generation < saved.generation || entry.offset < saved.segments.at(-1)!.baseOffset)) {
      return undefined;
    }
    const folder = entryOf(this.#folders, key, () => this.#makeFolder(entry));
    const name = segmentFileName(entry.offset, ".log");
    entryOf(this.#written, folder, () => new Set([OWNER_FILE])).add(name);
    return join(folder, name);
  }

  /** Call once the files are written, and before the journal is freed. */
  async sync(): Promise<void> {
    const storage = this.#storage;
    if (this.#written.size === 0) return;
    await forEachLimited([...this.#written], 4, async ([folder, names]) => {
      for (const name of names) {
        const file = new CachedFile(storage.descriptors, join(folder, name));
        await file.pinned((fd) => storage.sync(fd)).finally(() => file.retire());
      }
      await storage.syncDirectory(folder);
      storage.host.logger.warn(`The journal has records that belong to no current topic. They are kept in ${folder}.`);
    });
    await storage.syncName(storage.nameMade());
  }

  /** The journal knows a topic only by its id. */
  #makeFolder({ topicId, partition }: Entry): string {
    const { disk } = this.#storage.host;
    const folder = uniquePath(this.#storage, partitionDirectoryName(topicId, partition), "-stray");
    disk.makeDirectory(folder);
    writeOwner(disk, folder, topicId);
    return folder;
  }
}
