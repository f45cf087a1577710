import { renewed } from "../commit/marks.ts";
import type { Log } from "../log.ts";
import type { SavedLog, SavedSegment } from "./saved-state.ts";

export function stateOf(log: Log, segments: SavedSegment[]): SavedLog {
  const { highWatermark, producers } = log;
  const isBehind = highWatermark.offset < log.endOffset;
  return {
    topicId: log.id.topicId,
    partition: log.id.partition,
    generation: log.generation,
    startOffset: log.startOffset,
    endOffset: log.endOffset,
    cleanOffset: log.cleanOffset,
    deletesDueAtMs: log.deletesDueAtMs,
    segments,
    epochs: log.epochs.starts,
    producers: producers.all(),
    transactions: producers.transactions?.all() ?? [],
    highWatermark: isBehind ? highWatermark.offset : -1,
    highWatermarkPosition: isBehind ? renewed(log, highWatermark).position : 0,
    endingTransactions: producers.transactions?.ending() ?? [],
    producerHistory: producers.history?.upTo(Infinity) ?? [],
    hasUncutFiles: log.hasUncutFiles,
    isInDoubt: log.isInDoubt,
  };
}
