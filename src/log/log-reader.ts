import { andThen, type MaybePromise } from "../base/maybe-promise.ts";
import { firstRecordAtOrAfter } from "../protocol/records/search.ts";
import type { Log } from "./log.ts";
import type { Mark } from "./progress.ts";
import type { Segment } from "./segment.ts";
import { Slice } from "./slice.ts";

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
    const index = this.#log.segmentIndexOf(offset);
    const segment = this.#log.segments[index]!;
    const endPosition = endIn(segment, upTo);
    const known = this.#knownPosition(offset, segment);
    if (known !== undefined && known < endPosition && endPosition - known <= maxBytes && segment.damages.length === 0) {
      return this.#slice(offset, segment, known, endPosition - known, upTo);
    }
    return andThen(segment.findOffset(offset, endPosition, known), (first) => {
      if (first === undefined) {
        const nextOffset = this.#log.segments[index + 1]?.baseOffset ?? upTo.offset;
        if (nextOffset < upTo.offset) return this.read(nextOffset, maxBytes, atLeastOne, upTo);
        return new Slice(segment.file, 0, 0, true);
      }
      const { position, sizeBytes } = first;
      if (sizeBytes > maxBytes && !atLeastOne) return new Slice(segment.file, position, 0, false);
      const length = Math.min(Math.max(maxBytes, sizeBytes), segment.soundUntil(position, endPosition) - position);
      return this.#slice(offset, segment, position, length, upTo);
    });
  }

  /** The first record from that time or later. */
  async findTime(timestampMs: number, upTo: Mark): Promise<TimedOffset | undefined> {
    for (const segment of this.#segmentsBefore(upTo)) {
      if (segment.indexes.maxTimestampMs < timestampMs) continue;
      const place = await segment.findTime(timestampMs, endIn(segment, upTo));
      if (place === undefined) continue;
      await segment.file.warm(place.position, place.sizeBytes);
      const batch = Buffer.allocUnsafe(place.sizeBytes);
      segment.file.read(batch, 0, batch.length, place.position);
      return firstRecordAtOrAfter(batch, timestampMs, this.#log.startOffset, this.#log.storage.host.jobs);
    }
    return undefined;
  }

  /** The first record with the greatest timestamp (KIP-734). */
  async findNewest(upTo: Mark): Promise<TimedOffset | undefined> {
    let greatestMs = -1;
    for (const segment of this.#segmentsBefore(upTo)) {
      greatestMs = Math.max(greatestMs, await segment.maxTimestampBefore(endIn(segment, upTo)));
    }
    return greatestMs < 0 ? undefined : this.findTime(greatestMs, upTo);
  }

  #segmentsBefore(upTo: Mark): Segment[] {
    return this.#log.segments.filter((segment) => segment.baseOffset < upTo.offset);
  }

  #knownPosition(offset: number, segment: Segment): number | undefined {
    if (this.#lastEnd?.offset === offset && this.#lastEnd.segment === segment) return this.#lastEnd.position;
    if (this.#lastStart?.offset === offset && this.#lastStart.segment === segment) return this.#lastStart.position;
    return offset === segment.baseOffset ? 0 : undefined;
  }

  #slice(offset: number, segment: Segment, position: number, length: number, upTo: Mark): MaybePromise<Slice> {
    const reachesEnd = segment === upTo.segment && position + length === upTo.position;
    if (reachesEnd) {
      this.#lastStart = { offset, segment, position };
      this.#lastEnd = upTo;
    }
    const slice = new Slice(segment.file, position, length, reachesEnd);
    return segment.file.warm(position, length)?.then(() => slice) ?? slice;
  }
}

function endIn(segment: Segment, upTo: Mark): number {
  return segment === upTo.segment ? upTo.position : segment.file.sizeBytes;
}
