// What start-up does with a log's files, after the journal has been replayed into them:
//
//   Found                                             Done
//   sound batches after the checkpoint                kept, and synced by the checkpoint that follows
//   bad or missing bytes before the durable end       damage: left in place, refused to readers, and named
//   later bad bytes that no crash can explain         the same, if more of the log follows them
//   any other bad or missing bytes                    a torn tail, never synced: cut, with all that follows
//   a gap in the offsets after the durable end        the same: a follower's commit that no checkpoint had vouched for
//   a checkpointed segment without its index files    they are rebuilt
import { INT32_MAX, setInt32 } from "../../base/bytes.ts";
import { baseOffsetOf, batchSizeOf, LEADER_EPOCH_AT } from "../../protocol/records/batch.ts";
import { type BatchStart, findBatchAfterDamage, scanBatches } from "../segment/batch-scan.ts";
import type { CutMarker } from "./cut-marker.ts";
import { abortInDoubt } from "../damage/doubt.ts";
import { hasLikelyEpoch } from "../epochs.ts";
import { settleLeftovers } from "./leftovers.ts";
import type { Log } from "../log.ts";
import { segmentBaseOffsets, segmentFileName } from "../names.ts";
import type { Segment } from "../segment/segment.ts";
import { Survey } from "../damage/survey.ts";
import { mayBeTorn } from "./torn-write.ts";
import { finishCut } from "./unfinished-cut.ts";
import { describeDamage } from "../damage/vetting.ts";

/** With no checkpoint, nothing says where the durable end was, so all that has a sound batch after it counts. */
export const DURABLE_END_UNKNOWN = Infinity;

/** Brings a log from its checkpoint to the end of its files. */
export async function recoverLog(log: Log, durableOffset: number, cuts: CutMarker): Promise<void> {
  let names = await settleLeftovers(log, log.directory.list());
  if (log.hasUncutFiles) names = await finishCut(log, names);
  noteLostBytes(log);
  const unindexed = segmentsWithoutIndexes(log, new Set(names));
  const later = segmentBaseOffsets(names).filter((baseOffset) => baseOffset > log.active.baseOffset);
  // Past a checkpoint offsets have no gaps that count: compaction stays behind it, and a follower's wait for one.
  const follows = (offset: number): boolean =>
    durableOffset === DURABLE_END_UNKNOWN ? offset >= log.endOffset : offset === log.endOffset;
  for (;;) {
    await (durableOffset === DURABLE_END_UNKNOWN ? scanWithGaps(log, later[0] ?? Infinity) : scanActive(log));
    while (later.length > 0 && later[0]! < log.endOffset) await log.directory.removeSegment(later.shift()!);
    const isWhole = sizeOnDisk(log, log.active) <= log.active.file.sizeBytes;
    if (isWhole && later.length > 0 && follows(later[0]!)) {
      if (later[0] !== log.endOffset) log.active.hasGaps = true;
      log.roll(later.shift()!);
      continue;
    }
    const bound = log.endOffset < durableOffset ? durableOffset : await pastChangedBytes(log, later[0]);
    if (bound === undefined || !(await skipDamage(log, bound, later))) break;
  }
  await cutTornTail(log, later, cuts);
  const { storage } = log;
  for (const { file, damages } of log.segments) {
    for (const damage of damages) storage.host.logger.error(describeDamage(storage, file, damage));
  }
  for (const segment of unindexed) {
    await segment.indexStore.restore();
    log.markChanged();
  }
}

function segmentsWithoutIndexes(log: Log, names: ReadonlySet<string>): Segment[] {
  return log.segments.filter(({ baseOffset, file, indexes }) => {
    const due = indexes.files.filter((index) => index !== indexes.aborts || index.count > 0);
    return file.sizeBytes > 0 && due.some(({ layout }) => !names.has(segmentFileName(baseOffset, layout.suffix)));
  });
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
  // A file that has all its bytes, however bad, may have been appended to since the checkpoint.
  if (active.damages.length === 0 || sizeOnDisk(log, active) >= active.file.sizeBytes) return;
  log.roll(log.endOffset);
  log.markChanged();
}

