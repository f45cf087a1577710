import { join } from "node:path";
import type { Log } from "./log.ts";
import { segmentFileName, swapFileName } from "./names.ts";

/**
 * Finishes what retention or compaction had decided, and undoes what they had only prepared, by the checkpoint's list
 * of segments. Returns the names that are left.
 */
export async function settleLeftovers(log: Log, names: readonly string[]): Promise<string[]> {
  const { disk } = log.storage.host;
  const { directory, segments, active } = log;
  const byBaseOffset = new Map(segments.map((segment) => [segment.baseOffset, segment]));
  const kept: string[] = [];
  for (const name of names) {
    const baseOffset = /^\d{20}\./.test(name) ? Number(name.slice(0, 20)) : Infinity;
    const segment = byBaseOffset.get(baseOffset);
    const path = join(directory.path, name);
    if (segment !== undefined && name === swapFileName(baseOffset, segment.revision)) {
      disk.rename(path, segment.file.path);
      kept.push(segmentFileName(baseOffset, ".log"));
    } else if (baseOffset < Infinity && /\.(swap|deleted)$/.test(name)) {
      await disk.remove(path);
    } else if (segment === undefined && baseOffset < active.baseOffset) {
      await disk.remove(path);
    } else {
      kept.push(name);
    }
  }
  return [...new Set(kept)];
}
