import { view } from "../base/bytes.ts";
import { MalformedError } from "../protocol/reader.ts";
import { Cursor } from "../protocol/records/cursor.ts";
import { storedRecords } from "../protocol/records/pack.ts";

/** Steps through a stored batch's records, and reads of each what compaction goes by. It makes no object for any. */
export class KeyedRecords {
  /** The plain records: a window on the batch, unless that is compressed. */
  readonly bytes: Uint8Array;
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
    this.#cursor = new Cursor(this.bytes);
  }

  /** A null value's length is -1, which is the one byte 1. */
  get isTombstone(): boolean {
    return this.bytes[this.keyEnd] === 1;
  }

  rewind(): void {
    this.end = 0;
  }

  next(): boolean {
    const cursor = this.#cursor;
    if (this.end === this.bytes.length) return false;
    cursor.at = this.start = this.end;
    this.end = cursor.enterRecord();
    this.timestampDeltaMs = cursor.signed();
    this.offsetDelta = cursor.signed();
    const keyBytes = cursor.signed();
    this.hasKey = keyBytes >= 0;
    this.keyStart = cursor.at;
    this.keyEnd = this.hasKey ? cursor.at + keyBytes : cursor.at;
    if (this.keyEnd < this.end && this.end <= this.bytes.length) return true;
    throw new MalformedError("a record has an impossible length");
  }
}
