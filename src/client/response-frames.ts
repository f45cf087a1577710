import { getInt32, KIB, view } from "../base/bytes.ts";

/** A response's size and correlation id. */
const HEAD_BYTES = 8;
const SCRATCH_BYTES = 32 * KIB;

export interface FrameTaker {
  /** Memory for the `sizeBytes` that follow the correlation id, or undefined to end the stream. */
  begin(correlationId: number, sizeBytes: number): Buffer | undefined;
  end(frame: Buffer, sizeBytes: number): void;
}

/** Cuts a stream into responses. Many small ones come in one read; a large one is read straight into its frame. */
export class ResponseFrames {
  readonly #taker: FrameTaker;
  readonly #scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  /** The start of a head, kept at the front of the scratch buffer. */
  #heldBytes = 0;
  #frame: Buffer | undefined;
  #sizeBytes = 0;
  #filledBytes = 0;

  constructor(taker: FrameTaker) {
    this.#taker = taker;
  }

  space(): Uint8Array {
    if (this.#frame !== undefined) return view(this.#frame, this.#filledBytes, this.#sizeBytes);
    return this.#heldBytes === 0 ? this.#scratch : view(this.#scratch, this.#heldBytes, SCRATCH_BYTES);
  }

  received(sizeBytes: number): void {
    if (this.#frame !== undefined) return this.#fill(this.#frame, sizeBytes);
    const scratch = this.#scratch;
    const end = this.#heldBytes + sizeBytes;
    this.#heldBytes = 0;
    let at = 0;
    while (end - at >= HEAD_BYTES) {
      this.#sizeBytes = getInt32(scratch, at) - 4;
      this.#filledBytes = 0;
      const frame = (this.#frame = this.#taker.begin(getInt32(scratch, at + 4), this.#sizeBytes));
      if (frame === undefined) return;
      const start = at + HEAD_BYTES;
      at = Math.min(end, start + this.#sizeBytes);
      this.#fill(frame, scratch.copy(frame, 0, start, at));
    }
    this.#heldBytes = end - at;
    if (at < end) scratch.copyWithin(0, at, end);
  }

  #fill(frame: Buffer, sizeBytes: number): void {
    this.#filledBytes += sizeBytes;
    if (this.#filledBytes < this.#sizeBytes) return;
    this.#frame = undefined;
    this.#taker.end(frame, this.#sizeBytes);
  }
}
