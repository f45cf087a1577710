import { KIB } from "../../base/bytes.ts";
import type { Disk, Fd } from "../../base/disk.ts";
import { systemCode } from "../../base/errors.ts";
import { unlessMissing } from "../../base/files.ts";
import type { BatchSource } from "../segment/batch-scan.ts";

const SECTOR_BYTES = 4 * KIB;

export interface FileSource extends BatchSource {
  /** Undefined if the file is missing. */
  readonly sizeBytes: number | undefined;
}

/** Lends a file in any state. A missing one reads as empty, and a sector that the disk cannot read as zeros. */
export async function withFile<T>(disk: Disk, path: string, use: (file: FileSource) => Promise<T>): Promise<T> {
  const sizeBytes = disk.sizeOf(path);
  const fd = unlessMissing(() => disk.open(path, "existing"));
  if (fd === undefined) return use({ sizeBytes: undefined, readAsync: async (into) => into.subarray(0, 0) });
  try {
    return await use({ sizeBytes, readAsync: (into, position) => readAround(disk, fd, into, position) });
  } finally {
    disk.close(fd);
  }
}

async function readAround(disk: Disk, fd: Fd, into: Uint8Array, position: number): Promise<Uint8Array> {
  let at = 0;
  for (let bySector = false; at < into.length;) {
    const length = Math.min(into.length - at, bySector ? SECTOR_BYTES - ((position + at) % SECTOR_BYTES) : Infinity);
    try {
      const readBytes = await disk.readAsync(fd, into, at, length, position + at);
      if (readBytes === 0) break;
      at += readBytes;
    } catch (error) {
      if (systemCode(error) !== "EIO") throw error;
      if (bySector) into.fill(0, at, (at += length));
      bySector = true;
    }
  }
  return into.subarray(0, at);
}
