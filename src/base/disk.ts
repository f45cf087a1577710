/** An open file's descriptor. The number is reused once the file is closed. */
export type Fd = number;

export interface DiskSpace {
  readonly totalBytes: number;
  /** With `freeBytes` it falls short of the total where some is kept for the superuser. */
  readonly usedBytes: number;
  readonly freeBytes: number;
  /** The same for directories that share a file system. */
  readonly deviceId: number;
}

/**
 * The file system. Calls that return no promise only touch the page cache, and may run on the event loop.
 * Failures carry the system's `code` (`ENOENT`, `ENOSPC`, `EIO`, ...).
 *
 * A file's bytes and size survive a power cut only after `sync`; its name, or the loss of its name, only after
 * `syncDirectory` of its parent.
 */
export interface Disk {
  /**
   * Opens for reading and writing. `create` makes the file if it is missing, and never empties it. `private` does the
   * same for a file that holds secrets, and keeps other users out of it.
   */
  open(path: string, mode: "existing" | "create" | "private"): Fd;
  close(fd: Fd): void;
  /** Writes every chunk, end to end, or throws; a part may have been written then. */
  write(fd: Fd, chunks: readonly Uint8Array[], position: number): void;
  /** Returns the number of bytes read, which is below `length` only at the end of the file. */
  read(fd: Fd, into: Uint8Array, at: number, length: number, position: number): number;
  /** As `read`, off the event loop. It leaves the device room for syncs. */
  readAsync(fd: Fd, into: Uint8Array, at: number, length: number, position: number): Promise<number>;
  /** Whether the range is known to be in the page cache, so that reading it will not wait for the device. */
  isCached(fd: Fd, position: number, length: number): boolean;
  /** Drops the file's clean pages from the page cache, where the system can, so that reads show what the device has. */
  evict(fd: Fd): void;
  /** Sets blocks aside for a range, where that makes writing it cheaper. The file's size stays as it is. It never fails. */
  allocate(fd: Fd, path: string, position: number, length: number): void;
  truncate(fd: Fd, sizeBytes: number): void;
  /** Makes durable all that was written to the file, through any descriptor, before the call. One made `gently` gives way to the others. */
  sync(fd: Fd, pace?: "gently"): Promise<void>;
  /** How much background work should write and sync at a time just now, so as not to hold up other syncs. */
  sliceBytes(): number;
  syncDirectory(path: string): Promise<void>;
  /** Whether `syncFileSystem` can be relied on for that directory. */
  canSyncFileSystem(path: string): boolean;
  /** Syncs every file and name on the file's file system. It fails if any write there has, since the file was opened. */
  syncFileSystem(fd: Fd): Promise<void>;
  /** The file's size, or undefined if nothing has that name. */
  sizeOf(path: string): number | undefined;
  /** The names in a directory. */
  list(path: string): string[];
  /** Makes the directory and any missing parents. */
  makeDirectory(path: string): void;
  rename(from: string, to: string): void;
  /**
   * Removes a file or a whole tree. A missing one is no error. A large file removed `gently` takes longer, and does
   * not hold up the device's other work; a crash can leave a part of it.
   */
  remove(path: string, pace?: "gently"): Promise<void>;
  space(path: string): DiskSpace;
  /** Takes an exclusive lock that ends with the process. Returns how to release it, or undefined if it is held. */
  lock(path: string): (() => void) | undefined;
}
