import { getInt32, NO_BYTES, view } from "../base/bytes.ts";
import { OWN_BUFFER_BYTES, OWN_SLAB_BYTES } from "./limits.ts";
import { BULK_SLAB_BYTES, type Slab, type SlabPool } from "./slab-pool.ts";

const SIZE_BYTES = 4;

/**
 * Where a read lands when its connection has no unfinished request. All connections share it, since each moves its
 * bytes out before the next read, and so an idle connection holds no memory.
 */
const landing = new Uint8Array(OWN_BUFFER_BYTES);

/** A connection's received bytes, cut into frames. A frame always lies whole in one slab. */
export class Inbox {
  /** The next frame's body starts at `start + 4` in these. */
  bytes: Buffer = NO_BYTES;
  start = 0;
  readonly #pool: SlabPool;
  #slab: Slab | undefined;
  #end = 0;
  #offered: Uint8Array = landing;
  /** Whether the last read took all the space that it was given, so that more is probably waiting. */
  #isBusy = false;
  #isOnTrial = true;

  constructor(pool: SlabPool) {
    this.#pool = pool;
  }

  get bufferedBytes(): number {
    return this.#end - this.start;
  }

  /** The size that the next frame declares, which is not yet checked. */
  get declaredBytes(): number | undefined {
    return this.bufferedBytes < SIZE_BYTES ? undefined : getInt32(this.bytes, this.start);
  }

  get hasFrame(): boolean {
    return this.bufferedBytes >= SIZE_BYTES && this.bufferedBytes - SIZE_BYTES >= getInt32(this.bytes, this.start);
  }

  /**
   * The space for the next read: in the slab, if an unfinished frame will fit there. Unless memory is plentiful it ends
   * with the frame, so that the slab comes free: connections that each held one and waited for another would wait for ever.
   */
  space(): Uint8Array {
    if (this.bufferedBytes === 0 || this.hasFrame || !this.#frameFits()) return (this.#offered = landing);
    const readsOn = this.bytes.length <= OWN_SLAB_BYTES || this.#pool.hasPlenty;
    return (this.#offered = view(this.bytes, this.#end, readsOn ? this.bytes.length : this.start + this.#frameBytes));
  }

  received(sizeBytes: number): void {
    this.#isBusy = sizeBytes === this.#offered.length;
    if (this.#offered === landing) {
      if (this.#end + sizeBytes > this.bytes.length) this.#grow(this.bufferedBytes + sizeBytes);
      this.bytes.set(sizeBytes === landing.length ? landing : view(landing, 0, sizeBytes), this.#end);
    }
    this.#end += sizeBytes;
  }

  /** Steps past the next frame. Its bytes stay as they are until the end of the turn. */
  consume(): void {
    const frameBytes = SIZE_BYTES + getInt32(this.bytes, this.start);
    if (frameBytes > OWN_BUFFER_BYTES) this.#isOnTrial = false;
    this.start += frameBytes;
    if (this.start === this.#end) this.clear();
  }

  /** Keeps the next frame's bytes until the returned function is called. */
  keepFrame(): () => void {
    const slab = this.#slab!;
    slab.users++;
    return () => this.#pool.release(slab);
  }

  /**
   * Makes room for the whole of the unfinished frame, and returns false if memory is short. A declared size alone
   * reserves nothing beyond what is spare: the sender must first fill the connection's own allowance.
   */
  reserve(): boolean {
    if (this.bufferedBytes === 0 || this.#frameFits()) return true;
    const frameBytes = this.#frameBytes;
    if (frameBytes > OWN_BUFFER_BYTES) {
      if (this.bufferedBytes < OWN_BUFFER_BYTES && !this.#isBusy) return true;
      if (!this.#pool.hasRoomFor(frameBytes, this.#isOnTrial)) {
        const { bytes, bufferedBytes } = this;
        if (bytes.length > OWN_SLAB_BYTES && bufferedBytes <= OWN_SLAB_BYTES) this.#moveTo(bufferedBytes);
        return false;
      }
    }
    this.#grow(frameBytes);
    return true;
  }

  clear(): void {
    if (this.#slab !== undefined) this.#pool.release(this.#slab);
    this.#slab = undefined;
    this.bytes = NO_BYTES;
    this.start = this.#end = 0;
  }

  get #frameBytes(): number {
    return SIZE_BYTES + (this.declaredBytes ?? 0);
  }

  #frameFits(): boolean {
    return this.start + this.#frameBytes <= this.bytes.length;
  }

  #grow(neededBytes: number): void {
    this.#moveTo(this.#isBusy && this.#pool.hasPlenty ? Math.max(neededBytes, BULK_SLAB_BYTES) : neededBytes);
  }

  #moveTo(sizeBytes: number): void {
    const slab = this.#pool.take(sizeBytes, this.#isOnTrial);
    const { bufferedBytes } = this;
    if (bufferedBytes > 0) slab.bytes.set(view(this.bytes, this.start, this.#end));
    this.clear();
    this.#slab = slab;
    this.bytes = slab.bytes;
    this.#end = bufferedBytes;
  }
}
