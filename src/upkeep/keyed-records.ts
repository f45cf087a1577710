import { view } from "../base/bytes.ts";
import { MalformedError } from "../protocol/reader.ts";
import { Cursor } from "../protocol/records/cursor.ts";
import { storedRecords } from "../protocol/records/pack.ts";

/** Steps through a stored batch's records, and reads of each what compaction goes by. It makes no object for any. */
export class KeyedRecords {
  /** The plain records: a window on the batch, unless that is compressed. */
  readonly bytes: Uint8Array;
  /** The same bytes. */
  readonly data: DataView;
  index = -1;
  start = 0;
  end = 0;
  timestampDeltaMs = 0;
  offsetDelta = 0;
  hasKey = false;
  keyStart = 0;
  keyEnd = 0;
  readonly #cursor: Cursor;

  constructor(batch: Uint8Array) {
    const plain = storedRecords(batch);
    this.bytes = view(plain, 0, plain.length);
    this.data = new DataView(plain.buffer, plain.byteOffset, plain.length);
    this.#cursor = new Cursor(this.bytes);
  }

  /** A null value's length is -1, which is the one byte 1. */
  get isTombstone(): boolean {
    return this.bytes[this.keyEnd] === 1;
  }

  rewind(): void {
    this.index = -1;
    this.end = 0;
  }

  next(): boolean {
    const cursor = this.#cursor;
    if (this.end === this.bytes.length) return false;
    cursor.at = this.start = this.end;
    this.index++;
    const sizeBytes = this.#signed();
    this.end = cursor.at++ + sizeBytes;
    this.timestampDeltaMs = this.#signed();
    this.offsetDelta = this.#signed();
    const keyBytes = this.#signed();
    this.hasKey = keyBytes >= 0;
    this.keyStart = cursor.at;
    this.keyEnd = this.hasKey ? cursor.at + keyBytes : cursor.at;
    if (this.keyEnd < this.end && this.end <= this.bytes.length) return true;
    throw new MalformedError("a record has an impossible length");
  }

  /** Nearly every varint has one byte or two, and those need no floating point. */
  #signed(): number {
    const cursor = this.#cursor;
    let zigzag = this.bytes[cursor.at]! | 0;
    if (zigzag > 0x7f) {
      const high = this.bytes[cursor.at + 1]! | 0;
      if (high > 0x7f) return cursor.signed();
      zigzag = (zigzag & 0x7f) | (high << 7);
      cursor.at++;
    }
    cursor.at++;
    return (zigzag >> 1) ^ -(zigzag & 1);
  }
}
