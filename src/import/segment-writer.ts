import { join } from "node:path";
import { view } from "../base/bytes.ts";
import type { Disk, Fd } from "../base/disk.ts";
import type { Damage, OpenTransaction, SavedSegment } from "../log/checkpoint/saved-state.ts";
import { segmentFileName, type SegmentSuffix } from "../log/names.ts";
import { Indexes } from "../log/segment/indexes.ts";
import type { Target } from "./target.ts";

/** A new segment's file and indexes. */
export class SegmentWriter {
  readonly baseOffset: number;
  readonly indexes = new Indexes();
  readonly damages: Damage[] = [];
  hasGaps = false;
  sizeBytes = 0;
  /** The time of its first batch. */
  startedAtMs = -1;
  readonly #disk: Disk;
  readonly #folder: string;
  readonly #openAtStart: OpenTransaction[];
  /** The last `#heldBytes` of the segment wait here. */
  readonly #buffer: Buffer;
  #heldBytes = 0;
  #fd: Fd | undefined;

  constructor(disk: Disk, folder: string, baseOffset: number, openAtStart: OpenTransaction[], buffer: Buffer) {
    this.baseOffset = baseOffset;
    this.#disk = disk;
    this.#folder = folder;
    this.#openAtStart = openAtStart;
    this.#buffer = buffer;
  }

  write(bytes: Uint8Array, at: number, length: number): void {
    if (this.#heldBytes + length > this.#buffer.length) this.#flush();
    if (length > this.#buffer.length) this.#disk.write(this.#open(), [view(bytes, at, at + length)], this.sizeBytes);
    else {
      this.#buffer.set(view(bytes, at, at + length), this.#heldBytes);
      this.#heldBytes += length;
    }
    this.sizeBytes += length;
  }

  /** Writes the rest, and hands the file to the target to be synced. */
  finish(target: Target, nowMs: number, isLast: boolean): SavedSegment {
    const { baseOffset, hasGaps, sizeBytes, startedAtMs, indexes, damages } = this;
    this.#flush();
    const fd = this.#open();
    this.#fd = undefined;
    target.syncAndClose(fd, sizeBytes);
    if (!isLast) indexes.indexMaxTimestamp();
    for (const file of sizeBytes === 0 ? [] : indexes.files) {
      if (file !== indexes.aborts || file.count > 0) file.save(this.#disk, this.#pathOf(file.layout.suffix));
    }
    const rest = { revision: 0, modifiedAtMs: nowMs, openAtStart: this.#openAtStart, indexes: indexes.summary() };
    return { baseOffset, hasGaps, sizeBytes, startedAtMs, damages, ...rest };
  }

  abandon(): void {
    if (this.#fd !== undefined) this.#disk.close(this.#fd);
    this.#fd = undefined;
  }

  #flush(): void {
    if (this.#heldBytes === 0) return;
    this.#disk.write(this.#open(), [view(this.#buffer, 0, this.#heldBytes)], this.sizeBytes - this.#heldBytes);
    this.#heldBytes = 0;
  }

  #open(): Fd {
    return (this.#fd ??= this.#disk.open(this.#pathOf(".log"), "create"));
  }

  #pathOf(suffix: SegmentSuffix): string {
    return join(this.#folder, segmentFileName(this.baseOffset, suffix));
  }
}
