import { KIB } from "../../base/bytes.ts";

/** Smaller responses are not worth keeping track of. Larger ones are rounded up to a multiple of this. */
const STEP_BYTES = 128 * KIB;

/**
 * Lends memory for fetch responses again and again, where no record keeps a view of it. Fresh memory costs page faults,
 * and V8 answers every few dozen MiB of it with a full collection of the application's heap.
 */
export class Frames {
  readonly #limitBytes: number;
  readonly #free: Buffer[] = [];
  #freeBytes = 0;
  /** A frame that nobody comes to use is left to the collector. */
  readonly #lent = new WeakMap<ArrayBufferLike, { readonly frame: Buffer; users: number }>();

  /** It keeps no more than that in store. */
  constructor(limitBytes: number) {
    this.#limitBytes = limitBytes;
  }

  lend(sizeBytes: number): Buffer {
    if (sizeBytes < STEP_BYTES) return Buffer.allocUnsafe(sizeBytes);
    const index = this.#free.findIndex(({ length }) => length >= sizeBytes && length <= 2 * sizeBytes);
    const frame =
      index < 0 ? Buffer.allocUnsafeSlow(Math.ceil(sizeBytes / STEP_BYTES) * STEP_BYTES) : this.#takeFree(index);
    this.#lent.set(frame.buffer, { frame, users: 0 });
    return frame;
  }

  /** All uses of a response must begin before any of them ends. */
  use(memory: ArrayBufferLike): void {
    const loan = this.#lent.get(memory);
    if (loan !== undefined) loan.users++;
  }

  endUse(memory: ArrayBufferLike): void {
    const loan = this.#lent.get(memory);
    if (loan === undefined || --loan.users > 0) return;
    this.#lent.delete(memory);
    this.#free.push(loan.frame);
    this.#freeBytes += loan.frame.length;
    while (this.#freeBytes > this.#limitBytes) this.#takeFree(0);
  }

  clear(): void {
    while (this.#free.length > 0) this.#takeFree(0);
  }

  #takeFree(index: number): Buffer {
    const frame = this.#free.splice(index, 1)[0]!;
    this.#freeBytes -= frame.length;
    return frame;
  }
}
