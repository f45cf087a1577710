import type { Log } from "../log.ts";
import type { Mark } from "./progress.ts";

/** `position` is in the segment that holds the offset, and counts only if that does not start there. */
export function markAt(log: Log, offset: number, position: number): Mark {
  const segment = log.segments[log.segmentIndexOf(offset)]!;
  return { offset, segment, position: offset === segment.baseOffset ? 0 : position };
}

/** The same place, in the segment that holds its offset now. */
export function renewed(log: Log, { offset, segment, position }: Mark): Mark {
  const { file } = log.segments[log.segmentIndexOf(offset)]!;
  return markAt(log, offset, file === segment.file ? position : file.sizeBytes);
}

/** Call when the start offset has risen. */
export function keepHighWatermarkInside(log: Log): void {
  if (log.highWatermark.offset >= log.startOffset) return;
  log.progress.highWatermark = markAt(log, log.startOffset, 0);
  log.producers.settle(log.startOffset);
}
