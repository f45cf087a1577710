// What a tiered partition's settings ask of its leader just now. Nothing here changes anything.
import { localRetention, totalRetention } from "../config/tier-rules.ts";
import type { RemoteLog } from "../metadata/tiers/remote-log.ts";
import type { Partition } from "../replication/partition.ts";
import { isDeleting } from "../upkeep/policy.ts";
import { expiredUpTo, type Stretch, stretchesOf } from "../upkeep/retention.ts";

/** Where the partition starts once retention has gone over both tiers, counting each record once. */
export function retainedFrom({ log, highWatermark }: Partition, remote: RemoteLog, nowMs: number): number {
  if (!isDeleting(log.settings)) return 0;
  const { endOffset } = remote;
  // A segment that is partly uploaded counts for that part alone, which errs on the side of keeping.
  const local = Array.from(stretchesOf(log))
    .filter((stretch) => stretch.endOffset > endOffset)
    .map((stretch) => (remote.count > 0 && stretch.baseOffset < endOffset ? { ...stretch, sizeBytes: 0 } : stretch));
  const totalBytes = local.reduce((sum, { sizeBytes }) => sum + sizeBytes, remote.sizeBytes);
  function* both(): Generator<Stretch> {
    for (let index = 0; index < remote.count; index++) yield remote.segment(index);
    yield* local;
  }
  return expiredUpTo(both(), totalBytes, totalRetention(log.settings), highWatermark.offset, nowMs);
}

/** The end of the segments that local retention would take, uploaded or not. */
export function locallyExpiredUpTo({ log, highWatermark }: Partition, nowMs: number): number {
  if (log.settings["remote.log.copy.disable"]) return 0;
  return expiredUpTo(stretchesOf(log), log.sizeBytes, localRetention(log.settings), highWatermark.offset, nowMs);
}

/** The offset from which a segment is due for upload, if one is. */
export function dueOffset(partition: Partition, remote: RemoteLog, nowMs: number): number | undefined {
  const { log } = partition;
  const { settings, segments } = log;
  const offset = Math.max(remote.endOffset, log.startOffset);
  if (settings["remote.log.copy.disable"] || log.isInDoubt || offset >= log.active.baseOffset) return undefined;
  const index = log.segmentIndexOf(offset);
  if (segments[index + 1]!.baseOffset > partition.lastStable().offset) return undefined;
  const local = localRetention(settings);
  const lagMs = settings["remote.copy.lag.ms"] < 0 ? local.ms : settings["remote.copy.lag.ms"];
  const lagBytes = settings["remote.copy.lag.bytes"] < 0 ? local.bytes : settings["remote.copy.lag.bytes"];
  if (lagMs === 0 || (lagMs > 0 && nowMs - segments[index]!.newestAtMs >= lagMs)) return offset;
  const newerBytes = segments.slice(index + 1).reduce((sum, { file }) => sum + file.sizeBytes, 0);
  return lagBytes >= 0 && newerBytes >= lagBytes ? offset : undefined;
}

/** The closed segments that are not wholly uploaded. */
export function backlogOf({ log }: Partition, remote: RemoteLog): { segmentCount: number; sizeBytes: number } {
  const waiting = log.segments.slice(log.segmentIndexOf(remote.endOffset), -1);
  return { segmentCount: waiting.length, sizeBytes: waiting.reduce((sum, { file }) => sum + file.sizeBytes, 0) };
}
