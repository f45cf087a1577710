import { join } from "node:path";
import type { Disk } from "../../base/disk.ts";
import { messageOf, StartError } from "../../base/errors.ts";
import { makeDirectoryDurably, readFile, replaceFile } from "../../base/files.ts";
import type { Host } from "../../base/host.ts";
import { randomUuid, type Uuid } from "../../base/uuid.ts";
import { writeCheckpoint } from "../checkpoint/checkpoint-file.ts";
import { MARKER_BYTES } from "../commit/journal-format.ts";
import { isPartitionDirectoryName } from "../names.ts";

const FORMAT_VERSION = 1;
const IDENTITY_FILE = "tailrace.json";
/** The identity of a directory that an import is making. */
export const UNFINISHED_IMPORT_FILE = "import.unfinished";

/** Written once, when a directory is first used. */
export interface Identity {
  readonly formatVersion: number;
  readonly clusterId: Uuid;
  readonly nodeId: number;
  readonly directoryId: Uuid;
  /** Whether the metadata log was begun here. If not, there must be one elsewhere. */
  readonly isFounder: boolean;
  /** In hex: what each of the journal's frames begins with. */
  readonly journalMarker: string;
}

export interface DataDirectory {
  readonly path: string;
  readonly identity: Identity;
  unlock(): void;
}

/** The directory is not this broker's to use. Unlike a disk's failure, that stops a start whatever else is left. */
export class WrongDirectoryError extends StartError {}

/** Locks a data directory. Returns undefined, having touched nothing, if it has not been formatted. */
export async function openDataDirectory(host: Host, path: string, nodeId: number): Promise<DataDirectory | undefined> {
  if (host.disk.sizeOf(identityPath(path)) === undefined) return undefined;
  return claim(host, path, async () => (await readIdentity(host, path, nodeId))!);
}

/** Makes, locks and formats a data directory. Without a cluster's id it founds a cluster. */
export async function formatDataDirectory(
  host: Host,
  path: string,
  nodeId: number,
  clusterId?: Uuid,
): Promise<DataDirectory> {
  await makeDirectoryDurably(host.disk, path);
  return claim(host, path, () => format(host, path, nodeId, clusterId));
}

async function claim(host: Host, path: string, identify: () => Promise<Identity>): Promise<DataDirectory> {
  const unlock = host.disk.lock(join(path, ".lock"));
  if (unlock === undefined) {
    throw new WrongDirectoryError("DATA_DIR_LOCKED", `The data directory ${path} is in use by another broker.`);
  }
  try {
    const identity = await identify();
    host.disk.makeDirectory(join(path, "journal"));
    // An earlier start may have been killed before these names were durable.
    await host.disk.syncDirectory(path);
    return { path, identity, unlock };
  } catch (error) {
    unlock();
    throw error;
  }
}

export function identityPath(directory: string): string {
  return join(directory, IDENTITY_FILE);
}

/** Throws if the directory has been unmounted or emptied. */
export function checkPresence(disk: Disk, path: string): void {
  if (disk.sizeOf(identityPath(path)) === undefined) throw new Error(`${IDENTITY_FILE} is gone`);
}

/** Whether the file system of a formatted directory takes names that differ only in case for the same. */
export function foldsCase(disk: Disk, path: string): boolean {
  return disk.sizeOf(join(path, IDENTITY_FILE.toUpperCase())) !== undefined;
}

/** Words a disk's failure during start-up as one sentence. */
export function asStartError(path: string, cause: unknown): StartError {
  if (cause instanceof StartError) return cause;
  return new StartError("DATA_DIR_UNUSABLE", `The data directory ${path} cannot be used (${messageOf(cause)}).`, {
    cause,
  });
}

/** Without a node's id, any node's directory will do. */
export async function readIdentity(
  host: Pick<Host, "disk">,
  directory: string,
  nodeId?: number,
): Promise<Identity | undefined> {
  const path = identityPath(directory);
  const bytes = await readFile(host.disk, path);
  if (bytes === undefined) return undefined;
  let identity: Partial<Identity> | null;
  try {
    identity = JSON.parse(bytes.toString()) as Partial<Identity> | null;
  } catch {
    identity = null;
  }
  if (typeof identity?.formatVersion === "number" && identity.formatVersion !== FORMAT_VERSION) {
    const versions = `format version ${identity.formatVersion}, and this release reads only version ${FORMAT_VERSION}`;
    throw new WrongDirectoryError("DATA_DIR_UNUSABLE", `The data directory ${directory} has ${versions}.`);
  }
  if (!isWhole(identity)) throw new StartError("DATA_DIR_UNUSABLE", `${path} is damaged; restore it from a backup.`);
  if (nodeId !== undefined && identity.nodeId !== nodeId) {
    const message = `The data directory ${directory} belongs to node ${identity.nodeId}, but node.id is ${nodeId}.`;
    throw new WrongDirectoryError("DATA_DIR_UNUSABLE", message);
  }
  return identity;
}

function isWhole(identity: Partial<Identity> | null): identity is Identity {
  return (
    identity?.formatVersion === FORMAT_VERSION &&
    typeof identity.clusterId === "string" &&
    typeof identity.nodeId === "number" &&
    typeof identity.directoryId === "string" &&
    identity.journalMarker?.length === 2 * MARKER_BYTES
  );
}

/** The name of something in the directory that shows that a broker has kept records there. */
export function signOfRecords(host: Host, path: string): string | undefined {
  return host.disk.list(path).find((name) => name === "meta.properties" || isPartitionDirectoryName(name));
}

async function format(host: Host, path: string, nodeId: number, clusterId: Uuid | undefined): Promise<Identity> {
  // Another broker may have come and gone before we had the lock.
  const found = await readIdentity(host, path, nodeId);
  if (found !== undefined) return found;
  if (host.disk.sizeOf(join(path, UNFINISHED_IMPORT_FILE)) !== undefined) {
    throw new WrongDirectoryError(
      "DATA_DIR_UNUSABLE",
      `${path} holds an unfinished import; run tailrace import again.`,
    );
  }
  const foreign = signOfRecords(host, path);
  if (foreign !== undefined) {
    const message = `${path} holds ${foreign} but no ${IDENTITY_FILE}, so it is not Tailrace's; choose another data directory, or copy Kafka's with tailrace import.`;
    throw new WrongDirectoryError("DATA_DIR_UNUSABLE", message);
  }
  const identity = newIdentity(host, nodeId, clusterId);
  await writeCheckpoint(host.disk, path, 0, []);
  await replaceFile(host.disk, identityPath(path), [identityText(identity)]);
  return identity;
}

export function newIdentity(host: Host, nodeId: number, clusterId: Uuid | undefined): Identity {
  return {
    formatVersion: FORMAT_VERSION,
    clusterId: clusterId ?? randomUuid(host),
    nodeId,
    directoryId: randomUuid(host),
    isFounder: clusterId === undefined,
    journalMarker: host.randomBytes(MARKER_BYTES).toString("hex"),
  };
}

export function identityText(identity: Identity): Buffer {
  return Buffer.from(`${JSON.stringify(identity, null, 2)}\n`);
}
