import { basename, join } from "node:path";
import type { Disk } from "../../base/disk.ts";
import { segmentFileName } from "../names.ts";
import type { Finding } from "./finding.ts";
import { baseOffsetsIn, LogCheck, type Tally } from "./log-check.ts";
import { type LogSnapshot, takeSnapshot, type Target } from "./snapshot.ts";

/** Moves as the check goes, for the caller to show. */
export class VerifyProgress implements Tally {
  logCount = 0;
  batchCount = 0;
  sizeBytes = 0;
  totalBytes = 0;
}

export interface Verdict {
  readonly findings: Finding[];
  /** The logs that have any, with theirs. */
  readonly suspects: Map<LogSnapshot, Finding[]>;
}

/**
 * Checks every batch, and writes nothing. A running broker deletes and replaces files meanwhile, so a finding counts
 * only if a second look, with a fresh checkpoint and journal, finds it again.
 */
export async function verify(disk: Disk, target: Target, progress = new VerifyProgress()): Promise<Verdict> {
  const first = await firstLook(disk, target, progress);
  const suspects = new Map<LogSnapshot, Finding[]>();
  if (first.size === 0) return { findings: [], suspects };
  const { logs, findings } = await takeSnapshot(disk, target);
  for (const log of logs) {
    const earlier = first.get(log.path);
    if (earlier === undefined) continue;
    const baseOffsets = new Set(earlier.map(({ path }) => Number(basename(path).slice(0, 20))));
    const again = await new LogCheck(disk, log, new VerifyProgress()).run((it) => baseOffsets.has(it));
    const confirmed = foundAgain(earlier, again);
    if (confirmed.length > 0) suspects.set(log, confirmed);
  }
  return { findings: [foundAgain(first.get(target.dataPath!) ?? [], findings), ...suspects.values()].flat(), suspects };
}

/** The findings, by the path of their directory. */
async function firstLook(
  disk: Disk,
  target: Target,
  progress: VerifyProgress,
): Promise<Map<string, readonly Finding[]>> {
  const { logs, findings } = await takeSnapshot(disk, target);
  const found = new Map<string, readonly Finding[]>();
  if (findings.length > 0) found.set(target.dataPath!, findings);
  for (const { path } of logs) {
    for (const baseOffset of baseOffsetsIn(disk, path)) {
      progress.totalBytes += disk.sizeOf(join(path, segmentFileName(baseOffset, ".log"))) ?? 0;
    }
  }
  for (const log of logs) {
    const ofLog = await new LogCheck(disk, log, progress).run(() => true);
    if (ofLog.length > 0) found.set(log.path, ofLog);
    progress.logCount++;
  }
  return found;
}

function foundAgain(earlier: readonly Finding[], later: readonly Finding[]): Finding[] {
  const keyOf = ({ path, range, reason }: Finding): string => `${path} ${range?.fromPosition ?? reason}`;
  const keys = new Set(earlier.map(keyOf));
  return later.filter((finding) => keys.has(keyOf(finding)));
}
