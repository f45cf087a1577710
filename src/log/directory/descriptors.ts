import type { Disk, Fd } from "../../base/disk.ts";
import { entryOf } from "../../base/maps.ts";

/** The file belonged to a log that has been deleted or closed. */
export class FileGoneError extends Error {
  override readonly name = "FileGoneError";
}

/** A file that holds a descriptor only while the cache has room for it. */
export class CachedFile {
  path: string;
  /** Set on each use, and cleared by the cache as it looks for a descriptor to close. */
  recentlyUsed = false;
  readonly #cache: DescriptorCache;
  #fd: Fd | undefined;
  #pins = 0;
  #retired = false;

  constructor(cache: DescriptorCache, path: string) {
    this.#cache = cache;
    this.path = path;
  }

  get isOpen(): boolean {
    return this.#fd !== undefined;
  }

  get isRetired(): boolean {
    return this.#retired;
  }

  /** Valid only until the next use of any cached file. Across an `await`, use `pinned`. */
  fd(mode: "existing" | "create" = "existing"): Fd {
    // The path may by now name another topic's file.
    if (this.#retired) throw new FileGoneError(`${this.path} is no longer in use.`);
    this.recentlyUsed = true;
    return (this.#fd ??= this.#cache.open(this, mode));
  }

  /** Keeps the descriptor open, and so its number from being reused, until the operation ends. */
  async pinned<T>(operation: (fd: Fd) => Promise<T>): Promise<T> {
    const fd = this.fd();
    this.#pins++;
    try {
      return await operation(fd);
    } finally {
      this.#pins--;
      if (this.#retired) this.release();
    }
  }

  /** Gives up the descriptor, unless it is pinned. */
  release(): void {
    if (this.#fd === undefined || this.#pins > 0) return;
    const fd = this.#fd;
    this.#fd = undefined;
    this.#cache.close(this, fd);
  }

  retire(): void {
    this.#retired = true;
    this.release();
  }
}

/** Keeps a bounded number of files open, however many partitions there are. Only pinned files can exceed it. */
export class DescriptorCache {
  readonly #disk: Disk;
  readonly #capacity: number;
  /** Oldest first. */
  readonly #open = new Set<CachedFile>();
  readonly #awaited = new Map<CachedFile, { closing: Promise<void>; closed: () => void }>();

  constructor(disk: Disk, capacity: number) {
    this.#disk = disk;
    this.#capacity = capacity;
  }

  open(file: CachedFile, mode: "existing" | "create"): Fd {
    if (this.#open.size >= this.#capacity) this.#evict();
    const fd = this.#disk.open(file.path, mode);
    this.#open.add(file);
    return fd;
  }

  close(file: CachedFile, fd: Fd): void {
    this.#open.delete(file);
    this.#awaited.get(file)?.closed();
    this.#awaited.delete(file);
    this.#disk.close(fd);
  }

  /** Resolves once the files that are retired, and still pinned by a read or a sync, have closed. */
  async drained(): Promise<void> {
    for (const file of [...this.#open].filter((it) => it.isRetired)) {
      if (!file.isOpen) continue;
      await entryOf(this.#awaited, file, () => {
        let closed!: () => void;
        return { closing: new Promise<void>((resolve) => (closed = resolve)), closed };
      }).closing;
    }
  }

  /** A file that was used since the last look gets a second chance, at the back. */
  #evict(): void {
    for (const file of this.#open) {
      if (file.recentlyUsed) {
        file.recentlyUsed = false;
        this.#open.delete(file);
        this.#open.add(file);
      } else {
        file.release();
        if (this.#open.size < this.#capacity) return;
      }
    }
  }
}
