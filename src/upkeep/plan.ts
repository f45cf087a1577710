// Which part of a log may be compacted, and whether it is time.
import { sumOf } from "../base/figures.ts";
import type { Log } from "../log/log.ts";
import type { Segment } from "../log/segment/segment.ts";
import type { Partition } from "../replication/partition.ts";
import type { Deletes } from "./batch-filter.ts";
import { isCompacted } from "./policy.ts";

export interface Plan {
  /** The base offset of the first segment that is left alone. */
  readonly endOffset: number;
  /** The dirty share of what lies before that, plus one if a time limit has passed. */
  readonly urgency: number;
}

/**
 * Tombstones and markers from this offset on are neither given a horizon nor removed. A replica that missed one would
 * keep a deleted key, or an undecided transaction, for ever: so it is the least that any replica has.
 */
export function deletesReplicatedBefore(partition: Partition): number {
  return partition.replicatedOffset;
}

/** How far a replica must come, where all deletes wait for it. After a restart, one pass finds that out again. */
const heldUntilOffsets = new WeakMap<Log, number>();

/** Records a finished pass. */
export function markClean(log: Log, cleanOffset: number, { dueAtMs, heldUntil }: Deletes, nowMs: number): void {
  const isWaiting = dueAtMs < 0 && heldUntil >= 0;
  heldUntilOffsets.set(log, isWaiting ? heldUntil : 0);
  log.cleanOffset = cleanOffset;
  log.deletesDueAtMs = isWaiting ? nowMs : dueAtMs;
  log.markChanged();
}

export function isAtRest(log: Log): boolean {
  return !log.retired && !log.isBeingCut && !log.storage.health.offline;
}

export function dirtyOffsetOf(log: Log): number {
  return Math.max(log.cleanOffset, log.startOffset);
}

/** The closed segments that compaction has not been through. */
export function dirtyBytesOf(log: Log): number {
  if (log.segments.length === 1 || !isCompacted(log.settings)) return 0;
  return sumOf(log.segments.slice(log.segmentIndexOf(dirtyOffsetOf(log)), -1), ({ file }) => file.sizeBytes);
}

/** Closes an active segment that would otherwise keep a record from compaction for longer than allowed (KIP-354). */
export function rollIfOverdue(log: Log, nowMs: number): void {
  if (!isCompacted(log.settings) || log.active.file.sizeBytes === 0 || !isOverdue(log, log.active, nowMs)) return;
  log.roll(log.endOffset);
  log.markChanged();
}

/** Undefined unless the log is due. */
export function planFor(partition: Partition, nowMs: number): Plan | undefined {
  const { log } = partition;
  const { segments, settings } = log;
  if (segments.length === 1 || !isCompacted(settings) || !isAtRest(log)) return undefined;
  const decidedOffset = Math.min(partition.lastStable().offset, damagedFrom(log));
  const minLagMs = settings["min.compaction.lag.ms"];
  const dirtyOffset = dirtyOffsetOf(log);
  let count = 0;
  let totalBytes = 0;
  let dirtyBytes = 0;
  let isLate = hasDeletesDue(partition, nowMs);
  for (; count < segments.length - 1 && segments[count + 1]!.baseOffset <= decidedOffset; count++) {
    const segment = segments[count]!;
    if (segments[count + 1]!.baseOffset > dirtyOffset) {
      if (minLagMs > 0 && nowMs - segment.newestAtMs < minLagMs) break;
      dirtyBytes += segment.file.sizeBytes;
      isLate ||= isOverdue(log, segment, nowMs);
    }
    totalBytes += segment.file.sizeBytes;
  }
  const dirtyRatio = dirtyBytes / totalBytes;
  if (totalBytes === 0 || !(isLate || dirtyRatio > settings["min.cleanable.dirty.ratio"])) return undefined;
  return { endOffset: segments[count]!.baseOffset, urgency: dirtyRatio + Number(isLate) };
}

function hasDeletesDue(partition: Partition, nowMs: number): boolean {
  const { log } = partition;
  if (log.deletesDueAtMs < 0 || log.deletesDueAtMs > nowMs) return false;
  // After a start the high watermark may lag, and a pass that stopped short of the deletes would forget them.
  if (partition.lastStable().offset < log.cleanOffset) return false;
  return deletesReplicatedBefore(partition) >= Math.min(heldUntilOffsets.get(log) ?? 0, log.cleanOffset);
}

/** A timestamp from the future does not put it off. */
function isOverdue({ settings }: Log, { startedAtMs, modifiedAtMs }: Segment, nowMs: number): boolean {
  return nowMs - Math.min(startedAtMs, modifiedAtMs) > settings["max.compaction.lag.ms"];
}

/** Known damage stays where it is. It may have swallowed the marker of any transaction that reaches into its segment. */
function damagedFrom({ segments }: Log): number {
  const damaged = segments.find((segment) => segment.damages.length > 0);
  return damaged?.openAtStart[0]?.firstOffset ?? damaged?.baseOffset ?? Infinity;
}
