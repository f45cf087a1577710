import { type Retention, totalRetention } from "../config/tier-rules.ts";
import type { Log } from "../log/log.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import type { Partition } from "../replication/partition.ts";
import { isDeleting } from "./policy.ts";

/** A segment of either tier. */
export interface Stretch {
  readonly baseOffset: number;
  readonly endOffset: number;
  readonly sizeBytes: number;
  readonly newestAtMs: number;
}

export function* stretchesOf(log: Log): Generator<Stretch> {
  for (const [i, { baseOffset, file, newestAtMs }] of log.segments.entries()) {
    const endOffset = log.segments[i + 1]?.baseOffset ?? log.endOffset;
    yield { baseOffset, endOffset, sizeBytes: file.sizeBytes, newestAtMs };
  }
}

/** The end of the oldest segments that go, whole and below the high watermark, for size and then age. 0 if none does. */
export function expiredUpTo(
  stretches: Iterable<Stretch>,
  totalBytes: number,
  { bytes, ms }: Retention,
  highWatermark: number,
  nowMs: number,
): number {
  let excessBytes = bytes >= 0 ? totalBytes - bytes : -1;
  let offset = 0;
  for (const { endOffset, sizeBytes, newestAtMs } of stretches) {
    excessBytes -= sizeBytes;
    if (endOffset > highWatermark || !(excessBytes >= 0 || (ms >= 0 && nowMs - newestAtMs > ms))) break;
    offset = endOffset;
  }
  return offset;
}

/** Where retention has the log start. A tiered one's is left to its leader's tiering. */
export function retainedFrom({ log, highWatermark }: Partition, nowMs: number): number {
  const { settings, startOffset } = log;
  if (!isDeleting(settings) || settings["remote.storage.enable"]) return startOffset;
  const retention = totalRetention(settings);
  return Math.max(startOffset, expiredUpTo(stretchesOf(log), log.sizeBytes, retention, highWatermark.offset, nowMs));
}

/** Durably deletes the records before the offset, which is at most the high watermark. */
export async function trim(log: Log, startOffset: number): Promise<ErrorCode> {
  try {
    if (startOffset > 0 && !log.retired) await log.housekeeper.trim(log, startOffset);
    if (!log.retired) return Errors.NONE;
  } catch (error) {
    log.housekeeper.warnOfFailedTrim(log, error);
  }
  return log.retired ? Errors.NOT_LEADER_OR_FOLLOWER : Errors.KAFKA_STORAGE_ERROR;
}
