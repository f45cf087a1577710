import fs from "node:fs";
import { promisify } from "node:util";
import { tryLock } from "fs-native-extensions";
import { view } from "../base/bytes.ts";
import type { Disk } from "../base/disk.ts";
import { systemCalls } from "./system-calls.ts";

const { O_CREAT, O_RDONLY, O_RDWR } = fs.constants;

const read = promisify(fs.read);
const fdatasync = promisify(fs.fdatasync);
const fsync = promisify(fs.fsync);

export const realDisk: Disk = {
  open: (path, mode) => fs.openSync(path, mode === "create" ? O_RDWR | O_CREAT : O_RDWR),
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
  readAsync: async (fd, into, at, length, position) => (await read(fd, into, at, length, position)).bytesRead,
  isCached: (fd, position, length) => systemCalls()?.isCached(fd, position, length) ?? false,
  truncate: fs.ftruncateSync,
  sync: fdatasync,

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

  sizeOf: (path) => fs.statSync(path, { throwIfNoEntry: false })?.size,
  list: (path) => fs.readdirSync(path),
  makeDirectory: (path) => void fs.mkdirSync(path, { recursive: true }),
  rename: fs.renameSync,
  remove: (path) => fs.promises.rm(path, { recursive: true, force: true }),

  space(path) {
    const { bsize, blocks, bavail } = fs.statfsSync(path);
    return { totalBytes: bsize * blocks, freeBytes: bsize * bavail };
  },

  lock(path) {
    const fd = fs.openSync(path, O_RDWR | O_CREAT);
    if (tryLock(fd)) return () => fs.closeSync(fd);
    fs.closeSync(fd);
    return undefined;
  },
};
