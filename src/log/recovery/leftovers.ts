import { join } from "node:path";
import type { Log } from "../log.ts";
import { baseOffsetIn, segmentFileName, swapFileName } from "../names.ts";

/**
 * Finishes what retention or compaction had decided, and undoes what they had only prepared, by the checkpoint's list
 * of segments. Returns the names that are left.
 */
export async function settleLeftovers(log: Log, names: readonly string[]): Promise<string[]> {
  const { directory, segments, active, storage } = log;
  const byBaseOffset = new Map(segments.map((segment) => [segment.baseOffset, segment]));
  const kept = new Set<string>();
  let isCheckpointDurable = false;
  for (const name of names) {
    const baseOffset = baseOffsetIn(name) ?? Infinity;
    const segment = byBaseOffset.get(baseOffset);
    const isTransient = baseOffset < Infinity && /\.(swap|deleted)$/.test(name);
    if (!isTransient && (segment !== undefined || baseOffset > active.baseOffset)) {
      kept.add(name);
      continue;
    }
    // A killed process may have put the checkpoint in place without syncing its name.
    if (!isCheckpointDurable) await storage.syncName(storage.nameMade());
    isCheckpointDurable = true;
    const path = join(directory.path, name);
    if (segment !== undefined && name === swapFileName(baseOffset, segment.revision)) {
      storage.host.disk.rename(path, segment.file.path);
      kept.add(segmentFileName(baseOffset, ".log"));
    } else {
      await storage.host.disk.remove(path);
    }
  }
  return [...kept];
}
