import type { Log } from "./log.ts";

/** Keeps the compiler from dropping the reads. */
const sink = new Float64Array(1);

/**
 * Reads from each object that an append to the log will touch. With thousands of logs these are out of the processor's
 * cache. An append waits for them one after another, while a short loop over several logs has their misses overlap.
 */
export function lookAheadAt(log: Log): void {
  const { active, id, epochs, producers, progress } = log;
  const ofLog = log.queuedBytes + log.syncAskedOffset + id.partition + epochs.latest + producers.count;
  const ofSegment = active.startedAtMs + active.modifiedAtMs + active.indexes.maxTimestampMs + active.file.sizeBytes;
  sink[0] = ofLog + ofSegment + progress.committed.offset + active.indexes.offsets.count + active.indexes.times.count;
}
