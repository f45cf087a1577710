// Which logs a path holds, and what the checkpoint and the journal say of each. Nothing here writes.
import { basename, dirname, join } from "node:path";
import type { Disk } from "../../base/disk.ts";
import { StartError } from "../../base/errors.ts";
import { unlessMissing } from "../../base/files.ts";
import { type Checkpoint, checkpointPath, logKey, readCheckpoint } from "../checkpoint/checkpoint-file.ts";
import { identityPath, readIdentity } from "../directory/data-directory.ts";
import {
  isPartitionDirectoryName,
  partitionDirectoryName,
  segmentBaseOffsets,
  splitPartitionDirectoryName,
} from "../names.ts";
import { type LogId, readOwner } from "../directory/partition-directory.ts";
import type { SavedLog } from "../checkpoint/saved-state.ts";
import { type Finding, InspectionError } from "./finding.ts";
import { JournalView, viewJournal } from "./journal-view.ts";

export interface Target {
  readonly path: string;
  /** Undefined for a partition's directory that lies in no data directory. */
  readonly dataPath: string | undefined;
  /** The logs that the metadata places in the data directory, by `logKey`, if that holds the metadata. */
  placedLogs(): Promise<ReadonlyMap<string, LogId> | undefined>;
}

export interface LogSnapshot {
  readonly path: string;
  /** Undefined where only the segments themselves say what they should hold. */
  readonly known?: { readonly id: LogId; readonly saved: SavedLog | undefined; readonly journal: JournalView };
}

export interface Snapshot {
  readonly logs: readonly LogSnapshot[];
  readonly findings: readonly Finding[];
}

/** The data directory that an absolute path is, or is a partition of. Throws if it is neither kind of directory. */
export function dataPathOf(disk: Disk, path: string): string | undefined {
  const names = unlessMissing(() => disk.list(path));
  if (names === undefined) throw new InspectionError(`${path} is not a directory.`);
  if (disk.sizeOf(identityPath(path)) !== undefined) return path;
  if (isPartitionDirectoryName(basename(path)) && disk.sizeOf(identityPath(dirname(path))) !== undefined) {
    return dirname(path);
  }
  if (segmentBaseOffsets(names).length > 0) return undefined;
  throw new InspectionError(`${path} is neither a data directory nor a partition's directory.`);
}

export async function journalMarkerOf(disk: Disk, dataPath: string): Promise<Uint8Array> {
  return Buffer.from((await readIdentity({ disk }, dataPath))!.journalMarker, "hex");
}

export async function takeSnapshot(disk: Disk, target: Target): Promise<Snapshot> {
  const { dataPath } = target;
  if (dataPath === undefined) return { logs: [{ path: target.path }], findings: [] };
  const marker = await journalMarkerOf(disk, dataPath);
  const findings: Finding[] = [];
  const checkpoint = await checkpointOf(disk, dataPath, findings);
  const journal = checkpoint && (await viewJournal(disk, dataPath, marker, checkpoint));
  const placed = await target.placedLogs();

  const names = disk.list(dataPath).filter(isPartitionDirectoryName);
  const ids = new Map<string, LogId | undefined>(names.map((name) => [name, idOf(disk, dataPath, name)]));
  for (const [name, id] of ids) {
    // A crash can leave the directory of a deleted or moved partition in any state.
    if (id && placed?.has(logKey(id)) === false) ids.delete(name);
  }
  const claimed = new Set([...ids.values()].map((id) => id && logKey(id)));
  for (const [key, { saved }] of checkpoint?.logs ?? []) {
    const { topicId, partition } = saved;
    const id = placed?.get(key);
    if (id !== undefined) ids.set(partitionDirectoryName(id.topic, partition), id);
    else if (placed === undefined && !claimed.has(key) && target.path === dataPath && saved.endOffset > 0) {
      const reason = `partition ${partition} of topic ${topicId} has no directory, as is right only if it was deleted or moved`;
      findings.push({ severity: "notice", path: dataPath, reason });
    }
  }
  const logs = [...ids.keys()].sort().flatMap((name): LogSnapshot | [] => {
    const [path, id] = [join(dataPath, name), ids.get(name)];
    if (target.path !== dataPath && target.path !== path) return [];
    // The broker takes nothing from a directory that neither names its topic nor is in the checkpoint.
    if (id === undefined && journal !== undefined && placed !== undefined) return [];
    if (id === undefined || journal === undefined) return { path };
    const saved = checkpoint?.logs.get(logKey(id))?.saved;
    return { path, known: { id, saved, journal: journal.get(logKey(id)) ?? new JournalView() } };
  });
  return { logs, findings };
}

async function checkpointOf(disk: Disk, dataPath: string, findings: Finding[]): Promise<Checkpoint | undefined> {
  const path = checkpointPath(dataPath);
  try {
    const checkpoint = await readCheckpoint(disk, dataPath);
    const reason = "it is missing, so sizes go unchecked; the next start rebuilds it";
    if (checkpoint === undefined) findings.push({ severity: "notice", path, reason });
    return checkpoint;
  } catch (error) {
    if (!(error instanceof StartError)) throw error;
    const reason = "it fails its checksum; move it away, and the next start rebuilds it";
    findings.push({ severity: "damage", path, reason });
    return undefined;
  }
}

function idOf(disk: Disk, dataPath: string, name: string): LogId | undefined {
  const topicId = readOwner(disk, join(dataPath, name));
  return topicId === undefined ? undefined : { ...splitPartitionDirectoryName(name), topicId };
}
