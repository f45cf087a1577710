import { andThen, type MaybePromise } from "../base/maybe-promise.ts";
import { lastOffsetOf } from "../protocol/records/batch.ts";
import { firstRecordAtOrAfter } from "../protocol/records/search.ts";
import type { AbortedTransaction } from "./segment/indexes.ts";
import type { Log } from "./log.ts";
import type { Mark } from "./commit/progress.ts";
import type { Segment } from "./segment/segment.ts";
import { Slice } from "./segment/slice.ts";

export interface TimedOffset {
  readonly offset: number;
  readonly timestampMs: number;
}

/** Finds a log's records by offset and by time. Each call reads only as far as the mark `upTo`. */
export class LogReader {
  readonly #log: Log;
  /** Where the latest read to the end began and ended. Those who follow the log ask for one or the other next. */
  #lastStart: Mark | undefined;
  #lastEnd: Mark | undefined;

  constructor(log: Log) {
    this.#log = log;
  }

  /**
   * Up to `maxBytes` from the batch that holds the offset, ready to be sent without waiting for the disk. A first batch
   * that is larger comes whole if `atLeastOne`, and otherwise not at all. The offset is in the log and below `upTo`.
   */
  read(offset: number, maxBytes: number, atLeastOne: boolean, upTo: Mark): MaybePromise<Slice> {
    const { segments } = this.#log;
    const segment = segments[this.#log.segmentIndexOf(offset)]!;
    const { vetting } = segment;
    const { checkCount } = vetting;
    const known = this.#knownPosition(offset, segment);
    return andThen(vetting.vet(offset, maxBytes, known), (vettedPosition) => {
      const endPosition = Math.min(endIn(segment, upTo), vettedPosition);
      let slice = this.#readIn(segment, offset, known, endPosition, maxBytes, atLeastOne, upTo);
      if (slice instanceof Promise && vetting.checkCount === checkCount) {
        // What had to come from the disk may have changed there.
        vetting.distrust();
        slice = Promise.allSettled([slice])
          .then(() => {
            this.#lastStart = undefined;
            return vetting.vet(offset, maxBytes, known);
          })
          .then((end) => this.#readIn(segment, offset, known, Math.min(endPosition, end), maxBytes, atLeastOne, upTo));
      }
      return andThen(slice, (found) => {
        if (found !== undefined) return found;
        const index = segments.indexOf(segment);
        // The segment was deleted or compacted meanwhile, and the client will ask again.
        if (index < 0) return new Slice(segment, 0, 0, false);
        const nextOffset = segments[index + 1]?.baseOffset ?? upTo.offset;
        if (nextOffset < upTo.offset) return this.read(nextOffset, maxBytes, atLeastOne, upTo);
        return new Slice(segment, 0, 0, true);
      });
    });
  }

  /** Returns undefined if no batch before `endPosition` reaches the offset. */
  #readIn(
    segment: Segment,
    offset: number,
    known: number | undefined,
    endPosition: number,
    maxBytes: number,
    atLeastOne: boolean,
    upTo: Mark,
  ): MaybePromise<Slice | undefined> {
    if (known !== undefined && known < endPosition && endPosition - known <= maxBytes && segment.damages.length === 0) {
      return this.#slice(offset, segment, known, endPosition - known, upTo);
    }
    return andThen(segment.findOffset(offset, endPosition, known), (first) => {
      if (first === undefined) return undefined;
      const { position, sizeBytes } = first;
      if (sizeBytes > maxBytes && !atLeastOne) return new Slice(segment, position, 0, false);
      const length = Math.min(Math.max(maxBytes, sizeBytes), segment.soundUntil(position, endPosition) - position);
      return this.#slice(offset, segment, position, length, upTo);
    });
  }

  /** The aborted transactions that may have records in a slice read from `offset`, by first offset. */
  abortsIn(slice: Slice, offset: number, upTo: Mark): MaybePromise<AbortedTransaction[]> {
    const { segment } = slice;
    const log = this.#log;
    // A transaction's marker can lie any number of segments after its records.
    const later = log.segments.slice(log.segmentIndexOf(offset));
    const candidates = later.filter((it) => it.indexes.aborts.count > 0);
    if (candidates.length === 0 || slice.length === 0) return [];
    const bound = segment.indexStore.ask((indexes) => indexes.offsetAfterPosition(slice.endPosition));
    return andThen(bound, (relative) => {
      const nextOffset = later.find((it) => it.baseOffset > segment.baseOffset)?.baseOffset;
      return collectAborts(
        candidates,
        offset,
        Math.min(segment.baseOffset + relative, nextOffset ?? Infinity, upTo.offset),
      );
    });
  }

  /** The aborted transactions that overlap a range of offsets, by first offset. */
  abortsBetween(fromOffset: number, toOffset: number): MaybePromise<AbortedTransaction[]> {
    return collectAborts(this.#log.segments.slice(this.#log.segmentIndexOf(fromOffset)), fromOffset, toOffset);
  }

  /** The first record from that time or later, and not before the offset. */
  async findTime(timestampMs: number, upTo: Mark, minOffset = 0): Promise<TimedOffset | undefined> {
    for (const segment of this.#segmentsBefore(upTo)) {
      if (segment.indexes.maxTimestampMs < timestampMs) continue;
      const { storage } = this.#log;
      const startOffset = Math.max(this.#log.startOffset, minOffset);
      // A batch's newest record may have been deleted or compacted away.
      for (let fromOffset = startOffset; ;) {
        const place = await segment.findTime(timestampMs, fromOffset, endIn(segment, upTo));
        if (place === undefined) break;
        await segment.vetting.vetBatchAt(place.position);
        await segment.file.warm(place.position, place.sizeBytes);
        const batch = Buffer.allocUnsafe(place.sizeBytes);
        segment.file.read(batch, 0, batch.length, place.position);
        const found = await firstRecordAtOrAfter(batch, timestampMs, startOffset, storage.host.jobs);
        if (found !== undefined) return found;
        fromOffset = lastOffsetOf(batch) + 1;
      }
    }
    return undefined;
  }

  /** The greatest timestamp of the records that are not before the offset, or -1. */
  async maxTimestamp(upTo: Mark, minOffset: number): Promise<number> {
    let greatestMs = -1;
    for (const segment of this.#segmentsBefore(upTo)) {
      const startOffset = Math.max(this.#log.startOffset, minOffset);
      greatestMs = Math.max(greatestMs, await segment.maxTimestampBetween(startOffset, endIn(segment, upTo)));
    }
    return greatestMs;
  }

  #segmentsBefore(upTo: Mark): Segment[] {
    return this.#log.segments.filter((segment) => segment.baseOffset < upTo.offset);
  }

  #knownPosition(offset: number, segment: Segment): number | undefined {
    if (this.#lastEnd?.offset === offset && this.#lastEnd.segment === segment) return this.#lastEnd.position;
    if (this.#lastStart?.offset === offset && this.#lastStart.segment === segment) return this.#lastStart.position;
    return offset <= segment.baseOffset ? 0 : undefined;
  }

  #slice(offset: number, segment: Segment, position: number, length: number, upTo: Mark): MaybePromise<Slice> {
    const reachesEnd = segment === upTo.segment && position + length === upTo.position;
    if (reachesEnd) {
      this.#lastStart = { offset, segment, position };
      this.#lastEnd = upTo;
    }
    const slice = new Slice(segment, position, length, reachesEnd);
    return segment.file.warm(position, length)?.then(() => slice) ?? slice;
  }
}

function collectAborts(
  segments: readonly Segment[],
  fromOffset: number,
  toOffset: number,
  into: AbortedTransaction[] = [],
): MaybePromise<AbortedTransaction[]> {
  for (const [i, { indexStore }] of segments.entries()) {
    const isComplete = indexStore.ask((indexes) => indexes.collectAborts(fromOffset, toOffset, into));
    if (isComplete instanceof Promise) {
      return isComplete.then((done) => collectAborts(done ? [] : segments.slice(i + 1), fromOffset, toOffset, into));
    }
    if (isComplete) break;
  }
  return into.sort((a, b) => a.firstOffset - b.firstOffset);
}

export function endIn(segment: Segment, upTo: Mark): number {
  // A cut hands the file on to another segment.
  return segment.file === upTo.segment.file ? upTo.position : segment.file.sizeBytes;
}
