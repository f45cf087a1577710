import fs from "node:fs";
import { release } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { tryLock } from "fs-native-extensions";
import { MIB, view } from "../base/bytes.ts";
import type { Disk, Fd } from "../base/disk.ts";
import { Background } from "./background.ts";
import { hasSystemCalls, systemCalls } from "./system-calls.ts";

const { O_CREAT, O_RDONLY, O_RDWR } = fs.constants;
const OWNER_ONLY = 0o600;

const read = promisify(fs.read);
const fdatasync = promisify(fs.fdatasync);
const fsync = promisify(fs.fsync);

const EXT4 = 0xef53;
/** ext4, XFS, Btrfs, F2FS, tmpfs and overlayfs. Others, FUSE among them, may answer `syncfs` without doing it. */
const SYNCABLE_FILE_SYSTEMS = new Set([EXT4, 0x58465342, 0x9123683e, 0xf2f52010, 0x01021994, 0x794c7630]);

/** Before Linux 5.8, `syncfs` succeeded though writes had failed. */
function syncfsReportsErrors(): boolean {
  const [major = 0, minor = 0] = release()
    .split(".", 2)
    .map((part) => Number.parseInt(part));
  return hasSystemCalls && (major > 5 || (major === 5 && minor >= 8));
}

const background = new Background();

function sync(fd: Fd, pace?: "gently"): Promise<void> {
  if (pace === "gently") return background.slice(fs.fstatSync(fd).dev, () => fdatasync(fd));
  return new Promise((resolve, reject) => {
    const beganAtMs = performance.now();
    fs.fdatasync(fd, (error) => {
      background.syncEnded(beganAtMs);
      if (error === null) resolve();
      else reject(error);
    });
    background.syncBegan();
  });
}

async function readAsync(fd: Fd, into: Uint8Array, at: number, length: number, position: number): Promise<number> {
  if (background.isIdle) return (await read(fd, into, at, length, position)).bytesRead;
  let doneBytes = 0;
  try {
    while (doneBytes < length) {
      // The kernel's read-ahead would keep the device's queue full.
      systemCalls()?.advise(fd, "random");
      const sliceBytes = Math.min(background.sliceBytes, length - doneBytes);
      const { bytesRead } = await read(fd, into, at + doneBytes, sliceBytes, position + doneBytes);
      if (bytesRead === 0) break;
      doneBytes += bytesRead;
    }
    return doneBytes;
  } finally {
    systemCalls()?.advise(fd, "normal");
  }
}

/** The page cache's largest unit. A cut at a multiple of it zeroes no page that `sendfile` has lent out. */
const SHRINK_UNIT_BYTES = 2 * MIB;
const SHRINK_PAUSE_MS = 1;

/** A file system that discards freed blocks keeps the device busy with them, and every sync waits. */
async function shrink(path: string): Promise<void> {
  const { size, nlink, dev } = await fs.promises.lstat(path);
  // Another name, such as a backup's, still needs the bytes.
  if (size <= SHRINK_UNIT_BYTES || nlink > 1) return;
  const file = await fs.promises.open(path, "r+");
  try {
    for (let units = Math.ceil(size / SHRINK_UNIT_BYTES); units > 0;) {
      units = Math.max(0, units - Math.ceil(background.sliceBytes / SHRINK_UNIT_BYTES));
      await background.slice(dev, () => file.truncate(units * SHRINK_UNIT_BYTES));
      await background.slice(dev, () => file.datasync());
      await sleep(SHRINK_PAUSE_MS);
    }
  } finally {
    await file.close();
  }
}

/** ext4 otherwise accounts for each 4 KiB as it is written. XFS allocates ahead unasked, and Btrfs would stop compressing. */
function allocate(fd: Fd, path: string, position: number, length: number): void {
  try {
    if (hasSystemCalls && fs.statfsSync(path).type === EXT4) systemCalls()!.allocate(fd, position, length);
  } catch {
    // Whatever is wrong with the file, a write that matters will meet it.
  }
}

function openPrivate(path: string): Fd {
  const fd = fs.openSync(path, O_RDWR | O_CREAT, OWNER_ONLY);
  try {
    if ((fs.fstatSync(fd).mode & 0o077) !== 0) fs.fchmodSync(fd, OWNER_ONLY);
  } catch {
    // The file is another user's, who chose to share it, or its file system has no modes.
  }
  return fd;
}

export const realDisk: Disk = {
  open: (path, mode) =>
    mode === "private" ? openPrivate(path) : fs.openSync(path, mode === "create" ? O_RDWR | O_CREAT : O_RDWR),
  close: fs.closeSync,

  write(fd, chunks, position) {
    let written = fs.writevSync(fd, chunks, position);
    // After a short write, going on either finishes or brings out the error.
    let chunkStart = 0;
    for (const chunk of chunks) {
      const chunkEnd = chunkStart + chunk.length;
      while (written < chunkEnd) {
        written += fs.writevSync(fd, [view(chunk, written - chunkStart, chunk.length)], position + written);
      }
      chunkStart = chunkEnd;
    }
  },

  read: (fd, into, at, length, position) => fs.readSync(fd, into, at, length, position),
  readAsync,
  isCached: (fd, position, length) => systemCalls()?.isCached(fd, position, length) ?? false,
  evict: (fd) => systemCalls()?.advise(fd, "dontNeed"),
  allocate,
  truncate: fs.ftruncateSync,
  sync,
  sliceBytes: () => background.sliceBytes,

  async syncDirectory(path) {
    // Windows cannot open a directory, and journals its names itself.
    if (process.platform === "win32") return;
    const fd = fs.openSync(path, O_RDONLY);
    try {
      await fsync(fd);
    } finally {
      fs.closeSync(fd);
    }
  },

  canSyncFileSystem: (path) => syncfsReportsErrors() && SYNCABLE_FILE_SYSTEMS.has(fs.statfsSync(path).type),
  syncFileSystem: (fd) => systemCalls()!.syncFileSystem(fd),

  sizeOf: (path) => fs.statSync(path, { throwIfNoEntry: false })?.size,
  list: (path) => fs.readdirSync(path),
  makeDirectory: (path) => void fs.mkdirSync(path, { recursive: true }),
  rename: fs.renameSync,

  async remove(path, pace) {
    // Whatever stops the shrinking, the removal does the rest or reports it.
    if (pace === "gently") await shrink(path).catch(() => {});
    await fs.promises.rm(path, { recursive: true, force: true });
  },

  space(path) {
    const { bsize, blocks, bfree, bavail } = fs.statfsSync(path);
    const deviceId = fs.statSync(path).dev;
    return { totalBytes: bsize * blocks, usedBytes: bsize * (blocks - bfree), freeBytes: bsize * bavail, deviceId };
  },

  lock(path) {
    const fd = fs.openSync(path, O_RDWR | O_CREAT);
    if (tryLock(fd)) return () => fs.closeSync(fd);
    fs.closeSync(fd);
    return undefined;
  },
};
