import { NO_BYTES, view } from "../base/bytes.ts";
import { MalformedError } from "../protocol/reader.ts";
import { Cursor } from "../protocol/records/cursor.ts";
import { storedRecords } from "../protocol/records/pack.ts";

export const GROUP_RECORDS = 256;

/** Reads a stored batch's records a group at a time, into columns of what compaction goes by. */
export class RecordGroup {
  /** The plain records: a window on the batch, unless that is compressed. */
  bytes = view(NO_BYTES, 0, 0);
  /** The same bytes. */
  data = new DataView(NO_BYTES.buffer);
  /** Of all the batches that it has opened. */
  openedBytes = 0;
  count = 0;
  /** Each record ends where the next starts. */
  readonly starts = new Int32Array(GROUP_RECORDS + 1);
  readonly offsetDeltas = new Int32Array(GROUP_RECORDS);
  readonly keyStarts = new Int32Array(GROUP_RECORDS);
  readonly keyEnds = new Int32Array(GROUP_RECORDS);
  readonly #keyless = new Uint8Array(GROUP_RECORDS);
  #cursor = new Cursor(this.bytes);

  /** Call `next` for the first group. */
  open(batch: Uint8Array): void {
    const plain = storedRecords(batch);
    const { buffer, byteOffset, length } = plain;
    this.bytes = new Uint8Array(buffer, byteOffset, length);
    this.data = new DataView(buffer, byteOffset, length);
    this.#cursor = new Cursor(this.bytes);
    this.openedBytes += length;
    this.count = this.starts[0] = 0;
  }

  next(): boolean {
    const { bytes, starts, offsetDeltas, keyStarts, keyEnds } = this;
    const cursor = this.#cursor;
    let end = starts[this.count]!;
    let count = 0;
    for (; count < GROUP_RECORDS && end < bytes.length; count++) {
      cursor.at = starts[count] = end;
      const sizeBytes = signed(cursor);
      end = cursor.at++ + sizeBytes;
      while (bytes[cursor.at++]! > 0x7f); // The timestamp delta.
      offsetDeltas[count] = signed(cursor);
      const keyBytes = signed(cursor);
      const keyEnd = keyBytes < 0 ? cursor.at : cursor.at + keyBytes;
      if (keyEnd >= end || end > bytes.length) throw new MalformedError("a record has an impossible length");
      keyStarts[count] = cursor.at;
      keyEnds[count] = keyEnd;
      this.#keyless[count] = keyBytes >>> 31;
    }
    starts[count] = end;
    this.count = count;
    return count > 0;
  }

  hasKey(index: number): boolean {
    return this.#keyless[index] === 0;
  }

  /** A null value's length is -1, which is the one byte 1. */
  isTombstone(index: number): boolean {
    return this.bytes[this.keyEnds[index]!] === 1;
  }

  timestampDeltaMs(index: number): number {
    const cursor = this.#cursor;
    cursor.at = this.starts[index]!;
    signed(cursor);
    cursor.at++;
    return signed(cursor);
  }
}

/** Nearly every varint has one byte or two, and those need no floating point. */
function signed(cursor: Cursor): number {
  const { bytes } = cursor;
  let zigzag = bytes[cursor.at]! | 0;
  if (zigzag > 0x7f) {
    const high = bytes[cursor.at + 1]! | 0;
    if (high > 0x7f) return cursor.signed();
    zigzag = (zigzag & 0x7f) | (high << 7);
    cursor.at++;
  }
  cursor.at++;
  return (zigzag >> 1) ^ -(zigzag & 1);
}
