import { view } from "../base/bytes.ts";
import type { Disk } from "../base/disk.ts";
import { indexedBytesOf } from "../log/segment/draft.ts";
import { Writer } from "../protocol/writer.ts";

export interface Target {
  readonly path: string;
  readonly position: number;
  readonly roomBytes: number;
  /** About how much one step may add. */
  readonly sliceBytes: number;
}

/** Gathers batches for the end of a file, with no copy. Their bytes must stay as they are until the next `flush`. */
export class Output {
  writtenBytes = 0;
  readonly headers = new Writer();
  readonly #disk: Disk;
  readonly #target: Target;
  #batches: Uint8Array[] = [];
  #addedBytes = 0;

  constructor(disk: Disk, target: Target) {
    this.#disk = disk;
    this.#target = target;
  }

  get hasSlice(): boolean {
    return this.#addedBytes >= this.#target.sliceBytes;
  }

  /** The most to read at a time, so as not to overshoot the slice by much. */
  get readBytes(): number {
    return Math.ceil(this.#target.sliceBytes / 2);
  }

  /** Returns false if there is no room for it. */
  add(batch: Uint8Array): boolean {
    if (this.#addedBytes + batch.length > this.#target.roomBytes) return false;
    this.#batches.push(batch);
    this.headers.raw(view(batch, 0, indexedBytesOf(batch, 0)));
    this.#addedBytes += batch.length;
    return true;
  }

  flush(): void {
    if (this.#batches.length === 0) return;
    const fd = this.#disk.open(this.#target.path, "existing");
    try {
      this.#disk.write(fd, this.#batches, this.#target.position + this.writtenBytes);
    } finally {
      this.#disk.close(fd);
    }
    this.#batches = [];
    this.writtenBytes = this.#addedBytes;
  }
}
