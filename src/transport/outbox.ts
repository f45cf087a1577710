import { type FileSlice, KIB, MIB, view } from "../base/bytes.ts";
import type { Socket } from "../base/network.ts";
import { Queue } from "../base/queue.ts";
import type { Writer } from "../protocol/writer.ts";

/** Below this, copying a slice in with its neighbours costs less than a system call of its own. */
const ZERO_COPY_FROM_BYTES = 32 * KIB;
/** What is copied when `sendFile` found no room, so that the socket's own write waits for some. */
const NUDGE_BYTES = 4 * KIB;
const BYTES_PER_TURN = 2 * MIB;
/** However small a part is, it counts as this much: a stored one may need its file opened. */
const LEAST_PART_BYTES = KIB;

/** Shared: it is filled and written within one call. */
const scratch = new Uint8Array(256 * KIB);

/** Sends a connection's replies. Stored records are read only as the socket takes them, so a slow client costs little. */
export class Outbox {
  readonly #socket: Socket;
  readonly #parts = new Queue<Uint8Array | FileSlice>();
  /** How much of the first part has gone. */
  #sentBytes = 0;
  /** What has been added, without stored records, since the socket last had taken everything. */
  #addedBytes = 0;

  constructor(socket: Socket) {
    this.#socket = socket;
  }

  get isEmpty(): boolean {
    return this.#parts.length === 0;
  }

  /** The most memory that it and the socket hold. */
  get heldBytes(): number {
    return this.isEmpty && !this.#socket.congested ? 0 : this.#addedBytes;
  }

  /** Takes what the writer holds. The writer can be reset at once. */
  add(writer: Writer): void {
    this.#addedBytes = this.heldBytes + writer.length;
    if (writer.splices.length === 0 && this.isEmpty) {
      if (writer.length > 0) this.#socket.write(writer.written());
      return;
    }
    const bytes = Buffer.from(writer.written());
    let from = 0;
    for (const { at, slice } of writer.splices) {
      this.#parts.push(view(bytes, from, at));
      this.#parts.push(slice);
      if (slice instanceof Uint8Array) this.#addedBytes += slice.length;
      from = at;
    }
    if (from < bytes.length) this.#parts.push(view(bytes, from, bytes.length));
  }

  /** Sends until nothing is left, the socket is congested, or other connections are due their turn. */
  pump(): void {
    const socket = this.#socket;
    for (let leftBytes = BYTES_PER_TURN; leftBytes > 0 && !this.isEmpty && !socket.congested;) {
      const slice = this.#zeroCopySlice();
      const sentBytes = slice?.sendTo(socket, this.#sentBytes) ?? 0;
      if (sentBytes > 0) this.#advance(sentBytes);
      leftBytes -= sentBytes > 0 ? sentBytes : this.#writeCopy(slice === undefined ? scratch.length : NUDGE_BYTES);
    }
  }

  /** The first part, if what is left of it should go by `sendFile`. */
  #zeroCopySlice(): FileSlice | undefined {
    const part = this.#parts.peek();
    if (part === undefined || part instanceof Uint8Array || !this.#socket.zeroCopy) return undefined;
    return part.length - this.#sentBytes >= ZERO_COPY_FROM_BYTES ? part : undefined;
  }

  /** Returns what it counts as. */
  #writeCopy(maxBytes: number): number {
    let filled = 0;
    let countedBytes = 0;
    do {
      const part = this.#parts.peek()!;
      const skip = this.#sentBytes;
      const length = Math.min(part.length - skip, maxBytes - filled);
      if (!(part instanceof Uint8Array)) part.copyTo(scratch, filled, skip, length);
      else scratch.set(length === part.length ? part : view(part, skip, skip + length), filled);
      filled += length;
      countedBytes += Math.max(length, LEAST_PART_BYTES);
      this.#advance(length);
    } while (countedBytes < maxBytes && !this.isEmpty && this.#zeroCopySlice() === undefined);
    this.#socket.write(view(scratch, 0, filled));
    return countedBytes;
  }

  #advance(sizeBytes: number): void {
    this.#sentBytes += sizeBytes;
    if (this.#sentBytes < this.#parts.peek()!.length) return;
    this.#parts.shift();
    this.#sentBytes = 0;
  }
}
