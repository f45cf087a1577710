import { dirname, join } from "node:path";
import { MIB, setInt32 } from "../../base/bytes.ts";
import type { Disk } from "../../base/disk.ts";
import { makeDirectoryDurably } from "../../base/files.ts";
import { LAST_OFFSET_DELTA_AT, NO_TIMESTAMP, renewCrc, stampBatch } from "../../protocol/records/batch.ts";
import { buildBatch } from "../../protocol/records/build.ts";
import { buildMarker } from "../../protocol/records/marker.ts";
import { Draft } from "../segment/draft.ts";
import type { Log } from "../log.ts";
import { segmentFileName } from "../names.ts";
import type { Segment } from "../segment/segment.ts";
import { type FileSource, withFile } from "./file-source.ts";
import type { Hole } from "./holes.ts";

/** Appends to a file that starts empty. */
interface Output {
  write(bytes: Uint8Array): void;
  copy(source: FileSource, from: number, to: number): Promise<void>;
}

/**
 * Durably copies a hole's bytes to a file outside the partition's directory, where even deleting the topic leaves it.
 * Returns its path, or undefined if the bytes are missing. A repair that is run again after a crash writes the same file.
 */
export function setAside(log: Log, { segment, fromPosition, toPosition }: Hole): Promise<string | undefined> {
  const { disk } = log.storage.host;
  const name = `${segmentFileName(segment.baseOffset, ".log")}.${log.id.topicId}.${segment.revision}.${fromPosition}`;
  const path = join(log.storage.path, "set-aside", log.directory.name, name);
  return withFile(disk, segment.file.path, async (source) => {
    if (Math.min(toPosition, source.sizeBytes ?? 0) <= fromPosition) return undefined;
    await makeDirectoryDurably(disk, dirname(dirname(path)));
    await makeDirectoryDurably(disk, dirname(path));
    await writeDurably(disk, path, (output) => output.copy(source, fromPosition, toPosition));
    await disk.syncDirectory(dirname(path));
    return path;
  });
}

/** Writes the segment's next revision, with its holes filled, where compaction would. */
export async function rewrite(log: Log, segment: Segment, holes: readonly Hole[]): Promise<Segment> {
  const { disk } = log.storage.host;
  const draft = new Draft(log, segment);
  try {
    const sizeBytes = await withFile(disk, segment.file.path, (source) =>
      writeDurably(disk, draft.segment.file.path, async (output) => {
        let position = 0;
        for (const hole of holes.toSorted((a, b) => a.fromPosition - b.fromPosition)) {
          await output.copy(source, position, hole.fromPosition);
          for (const batch of fillingOf(log, hole)) output.write(batch);
          position = hole.toPosition;
        }
        await output.copy(source, position, segment.file.sizeBytes);
      }),
    );
    await draft.grew(sizeBytes);
    await draft.sync();
  } catch (error) {
    await draft.abandon();
    throw error;
  }
  const rewritten = draft.segment;
  rewritten.hasGaps = segment.hasGaps;
  rewritten.modifiedAtMs = segment.modifiedAtMs;
  rewritten.indexes.indexMaxTimestamp();
  return rewritten;
}

/** The empty batch is what compaction leaves, and moves every consumer past its offsets even at the end of the log. */
function fillingOf(log: Log, { markers, fromOffset, nextOffset }: Hole): Uint8Array[] {
  const epochAt = (offset: number): number => log.epochs.epochAt(offset) ?? 0;
  const batches = markers.map((marker, i) => {
    const coordinatorEpoch = Math.max(0, log.producers.get(marker.producerId)?.coordinatorEpoch ?? 0);
    const batch = buildMarker({ ...marker, coordinatorEpoch }, NO_TIMESTAMP);
    stampBatch(batch, fromOffset + i, epochAt(fromOffset + i));
    return batch;
  });
  const baseOffset = fromOffset + markers.length;
  if (baseOffset === nextOffset) return batches;
  const empty = buildBatch([], { baseOffset, leaderEpoch: epochAt(nextOffset - 1) });
  setInt32(empty, LAST_OFFSET_DELTA_AT, nextOffset - 1 - baseOffset);
  renewCrc(empty);
  return [...batches, empty];
}

/** Returns the file's size. */
async function writeDurably(disk: Disk, path: string, fill: (output: Output) => Promise<void>): Promise<number> {
  const fd = disk.open(path, "create");
  try {
    disk.truncate(fd, 0);
    let sizeBytes = 0;
    const window = Buffer.allocUnsafe(MIB);
    const write = (bytes: Uint8Array): void => {
      if (bytes.length > 0) disk.write(fd, [bytes], sizeBytes);
      sizeBytes += bytes.length;
    };
    const copy = async (source: FileSource, from: number, to: number): Promise<void> => {
      for (let at = from; at < to; at += MIB) write(await source.readAsync(window.subarray(0, to - at), at));
    };
    await fill({ write, copy });
    await disk.sync(fd);
    return sizeBytes;
  } finally {
    disk.close(fd);
  }
}
