import { messageOf } from "../base/errors.ts";
import type { Log } from "../log/log.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import type { Partition } from "../replication/partition.ts";
import { isDeleting } from "./policy.ts";

/** Where the log starts once its oldest segments, whole and below the high watermark, have gone for size and then age. */
export function retainedFrom({ log, highWatermark }: Partition, nowMs: number): number {
  const { segments, settings } = log;
  if (!isDeleting(settings)) return log.startOffset;
  const { "retention.bytes": maxBytes, "retention.ms": maxAgeMs } = settings;
  const endOf = (index: number): number => log.endOffsetOf(segments[index]!.baseOffset);
  let count = 0;
  const nextMayGo = (): boolean => count < segments.length && endOf(count) <= highWatermark.offset;
  if (maxBytes >= 0) {
    let excessBytes = log.sizeBytes - maxBytes;
    while (nextMayGo() && (excessBytes -= segments[count]!.file.sizeBytes) >= 0) count++;
  }
  if (maxAgeMs >= 0) {
    while (nextMayGo() && nowMs - segments[count]!.newestAtMs > maxAgeMs) count++;
  }
  return count === 0 ? log.startOffset : Math.max(log.startOffset, endOf(count - 1));
}

/** Durably deletes the records before the offset, which is at most the high watermark. */
export async function trim(log: Log, startOffset: number): Promise<ErrorCode> {
  try {
    if (startOffset > 0 && !log.retired) await log.housekeeper.trim(log, startOffset);
    if (!log.retired) return Errors.NONE;
  } catch (error) {
    if (!log.retired) log.housekeeper.warn(`Old records of ${log.directory.name} stay for now (${messageOf(error)}).`);
  }
  return log.retired ? Errors.NOT_LEADER_OR_FOLLOWER : Errors.KAFKA_STORAGE_ERROR;
}