async function scanActive(log: Log): Promise<void> {
  const { file } = log.active;
  const nowMs = log.storage.host.clock.nowMs();
  await scanBatches(file, file.sizeBytes, sizeOnDisk(log, log.active), (bytes, at) => {
    // The checksum does not cover the base offset.
    if (baseOffsetOf(bytes, at) !== log.endOffset) return false;
    keep(log, bytes, at, nowMs);
    return true;
  });
}

/** For a segment that may have been compacted. It stops at the first damage. */
async function scanWithGaps(log: Log, endOffset: number): Promise<void> {
  const { active } = log;
  const { baseOffset, file } = active;
  const nowMs = log.storage.host.clock.nowMs();
  const facts = { baseOffset, endOffset, sizeBytes: sizeOnDisk(log, active), hasGaps: true };
  await new Survey(file, facts, { position: file.sizeBytes, offset: log.endOffset }).run({
    batch(bytes, at, position) {
      if (position !== file.sizeBytes) return false;
      if (baseOffsetOf(bytes, at) !== log.endOffset) active.hasGaps = true;
      keep(log, bytes, at, nowMs);
      return true;
    },
    damage() {},
  });
}

function keep(log: Log, bytes: Uint8Array, at: number, nowMs: number): void {
  const { file, vetting } = log.active;
  const lastEpoch = log.epochs.starts.at(-1)?.epoch ?? -1;
  const isOdd = !hasLikelyEpoch(bytes, at, lastEpoch);
  // The log's epochs stay true, and so the first read finds that the file differs from them.
  if (isOdd) setInt32(bytes, at + LEADER_EPOCH_AT, lastEpoch);
  log.track(bytes, at, nowMs);
  file.found(batchSizeOf(bytes, at));
  if (isOdd) vetting.distrust();
}

/** Where the log goes on, if it stops at bytes that no crash can explain. */
async function pastChangedBytes(log: Log, nextBaseOffset: number | undefined): Promise<number | undefined> {
  const { file } = log.active;
  const onDiskBytes = sizeOnDisk(log, log.active);
  if (onDiskBytes <= file.sizeBytes) return undefined;
  const resume = await batchAfterEnd(log, onDiskBytes);
  const nextOffset = resume?.baseOffset ?? nextBaseOffset;
  if (nextOffset === undefined || nextOffset <= log.endOffset) return undefined;
  const range = { fromPosition: file.sizeBytes, toPosition: resume?.position ?? onDiskBytes, nextOffset };
  return (await mayBeTorn(file, { ...range, fromOffset: log.endOffset }, onDiskBytes)) ? undefined : nextOffset;
}

function batchAfterEnd({ active: { file }, endOffset }: Log, onDiskBytes: number): Promise<BatchStart | undefined> {
  const expected = (offset: number): boolean => offset > endOffset && offset <= endOffset + INT32_MAX;
  return findBatchAfterDamage(file, file.sizeBytes, onDiskBytes, expected);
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
    const damage = { fromPosition, toPosition, nextOffset };
    active.damages.push(damage);
    active.file.found(toPosition - fromPosition);
    active.file.touch();
    await abortInDoubt(log.storage.host, active.file, damage, endOffset, log.producers.transactions, active.indexes);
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
    await reportCut(log, onDiskBytes ?? 0);
    cuts.set();
    log.generation++;
  }
  active.file.cutTail();
  await active.file.sync();
  for (const baseOffset of later.toReversed()) await directory.removeSegment(baseOffset);
  directory.distrustNames();
  if (isTorn) log.markChanged();
  else await directory.sync();
}

/** A power cut can leave a hole in writes that were never synced, and nothing tells that from damage to them. */
async function reportCut(log: Log, onDiskBytes: number): Promise<void> {
  const { active, directory, endOffset, storage } = log;
  const { file } = active;
  const { logger } = storage.host;
  const after = await batchAfterEnd(log, onDiskBytes);
  if (after === undefined)
    return logger.info(`${directory.name} ends at offset ${endOffset}; an unfinished write after it is cut.`);
  logger.warn(
    `${file.path} is cut at byte ${file.sizeBytes}, which is offset ${endOffset}, where a write that was not known to ` +
      `be synced is unreadable. The whole batches after it, from offset ${after.baseOffset}, go with it.`,
  );
}
