import { messageOf, StartError } from "../base/errors.ts";
import { readFile } from "../base/files.ts";
import type { Host } from "../base/host.ts";
import type { SharedStoreSettings } from "../config/etcd-settings.ts";
import { metadataLogPath } from "../metadata/file-store.ts";
import { asStoreFailure, Connection } from "../metadata/shared/connection.ts";
import { restore, type RestoreOptions } from "../metadata/shared/restore.ts";
import { imageIn, type StoredImage } from "../metadata/stored-image.ts";
import { metadataFolder } from "./directories.ts";

/** The metadata in a data directory, or in a file that was taken from one. Undefined if there is none. */
export async function copyAt({ disk }: Pick<Host, "disk">, path: string): Promise<StoredImage | undefined> {
  const source = path.endsWith(".log") ? path : metadataLogPath(metadataFolder(path));
  const file = await readFile(disk, source).catch((cause: unknown) => {
    throw new StartError("DATA_DIR_UNUSABLE", `Cannot read ${source}: ${messageOf(cause)}.`, { cause });
  });
  return file && imageIn(file, source);
}

/** Rebuilds the shared store of a stopped cluster, and returns what it was rebuilt from. Throws `StartError`. */
export async function restoreCluster(
  host: Host,
  settings: SharedStoreSettings,
  copies: readonly StoredImage[],
  options?: RestoreOptions,
): Promise<StoredImage> {
  const connection = new Connection(host, await host.openKeyValues(settings.access), settings);
  try {
    return await restore(connection, copies, options);
  } catch (cause) {
    throw asStoreFailure(connection.location, cause);
  } finally {
    connection.close(new Error("the restore is over"));
  }
}

/** Fills an empty store from the directories of all of a cluster's brokers, if they have been used. */
export async function reopenCluster(
  host: Host,
  settings: SharedStoreSettings,
  paths: readonly string[],
): Promise<void> {
  const copies = (await Promise.all(paths.map((path) => copyAt(host, path)))).filter((copy) => copy !== undefined);
  if (copies.length > 0) await restoreCluster(host, settings, copies, { isComplete: true });
}
