import type { DecodedRecord } from "../../../protocol/records/read.ts";

const FIRST_WINDOW_OFFSETS = 4;
const WINDOW_GROWTH = 4;

/**
 * One partition's part in a scan. A log can be read only forward, so going backward it takes windows of growing size,
 * and counts a window only once it has all of it: what it has found always adjoins where it began.
 */
export class Lane {
  readonly topic: string;
  readonly partition: number;
  readonly isBackward: boolean;
  /** In the order of the scan. */
  readonly matches: DecodedRecord[] = [];
  /** How many of those went into the page. */
  givenCount = 0;
  /** The next fetch begins here, and records from `untilOffset` on are not for it. */
  fetchOffset: number;
  untilOffset: number;
  /** No record that it has yet to look at is taken to come sooner in the scan than this. */
  horizonMs: number | undefined;
  /** Of the matches that it keeps. */
  heldHeaders = 0;
  wasRead = false;
  /** How many fetches in a row have had no room for its next batch. */
  emptyFetches = 0;
  hasFailed = false;
  readonly #startOffset: number;
  #windowOffsets = FIRST_WINDOW_OFFSETS;
  #windowStart: number;
  #window: DecodedRecord[] = [];
  #windowFirstMs: number | undefined;
  /** A closed window let older matches go, so they lie between `untilOffset` and the last that it kept. */
  #hasDropped = false;
  #isWindowFull = false;

  constructor(topic: string, partition: number, startOffset: number, endOffset: number, isBackward: boolean) {
    this.topic = topic;
    this.partition = partition;
    this.isBackward = isBackward;
    this.#startOffset = startOffset;
    this.untilOffset = endOffset;
    this.fetchOffset = this.#windowStart = isBackward
      ? Math.max(startOffset, endOffset - FIRST_WINDOW_OFFSETS)
      : startOffset;
  }

  get isAtEnd(): boolean {
    return this.fetchOffset >= this.untilOffset;
  }

  get isSpent(): boolean {
    return this.isAtEnd && this.givenCount === this.matches.length;
  }

  /** Going forward, where the next page begins. */
  get nextOffset(): number {
    return this.matches[this.givenCount]?.offset ?? this.fetchOffset;
  }

  /** Going backward, where the next page ends. */
  get previousEnd(): number {
    const ungiven = this.matches[this.givenCount];
    if (ungiven !== undefined) return ungiven.offset + 1;
    return this.#hasDropped ? this.matches.at(-1)!.offset : this.untilOffset;
  }

  /** Going backward, makes the next window at least that long. One that has been begun stays as it is. */
  widen(offsets: number): void {
    if (this.isBackward && this.fetchOffset === this.#windowStart && offsets > this.#windowOffsets) {
      this.#openWindow(offsets);
    }
  }

  /** A batch comes whole, so a window that begins inside one takes in the rest of it. */
  enterBatch(baseOffset: number): void {
    this.wasRead = true;
    if (!this.isBackward || this.fetchOffset !== this.#windowStart || baseOffset >= this.#windowStart) return;
    this.fetchOffset = this.#windowStart = Math.max(this.#startOffset, baseOffset);
  }

  look(offset: number, timestampMs: number): void {
    this.fetchOffset = offset + 1;
    if (this.isBackward) this.#windowFirstMs ??= timestampMs;
    else this.horizonMs = timestampMs;
  }

  /** `keptCount` is as many matches as can be of use. */
  keep(record: DecodedRecord, keptCount: number): void {
    (this.isBackward ? this.#window : this.matches).push(record);
    this.heldHeaders += record.headers.length;
    if (this.#window.length <= keptCount) return;
    this.heldHeaders -= this.#window.shift()!.headers.length;
    this.#isWindowFull = true;
  }

  /** There is nothing more before that offset. Returns whether it goes on from there. */
  pass(offset: number): boolean {
    this.fetchOffset = Math.min(this.untilOffset, Math.max(this.fetchOffset, offset));
    if (!this.isAtEnd) return true;
    if (this.isBackward) this.#closeWindow();
    return false;
  }

  #closeWindow(): void {
    this.matches.push(...this.#window.splice(0).reverse());
    this.#hasDropped = this.#isWindowFull;
    this.horizonMs = this.#windowFirstMs ?? this.horizonMs;
    this.#windowFirstMs = undefined;
    this.untilOffset = this.#windowStart;
    this.#openWindow(this.#windowOffsets * WINDOW_GROWTH);
  }

  #openWindow(offsets: number): void {
    this.#windowOffsets = offsets;
    this.fetchOffset = this.#windowStart = Math.max(this.#startOffset, this.untilOffset - offsets);
  }
}

/** The first matches of the scan by time. A partition's records keep their order, whatever their times. */
export function merged(lanes: readonly Lane[], count: number): { lane: Lane; record: DecodedRecord }[] {
  const heads = lanes.filter(({ matches }) => matches.length > 0).map((lane) => ({ lane, at: 0 }));
  const rankOf = ({ lane, at }: (typeof heads)[number]): number => rankIn(lane, lane.matches[at]!.timestampMs);
  const result = [];
  while (result.length < count && heads.length > 0) {
    const head = heads.reduce((best, other) => (rankOf(other) < rankOf(best) ? other : best));
    result.push({ lane: head.lane, record: head.lane.matches[head.at++]! });
    if (head.at === head.lane.matches.length) heads.splice(heads.indexOf(head), 1);
  }
  return result;
}

/** Lower for what the scan meets sooner. */
export function rankIn({ isBackward }: Lane, timeMs: number): number {
  return isBackward ? -timeMs : timeMs;
}
