// Works out what a log will be after a cut. Nothing here changes it.
import { lastOffsetOf, batchSizeOf, maxTimestampOf } from "../../protocol/records/batch.ts";
import type { Producer } from "../checkpoint/saved-state.ts";
import type { Mark } from "../commit/progress.ts";
import type { Log } from "../log.ts";
import { ProducerHistory } from "../producer-history.ts";
import { Producers } from "../producers.ts";
import type { Indexes } from "../segment/indexes.ts";
import type { Segment } from "../segment/segment.ts";
import { scanSound } from "../segment/sound-scan.ts";
import { producersAt } from "./rewind.ts";

/** The end of the last batch that stays, and the indexes of its segment up to there. */
export interface KeptEnd extends Mark {
  readonly indexes: Indexes;
}

export interface CutPlan {
  readonly endOffset: number;
  /** Undefined if no segment stays. */
  readonly kept: KeptEnd | undefined;
  readonly producers: Producers;
}

export function planRestart(offset: number, known: readonly Producer[] = []): CutPlan {
  const producers = new Producers(known, []);
  producers.history = new ProducerHistory(offset);
  return { endOffset: offset, kept: undefined, producers };
}

/** The log must be written out, and must not change meanwhile. */
export async function planTruncation(log: Log, offset: number): Promise<CutPlan> {
  if (offset < log.startOffset) return planRestart(offset);
  let kept: KeptEnd | undefined;
  for (let i = log.segmentIndexOf(offset - 1); i >= 0 && kept === undefined; i--) {
    kept = await keptEndIn(log.segments[i]!, offset);
  }
  const endOffset = kept?.offset ?? log.segments[0]!.baseOffset;
  const end = kept ?? { offset: endOffset, segment: log.segments[0]!, position: 0 };
  return { endOffset, kept: endOffset > log.startOffset ? kept : undefined, producers: await producersAt(log, end) };
}

/** Undefined if none of the segment's batches ends before the offset. */
async function keptEndIn(segment: Segment, offset: number): Promise<KeptEnd | undefined> {
  const { baseOffset, file, damages, indexStore } = segment;
  if (offset <= baseOffset || file.sizeBytes === 0) return undefined;
  const indexes = await indexStore.ask((all) => all.before(offset, baseOffset));
  const damageCount = damages.length;
  let end: Mark | undefined;
  // An entry may point into damage, where nothing says which offset came before.
  const from = damageCount > 0 ? 0 : indexes.positionOfOffset(Infinity)!;
  await scanSound(segment, from, file.sizeBytes, {
    batch(bytes, at, position) {
      const lastOffset = lastOffsetOf(bytes, at);
      if (lastOffset >= offset) return false;
      indexes.add(position, lastOffset - baseOffset, maxTimestampOf(bytes, at), Infinity);
      end = { offset: lastOffset + 1, segment, position: position + batchSizeOf(bytes, at) };
      return true;
    },
    damage({ nextOffset, toPosition }) {
      if (nextOffset <= offset) end = { offset: nextOffset, segment, position: toPosition };
      return nextOffset <= offset;
    },
  });
  if (end === undefined) return damages.length > damageCount ? keptEndIn(segment, offset) : undefined;
  indexes.indexMaxTimestamp();
  return { ...end, indexes: indexes.before(end.offset, baseOffset)! };
}
