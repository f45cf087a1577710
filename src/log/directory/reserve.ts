import { join, sep } from "node:path";
import { KIB } from "../../base/bytes.ts";
import { yieldTurn } from "../../base/clock.ts";
import type { Disk } from "../../base/disk.ts";
import { systemCode } from "../../base/errors.ts";
import { writeFile } from "../../base/files.ts";
import type { Host } from "../../base/host.ts";

const STEP_BYTES = 128 * KIB;

/**
 * A file that holds disk space for the day when another process fills the file system. It is given up a step at a
 * time, each just before the write that needs it, so that the other process cannot take that too.
 */
export class Reserve {
  /** Called when space was given up. */
  onDrawn: () => void = () => {};
  readonly directory: string;
  readonly #host: Host;
  readonly #path: string;
  #wantedBytes = 0;
  #roomBytes = 0;
  #isGrowing = false;

  constructor(host: Host, directory: string) {
    this.directory = directory;
    this.#host = host;
    this.#path = join(directory, "reserve");
  }

  /** Grows towards that size in the background, by no more than `roomBytes`. */
  want(sizeBytes: number, roomBytes: number): void {
    this.#wantedBytes = sizeBytes;
    this.#roomBytes = roomBytes;
    if (this.#isGrowing) return;
    this.#isGrowing = true;
    // Writes that matter report a failing disk, and the next `want` tries again.
    void Promise.allSettled([this.#grow()]).then(() => (this.#isGrowing = false));
  }

  stopGrowing(): void {
    this.#roomBytes = 0;
  }

  /** Frees a step. Returns false if there is none. */
  draw(): boolean {
    const { disk } = this.#host;
    const sizeBytes = disk.sizeOf(this.#path) ?? 0;
    if (sizeBytes === 0) return false;
    this.stopGrowing();
    const fd = disk.open(this.#path, "existing");
    try {
      disk.truncate(fd, Math.max(0, sizeBytes - STEP_BYTES));
    } finally {
      disk.close(fd);
    }
    this.onDrawn();
    return true;
  }

  async #grow(): Promise<void> {
    const { clock, disk } = this.#host;
    let filler: Buffer | undefined;
    for (;;) {
      await yieldTurn(clock);
      if (this.#roomBytes < STEP_BYTES) return;
      const sizeBytes = disk.sizeOf(this.#path) ?? 0;
      if (sizeBytes >= this.#wantedBytes) return;
      // Zeros would take no space on a file system that compresses.
      filler ??= this.#host.randomBytes(STEP_BYTES);
      writeFile(disk, this.#path, filler.subarray(0, this.#wantedBytes - sizeBytes), sizeBytes);
      this.#roomBytes -= STEP_BYTES;
    }
  }
}

/** The disk, such that a call that finds it full draws on the reserve of its data directory and is made again. */
export function drawingOn(reserves: readonly Reserve[], disk: Disk): Disk {
  const pathsByFd: string[] = [];
  const withRoom = <T>(path: string, call: () => T): T => {
    for (;;) {
      try {
        return call();
      } catch (error) {
        const isFull = systemCode(error) === "ENOSPC" || systemCode(error) === "EDQUOT";
        const reserve = reserves.find(({ directory }) => path.startsWith(directory + sep));
        if (!isFull || reserve?.draw() !== true) throw error;
      }
    }
  };
  return {
    open(path, mode) {
      const fd = withRoom(path, () => disk.open(path, mode));
      pathsByFd[fd] = path;
      return fd;
    },
    write: (fd, chunks, position) => withRoom(pathsByFd[fd]!, () => disk.write(fd, chunks, position)),
    makeDirectory: (path) => withRoom(path, () => disk.makeDirectory(path)),
    rename: (from, to) => withRoom(to, () => disk.rename(from, to)),
    close: disk.close.bind(disk),
    read: disk.read.bind(disk),
    readAsync: disk.readAsync.bind(disk),
    isCached: disk.isCached.bind(disk),
    evict: disk.evict.bind(disk),
    allocate: disk.allocate.bind(disk),
    truncate: disk.truncate.bind(disk),
    sync: disk.sync.bind(disk),
    syncDirectory: disk.syncDirectory.bind(disk),
    sliceBytes: disk.sliceBytes.bind(disk),
    canSyncFileSystem: disk.canSyncFileSystem.bind(disk),
    syncFileSystem: disk.syncFileSystem.bind(disk),
    sizeOf: disk.sizeOf.bind(disk),
    list: disk.list.bind(disk),
    remove: disk.remove.bind(disk),
    space: disk.space.bind(disk),
    lock: disk.lock.bind(disk),
  };
}
