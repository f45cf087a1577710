import { countBefore } from "../../base/search.ts";
import type { Segment } from "../segment/segment.ts";

/** Past this many commits above the high watermark, the older ones are thinned out. */
const MAX_STOPS = 256;

/** A place between two batches: `offset` is the next record's, and starts at `position` unless the log rolls there. */
export interface Mark {
  readonly offset: number;
  readonly segment: Segment;
  readonly position: number;
}

/** The end of one turn's appends to a log, on its way to the disk. */
export class Commit<Owner> implements Mark {
  readonly owner: Owner;
  readonly offset: number;
  readonly segment: Segment;
  readonly position: number;
  /** Whether it counts only once it is synced. */
  readonly needsSync: boolean;
  /** Whether that takes a checkpoint, as a gap in its offsets does. */
  needsCheckpoint = false;
  state: "pending" | "written" | "synced" = "pending";
  next: Commit<Owner> | undefined = undefined;

  constructor(owner: Owner, offset: number, segment: Segment, needsSync: boolean) {
    this.owner = owner;
    this.offset = offset;
    this.segment = segment;
    this.position = segment.file.sizeBytes;
    this.needsSync = needsSync;
  }
}

/** How far a log is safe. Commits finish in any order, by the journal or by their segment, but count only in order. */
export class Progress<Owner> {
  /** Records before this survive a killed process. */
  written: Mark;
  /** Records before this are as durable as the topic's settings ask. */
  committed: Mark;
  /** Records before this survive a power cut. */
  syncedOffset: number;
  /** Records before this are on every in-sync replica. */
  highWatermark: Mark;
  /** The ends of commits between the high watermark and `committed`, ascending. */
  #stops: Mark[] | undefined;
  #first: Commit<Owner> | undefined;
  #firstUnwritten: Commit<Owner> | undefined;
  #last: Commit<Owner> | undefined;

  constructor(durable: Mark, highWatermark: Mark) {
    this.written = this.committed = durable;
    this.syncedOffset = durable.offset;
    this.highWatermark = highWatermark;
  }

  /** To the last end of a commit that is not above the offset. Returns whether it moved. */
  raiseHighWatermark(offset: number): boolean {
    const stops = this.#stops;
    let mark: Mark | undefined = this.committed;
    if (offset >= mark.offset) this.#stops = undefined;
    else
      mark = stops
        ?.splice(
          0,
          countBefore(stops.length, (i) => stops[i]!.offset <= offset),
        )
        .at(-1);
    if (mark === undefined || mark.offset <= this.highWatermark.offset) return false;
    this.highWatermark = mark;
    return true;
  }

  begin(commit: Commit<Owner>): void {
    if (this.#first === undefined) this.#first = commit;
    else this.#last!.next = commit;
    this.#firstUnwritten ??= commit;
    this.#last = commit;
  }

  /** Moves past the commits at the front whose state now allows it. */
  advance(): void {
    for (let it = this.#firstUnwritten; it !== undefined && it.state !== "pending"; it = it.next) {
      this.written = it;
      this.#firstUnwritten = it.next;
    }
    for (let it = this.#first; it !== undefined; it = this.#first) {
      if (it.state !== (it.needsSync ? "synced" : "written")) break;
      if (it.needsSync) this.syncedOffset = it.offset;
      if (this.committed !== this.highWatermark) this.#keepStop(this.committed);
      this.committed = it;
      this.#first = it.next;
      // Readers keep marks, which must not keep every later commit alive.
      it.next = undefined;
    }
  }

  #keepStop(mark: Mark): void {
    const stops = (this.#stops ??= []);
    if (stops.push(mark) > MAX_STOPS) this.#stops = stops.filter((_, i) => i % 2 === 1 || i >= MAX_STOPS / 2);
  }
}
