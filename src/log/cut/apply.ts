import { renewed } from "../commit/marks.ts";
import { Progress } from "../commit/progress.ts";
import type { Log } from "../log.ts";
import type { Segment } from "../segment/segment.ts";
import type { CutPlan } from "./plan.ts";

/**
 * Makes a cut in memory, and returns the segments that it drops whole. The log goes on in a new segment, since a
 * socket may still hold pages of the old one.
 */
export function cutBack(log: Log, { endOffset, kept, producers }: CutPlan): Segment[] {
  const { segments, highWatermark } = log;
  const dropped = segments.splice(kept === undefined ? 0 : segments.indexOf(kept.segment) + 1);
  for (const segment of dropped) {
    segment.vetting.isVoid = true;
    log.obsolete.add(segment);
  }
  if (kept !== undefined) {
    kept.segment.vetting.isVoid = true;
    segments[segments.length - 1] = kept.segment.shortened(kept.position, kept.indexes);
  }
  log.producers = producers;
  log.beginSegment(endOffset);
  if (kept === undefined) log.startOffset = endOffset;
  log.epochs.endAt(kept === undefined ? -1 : endOffset);
  log.cleanOffset = kept === undefined ? 0 : Math.min(log.cleanOffset, endOffset);
  log.generation++;
  log.hasUncutFiles = true;
  const isInside = kept !== undefined && highWatermark.offset < endOffset;
  const safe = isInside ? renewed(log, highWatermark) : log.end();
  // Commits under way count for nothing now, and the rest is durable when the cut is.
  log.progress = new Progress(safe, safe);
  producers.settle(safe.offset);
  log.markChanged();
  return dropped;
}

/** The last step of a cut, once the dropped segments' files are gone. The next sync makes it all durable. */
export function cutLastFile(log: Log): void {
  log.segments.at(-2)?.file.cutTail();
  log.directory.distrustNames();
  log.hasUncutFiles = false;
}
