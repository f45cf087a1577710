import type { Segment } from "../segment/segment.ts";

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
  writtenOffset: number;
  /** Records before this are as durable as the topic's settings ask. */
  committed: Mark;
  /** Records before this survive a power cut. */
  syncedOffset: number;
  #first: Commit<Owner> | undefined;
  #firstUnwritten: Commit<Owner> | undefined;
  #last: Commit<Owner> | undefined;

  constructor(durable: Mark) {
    this.committed = durable;
    this.writtenOffset = this.syncedOffset = durable.offset;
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
      this.writtenOffset = it.offset;
      this.#firstUnwritten = it.next;
    }
    for (let it = this.#first; it !== undefined; it = this.#first) {
      if (it.state !== (it.needsSync ? "synced" : "written")) break;
      if (it.needsSync) this.syncedOffset = it.offset;
      this.committed = it;
      this.#first = it.next;
      // Readers keep marks, which must not keep every later commit alive.
      it.next = undefined;
    }
  }
}
