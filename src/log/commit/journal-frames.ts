import { view } from "../../base/bytes.ts";
import { type Arena, CHUNK_BYTES } from "./arena.ts";
import { ENTRY_HEADER_BYTES, type EntryOwner, FRAME_HEADER_BYTES, writeEntryHeader } from "./journal-format.ts";
import type { Segment } from "../segment/segment.ts";

/** Builds the journal's next frames in the arena. A frame lies within one chunk, so an entry may be split. */
export class JournalFrames {
  readonly #arena: Arena;
  /** Pairs of address and length, of frames that are complete but not yet written. */
  #ready: number[] = [];
  /** The chunk being filled: its address, where the open frame starts in it, and where that ends. */
  #chunk = -1;
  #frameAt = CHUNK_BYTES;
  #at = CHUNK_BYTES;

  constructor(arena: Arena) {
    this.#arena = arena;
  }

  get isEmpty(): boolean {
    return this.#ready.length === 0 && this.#at === this.#frameAt;
  }

  /** Copies a segment's queued bytes into entries. The segment holds the copies from then on. */
  addQueued(owner: EntryOwner, { file, baseOffset }: Segment): void {
    const { queued } = file;
    if (queued === undefined) return;
    let next = 0;
    let skipBytes = 0;
    while (next < queued.length) {
      const chunk = this.#roomForEntry();
      const start = this.#at + ENTRY_HEADER_BYTES;
      let end = start;
      while (next < queued.length && end < CHUNK_BYTES) {
        const batch = queued[next]!;
        const length = Math.min(batch.length - skipBytes, CHUNK_BYTES - end);
        chunk.set(length === batch.length ? batch : view(batch, skipBytes, skipBytes + length), end);
        end += length;
        skipBytes = skipBytes + length === batch.length ? 0 : skipBytes + length;
        if (skipBytes === 0) next++;
      }
      writeEntryHeader(chunk, this.#at, owner, baseOffset, file.writtenBytes + file.heldBytes, end - start);
      file.hold(this.#chunk + start, end - start);
      this.#at = end;
    }
    file.queued = undefined;
  }

  addNote(owner: EntryOwner, durableOffset: number): void {
    const chunk = this.#roomForEntry();
    writeEntryHeader(chunk, this.#at, owner, durableOffset, 0, 0);
    this.#at += ENTRY_HEADER_BYTES;
  }

  /** The frames to write, with their headers still blank. They stay until `written`. */
  take(): Uint8Array[] {
    this.#closeFrame();
    const frames = [];
    for (let i = 0; i < this.#ready.length; i += 2) frames.push(this.#arena.view(this.#ready[i]!, this.#ready[i + 1]!));
    return frames;
  }

  written(): void {
    for (let i = 0; i < this.#ready.length; i += 2) this.#arena.release(this.#ready[i]!);
    this.#ready = [];
  }

  /** Makes sure that a frame is open, with room for an entry's header and at least a byte. Returns its chunk. */
  #roomForEntry(): Uint8Array {
    if (this.#at + FRAME_HEADER_BYTES + ENTRY_HEADER_BYTES >= CHUNK_BYTES) {
      this.#closeFrame();
      if (this.#chunk >= 0) this.#arena.release(this.#chunk);
      this.#chunk = this.#arena.allocate();
      this.#frameAt = this.#at = 0;
    }
    if (this.#at === this.#frameAt) this.#at += FRAME_HEADER_BYTES;
    return this.#arena.chunkAt(this.#chunk);
  }

  #closeFrame(): void {
    if (this.#at === this.#frameAt) return;
    this.#arena.retain(this.#chunk);
    this.#ready.push(this.#chunk + this.#frameAt, this.#at - this.#frameAt);
    this.#frameAt = this.#at;
  }
}
