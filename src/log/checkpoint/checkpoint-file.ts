import { join } from "node:path";
import { getInt32, setInt32 } from "../../base/bytes.ts";
import { crc32c } from "../../base/crc32c.ts";
import type { Disk } from "../../base/disk.ts";
import { StartError } from "../../base/errors.ts";
import { readFile, replaceFile, type Syncs } from "../../base/files.ts";
import type { Uuid } from "../../base/uuid.ts";
import { Reader } from "../../protocol/reader.ts";
import { Writer } from "../../protocol/writer.ts";
import { type SavedLog, savedLogCodec } from "./saved-state.ts";

export interface Checkpoint {
  /** Journal frames with a lower sequence number are needless. */
  readonly firstSequence: number;
  /** By `logKey`. */
  readonly logs: ReadonlyMap<string, { readonly saved: SavedLog; readonly encoded: Uint8Array }>;
}

export function checkpointPath(directory: string): string {
  return join(directory, "checkpoint");
}

export function logKey(id: { readonly topicId: Uuid; readonly partition: number }): string {
  return `${id.topicId}/${id.partition}`;
}

export function encodeSavedLog(saved: SavedLog): Uint8Array {
  return savedLogCodec.encode(saved, 0);
}

export function writeCheckpoint(
  disk: Disk,
  directory: string,
  firstSequence: number,
  encodedLogs: Iterable<Uint8Array>,
  syncs: Syncs = disk,
): Promise<void> {
  const writer = new Writer();
  writer.int32(0);
  writer.int64(firstSequence);
  for (const encoded of encodedLogs) writer.raw(encoded);
  const bytes = writer.written();
  setInt32(bytes, 0, crc32c(bytes.subarray(4)));
  return replaceFile(disk, checkpointPath(directory), [bytes], syncs);
}

export async function readCheckpoint(disk: Disk, directory: string): Promise<Checkpoint | undefined> {
  const path = checkpointPath(directory);
  const bytes = await readFile(disk, path);
  if (bytes === undefined) return undefined;
  if (bytes.length < 12 || getInt32(bytes, 0) !== crc32c(bytes.subarray(4))) {
    const message = `${path} is damaged; move it away, and the next start will rebuild it by reading every log.`;
    throw new StartError("DATA_DIR_UNUSABLE", message);
  }
  const reader = new Reader(bytes, 4);
  const firstSequence = reader.int64();
  const logs = new Map<string, { saved: SavedLog; encoded: Uint8Array }>();
  while (reader.remaining > 0) {
    const start = bytes.length - reader.remaining;
    const saved = savedLogCodec.read(reader, 0);
    logs.set(logKey(saved), { saved, encoded: bytes.subarray(start, bytes.length - reader.remaining) });
  }
  return { firstSequence, logs };
}
