// Reads a partition's batches as Kafka would find them at its next start.
import { join } from "node:path";
import type { Disk } from "../../base/disk.ts";
import { type BadRange, Survey } from "../../log/damage/survey.ts";
import { baseOffsetIn } from "../../log/names.ts";
import type { BatchSource } from "../../log/segment/batch-scan.ts";
import { lastOffsetOf, leaderEpochOf, MAGIC, MAGIC_AT } from "../../protocol/records/batch.ts";
import { ImportError } from "../findings.ts";
import { convertLegacy } from "./legacy.ts";
import type { KafkaLog } from "./log-dir.ts";

export interface KafkaSegment {
  readonly path: string;
  readonly baseOffset: number;
  readonly sizeBytes: number;
  /** Compaction had finished it, and it replaces the segments that it reaches into. */
  readonly isSwap: boolean;
}

export interface SegmentSource extends BatchSource {
  readonly path: string;
}

export interface LogVisitor {
  segment?(segment: KafkaSegment): Promise<void>;
  /** A sound batch in format 2. The bytes are valid during the call only, and may be changed. */
  batch(bytes: Uint8Array, at: number): void;
  damage(range: BadRange, source: SegmentSource): Promise<void>;
  /** The log ends in a write that a crash cut short. */
  torn?(offset: number): void;
}

/** Leaves out what was deleted, and what compaction had not finished. */
export function segmentsOf(disk: Disk, log: KafkaLog, names: readonly string[]): KafkaSegment[] {
  const unfinished = names.filter((name) => name.endsWith(".cleaned")).map((name) => baseOffsetIn(name) ?? Infinity);
  const unfinishedFrom = Math.min(...unfinished);
  const byBaseOffset = new Map<number, KafkaSegment>();
  for (const name of names.filter((it) => /^\d{20}\.log(\.swap)?$/.test(it)).sort()) {
    const [path, baseOffset, isSwap] = [join(log.path, name), baseOffsetIn(name)!, name.endsWith(".swap")];
    if (isSwap && baseOffset >= unfinishedFrom) continue;
    const sizeBytes = disk.sizeOf(path);
    if (sizeBytes === undefined) throw new ImportError(`${path} is gone, or is a link to nothing.`);
    byBaseOffset.set(baseOffset, { path, baseOffset, sizeBytes, isSwap });
  }
  const segments = [...byBaseOffset.values()];
  return segments.filter(({ isSwap }, i) => isSwap || (segments[i + 1]?.baseOffset ?? Infinity) > log.startOffset);
}

/** Returns the log's end offset. */
export async function readLog(
  disk: Disk,
  log: KafkaLog,
  segments: readonly KafkaSegment[],
  visitor: LogVisitor,
): Promise<number> {
  let offset = 0;
  for (const [i, segment] of segments.entries()) {
    if (segment.baseOffset < offset) continue;
    await visitor.segment?.(segment);
    const nextBaseOffset = segment.isSwap ? undefined : segments[i + 1]?.baseOffset;
    const fd = disk.open(segment.path, "existing");
    const source: SegmentSource = {
      path: segment.path,
      readAsync: async (into, position) => into.subarray(0, await disk.readAsync(fd, into, 0, into.length, position)),
    };
    const damaged = async (range: BadRange): Promise<number> => {
      const isTail = range.nextOffset === Infinity;
      if (isTail && i === segments.length - 1 && !log.wasStoppedCleanly && range.fromOffset >= log.syncedOffset) {
        visitor.torn?.(range.fromOffset);
        return range.fromOffset;
      }
      const after = segments.find(
        ({ baseOffset }) => baseOffset >= range.fromOffset && baseOffset > segment.baseOffset,
      );
      const nextOffset = isTail
        ? (after?.baseOffset ?? Math.max(range.fromOffset, log.syncedOffset))
        : range.nextOffset;
      await visitor.damage({ ...range, nextOffset }, source);
      return nextOffset;
    };
    try {
      offset = await readSegment(source, segment, nextBaseOffset ?? Infinity, visitor, damaged);
      if (i === segments.length - 1 && Math.max(offset, log.startOffset) < log.syncedOffset) {
        const positions = { fromPosition: segment.sizeBytes, toPosition: segment.sizeBytes };
        const reason = "the log ends before records that Kafka had synced";
        offset = await damaged({ ...positions, fromOffset: offset, nextOffset: log.syncedOffset, reason });
      }
    } finally {
      disk.close(fd);
    }
  }
  return offset;
}

/** Where the sound batches end, and the last one's leader epoch, which is -1 if there is none. */
export async function endOf(
  disk: Disk,
  log: KafkaLog,
  segments: readonly KafkaSegment[],
): Promise<{ offset: number; epoch: number }> {
  let [lastOffset, epoch] = [-1, -1];
  for (let i = segments.length - 1; i >= 0 && lastOffset < 0; i--) {
    await readLog(disk, log, [segments[i]!], {
      batch: (bytes, at) => void ([lastOffset, epoch] = [lastOffsetOf(bytes, at), leaderEpochOf(bytes, at)]),
      async damage() {},
    });
  }
  return { offset: lastOffset < 0 ? (segments.at(-1)?.baseOffset ?? 0) : lastOffset + 1, epoch };
}

async function readSegment(
  source: SegmentSource,
  { baseOffset, sizeBytes }: KafkaSegment,
  endOffset: number,
  visitor: LogVisitor,
  damaged: (range: BadRange) => Promise<number>,
): Promise<number> {
  const facts = { baseOffset, endOffset, sizeBytes, hasGaps: true };
  let [position, offset] = [0, baseOffset];
  const take = (bytes: Uint8Array, at: number): true => {
    visitor.batch(bytes, at);
    offset = lastOffsetOf(bytes, at) + 1;
    return true;
  };
  while (position < sizeBytes) {
    let bad: BadRange | undefined;
    // A survey takes an old message for damage, and searches the rest of the file for a batch.
    const survey = new Survey(source, facts, { position, offset });
    if (!(await isLegacy(source, position))) {
      await survey.run({
        batch: (bytes, at) => bad === undefined && take(bytes, at),
        damage: (range) => (bad ??= range),
      });
      if (bad === undefined) break;
      position = bad.fromPosition;
    }
    const legacyEnd = await convertLegacy(source, { ...facts, position, offset }, (batch) => take(batch, 0));
    if (legacyEnd > position) {
      position = legacyEnd;
      continue;
    }
    if (bad === undefined) await survey.run({ batch: () => false, damage: (range) => (bad ??= range) });
    [position, offset] = [bad!.toPosition, await damaged(bad!)];
  }
  return offset;
}

async function isLegacy(source: BatchSource, position: number): Promise<boolean> {
  const [magic = MAGIC] = await source.readAsync(new Uint8Array(1), position + MAGIC_AT);
  return magic < MAGIC;
}

export function describeDamage({ fromPosition, fromOffset, nextOffset, reason }: BadRange, path: string): string {
  const offsets = nextOffset > fromOffset ? `, offsets ${fromOffset} to ${nextOffset - 1}` : "";
  return `${path} is damaged at byte ${fromPosition}${offsets}: ${reason}`;
}
