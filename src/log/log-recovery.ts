// What start-up does with a log's files, after the journal has been replayed into them:
//
//   Found                                               Done
//   sound batches after the checkpoint                  kept, and synced by the checkpoint that follows
//   bad or missing bytes at or past the durable end     a torn tail, never acknowledged: cut, with all that follows
//   bad or missing bytes before the durable end         damage: left in place, refused to readers, and named
import { INT32_MAX } from "../base/bytes.ts";
import { baseOffsetOf, batchSizeOf } from "../protocol/records/batch.ts";
import { findBatchAfterDamage, scanBatches } from "./batch-scan.ts";
import type { CutMarker } from "./cut-marker.ts";
import { settleLeftovers } from "./leftovers.ts";
import type { Log } from "./log.ts";
import { segmentBaseOffsets } from "./names.ts";
import type { Segment } from "./segment.ts";

/** With no checkpoint, nothing says where the durable end was, so all that has a sound batch after it counts. */
export const DURABLE_END_UNKNOWN = Infinity;

/** Brings a log from its checkpoint to the end of its files. */
export async function recoverLog(log: Log, durableOffset: number, cuts: CutMarker): Promise<void> {
  const names = await settleLeftovers(log, log.directory.list());
  noteLostBytes(log);
  const later = segmentBaseOffsets(names).filter((baseOffset) => baseOffset > log.active.baseOffset);
  // Past a checkpoint offsets have no gaps, since compaction stays behind it.
  const follows = (offset: number): boolean =>
    durableOffset === DURABLE_END_UNKNOWN ? offset >= log.endOffset : offset === log.endOffset;
  for (;;) {
    await scanActive(log, follows);
    while (later.length > 0 && later[0]! < log.endOffset) await log.directory.removeSegment(later.shift()!);
    const isWhole = sizeOnDisk(log, log.active) <= log.active.file.sizeBytes;
    if (isWhole && later.length > 0 && follows(later[0]!)) log.roll(later.shift()!);
    else if (log.endOffset >= durableOffset || !(await skipDamage(log, durableOffset, later))) break;
  }
  await cutTornTail(log, later, cuts);
  for (const segment of log.segments) reportDamage(log, segment);
}

function sizeOnDisk(log: Log, segment: Segment): number {
  return log.storage.host.disk.sizeOf(segment.file.path) ?? 0;
}

/** Finds checkpointed segments that have since been cut short or removed. */
function noteLostBytes(log: Log): void {
  log.segments.forEach((segment, index) => {
    const toPosition = segment.file.sizeBytes;
    const fromPosition = toPosition === 0 ? 0 : sizeOnDisk(log, segment);
    if (fromPosition >= toPosition) return;
    const kept = segment.damages.filter((damage) => damage.toPosition <= fromPosition);
    const first = segment.damages[kept.length]?.fromPosition ?? fromPosition;
    const nextOffset = log.segments[index + 1]?.baseOffset ?? log.endOffset;
    segment.damages.splice(kept.length, Infinity, {
      fromPosition: Math.min(first, fromPosition),
      toPosition,
      nextOffset,
    });
  });
  const { active } = log;
  if (active.damages.at(-1)?.toPosition !== active.file.sizeBytes) return;
  log.roll(log.endOffset);
  log.markChanged();
}

async function scanActive(log: Log, follows: (offset: number) => boolean): Promise<void> {
  const { file } = log.active;
  const nowMs = log.storage.host.clock.nowMs();
  await scanBatches(file, file.sizeBytes, sizeOnDisk(log, log.active), (bytes, at) => {
    // The checksum does not cover the base offset.
    if (!follows(baseOffsetOf(bytes, at))) return false;
    log.track(bytes, at, nowMs);
    file.found(batchSizeOf(bytes, at));
    return true;
  });
}

/** Moves the log's end past bytes that were durable and are bad now. Returns false if nothing shows that they were. */
async function skipDamage(log: Log, durableOffset: number, later: number[]): Promise<boolean> {
  const { active, endOffset } = log;
  const fromPosition = active.file.sizeBytes;
  const onDiskBytes = sizeOnDisk(log, active);
  const bound = Math.min(durableOffset, later[0] ?? Infinity);
  const expected = (offset: number): boolean => offset > endOffset && offset <= Math.min(bound, endOffset + INT32_MAX);
  const resume = await findBatchAfterDamage(active.file, fromPosition, onDiskBytes, expected);
  const nextOffset = resume?.baseOffset ?? bound;
  if (nextOffset === DURABLE_END_UNKNOWN) return false;
  if (nextOffset > endOffset) {
    // A range takes at least a byte, even where the bytes are missing.
    const toPosition = resume?.position ?? Math.max(onDiskBytes, fromPosition + 1);
    active.damages.push({ fromPosition, toPosition, nextOffset });
    active.file.found(toPosition - fromPosition);
    active.file.touch();
  }
  log.markChanged();
  log.endOffset = nextOffset;
  if (resume === undefined) log.roll(nextOffset === later[0] ? later.shift()! : nextOffset);
  return true;
}

async function cutTornTail(log: Log, later: readonly number[], cuts: CutMarker): Promise<void> {
  const { active, directory, storage } = log;
  const onDiskBytes = storage.host.disk.sizeOf(active.file.path);
  const isTorn = (onDiskBytes ?? 0) > active.file.sizeBytes || later.length > 0;
  if (!isTorn && !cuts.wasInterrupted) return;
  if (isTorn) {
    storage.host.logger.info(`${directory.name} ends at offset ${log.endOffset}; an unfinished write after it is cut.`);
    cuts.set();
    log.generation++;
  }
  if (onDiskBytes !== undefined) await active.file.cutTail();
  for (const baseOffset of later.toReversed()) await directory.removeSegment(baseOffset);
  directory.distrustNames();
  if (isTorn) log.markChanged();
  else await directory.sync();
}

function reportDamage(log: Log, segment: Segment): void {
  for (const { fromPosition, nextOffset } of segment.damages) {
    log.storage.host.logger.error(
      `${segment.file.path} is damaged or missing from byte ${fromPosition}. ` +
        `The records there are refused to readers, and the log goes on at offset ${nextOffset}.`,
    );
  }
}
