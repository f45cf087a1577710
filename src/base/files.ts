import { dirname } from "node:path";
import type { Disk } from "./disk.ts";
import { systemCode } from "./errors.ts";

export type Syncs = Pick<Disk, "sync" | "syncDirectory">;

/** A whole file, read off the event loop, or undefined if it is missing. */
export async function readFile(disk: Disk, path: string): Promise<Buffer | undefined> {
  const sizeBytes = disk.sizeOf(path);
  if (sizeBytes === undefined) return undefined;
  const bytes = Buffer.allocUnsafeSlow(sizeBytes);
  const fd = disk.open(path, "existing");
  try {
    return bytes.subarray(0, await disk.readAsync(fd, bytes, 0, sizeBytes, 0));
  } finally {
    disk.close(fd);
  }
}

/** Durably replaces a file. A crash leaves the old contents or the new, whole. */
export async function replaceFile(
  disk: Disk,
  path: string,
  chunks: readonly Uint8Array[],
  syncs: Syncs = disk,
): Promise<void> {
  const temporary = `${path}.tmp`;
  const fd = disk.open(temporary, "create");
  try {
    disk.truncate(fd, 0);
    disk.write(fd, chunks, 0);
    await syncs.sync(fd);
  } finally {
    disk.close(fd);
  }
  disk.rename(temporary, path);
  await syncs.syncDirectory(dirname(path));
}

/** Makes a directory and its missing parents, and syncs each new name. */
export async function makeDirectoryDurably(disk: Disk, path: string): Promise<void> {
  if (disk.sizeOf(path) !== undefined) {
    // A killed process may have made it and got no further. One that others made may have a parent that we cannot open.
    return disk.syncDirectory(dirname(path)).catch((error: unknown) => {
      if (systemCode(error) === "EIO") throw error;
    });
  }
  await makeDirectoryDurably(disk, dirname(path));
  disk.makeDirectory(path);
  await disk.syncDirectory(dirname(path));
}

/** Makes the file end with these bytes, written at `position`. Nothing is synced. */
export function writeFile(disk: Disk, path: string, bytes: Uint8Array, position = 0): void {
  const fd = disk.open(path, "create");
  try {
    if (bytes.length > 0) disk.write(fd, [bytes], position);
    disk.truncate(fd, position + bytes.length);
  } finally {
    disk.close(fd);
  }
}

/** What the call returns, or undefined if a path that it needs is not there. */
export function unlessMissing<T>(call: () => T): T | undefined {
  try {
    return call();
  } catch (error) {
    if (systemCode(error) === "ENOENT" || systemCode(error) === "ENOTDIR") return undefined;
    throw error;
  }
}
