const MIN_SHIFT = 9;
/** Larger buffers hold one odd record, and are not kept. */
const MAX_SHIFT = 22;

/** Batches' memory, in powers of two. What is in use and what is kept for reuse share one limit. */
export class BufferPool {
  /** Buffers, and whatever else is charged to the limit. */
  usedBytes = 0;
  readonly #limitBytes: number;
  readonly #spares: Buffer[][] = Array.from({ length: MAX_SHIFT + 1 }, () => []);
  #spareBytes = 0;

  constructor(limitBytes: number) {
    this.#limitBytes = limitBytes;
  }

  /** Asked before each record, so the limit can be passed by one batch. */
  get isFull(): boolean {
    return this.usedBytes >= this.#limitBytes;
  }

  take(sizeBytes: number): Buffer {
    const shift = shiftOf(sizeBytes);
    let buffer = this.#spares[shift]?.pop();
    if (buffer === undefined) buffer = Buffer.allocUnsafeSlow(shift > MAX_SHIFT ? sizeBytes : 1 << shift);
    else this.#spareBytes -= buffer.length;
    this.usedBytes += buffer.length;
    for (let i = MAX_SHIFT; i >= MIN_SHIFT && this.usedBytes + this.#spareBytes > this.#limitBytes;) {
      const spare = this.#spares[i]!.pop();
      if (spare === undefined) i--;
      else this.#spareBytes -= spare.length;
    }
    return buffer;
  }

  give(buffer: Buffer): void {
    this.usedBytes -= buffer.length;
    if (this.#spares[shiftOf(buffer.length)]?.push(buffer)) this.#spareBytes += buffer.length;
  }
}

function shiftOf(sizeBytes: number): number {
  return Math.max(MIN_SHIFT, 32 - Math.clz32(sizeBytes - 1));
}
