import { Queue } from "../../base/queue.ts";
import { Bell } from "./context.ts";
import type { PartitionError } from "./errors.ts";
import { Frames } from "./frames.ts";
import { Piece } from "./piece.ts";
import type { Track } from "./track.ts";

/** A fetch that was refused for good. It is raised, or mended, when the loop has had all that came before it. */
export class Fault {
  readonly track: Track;
  readonly stamp: number;
  readonly sizeBytes = 0;
  readonly error: PartitionError;
  /** Where the broker's log parts from what was read. */
  readonly divergence: { readonly endOffset: number; readonly epoch: number } | undefined;

  constructor(track: Track, error: PartitionError, divergence?: Fault["divergence"]) {
    this.track = track;
    this.stamp = track.stamp;
    this.error = error;
    this.divergence = divergence;
    track.isFaulted = true;
  }
}

/** What was fetched and is not handed out yet, oldest first. An item whose track has a newer stamp is void. */
export class Prefetched {
  readonly arrivals = new Bell();
  readonly frames: Frames;
  readonly #items = new Queue<Piece | Fault>();
  readonly #lowBytes: number;
  readonly #onRoom: () => void;
  #sizeBytes = 0;

  /** Half of the limit is for what waits here, and half for the fetches that are under way. */
  constructor(limitBytes: number, onRoom: () => void) {
    this.frames = new Frames(limitBytes);
    this.#lowBytes = limitBytes / 2;
    this.#onRoom = onRoom;
  }

  get hasRoom(): boolean {
    return this.#sizeBytes <= this.#lowBytes;
  }

  get first(): Piece | Fault | undefined {
    return this.#items.peek();
  }

  push(item: Piece | Fault): void {
    this.#items.push(item);
    if (item instanceof Piece) this.frames.use(item.frame);
    this.#sizeBytes += item.sizeBytes;
    this.arrivals.ring();
  }

  dropFirst(): void {
    const hadRoom = this.hasRoom;
    const item = this.#items.shift()!;
    this.#sizeBytes -= item.sizeBytes;
    if (item instanceof Piece) this.frames.endUse(item.frame);
    if (!hadRoom && this.hasRoom) this.#onRoom();
  }

  clear(): void {
    while (this.first !== undefined) this.dropFirst();
    this.frames.clear();
  }
}
