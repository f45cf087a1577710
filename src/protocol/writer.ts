import { type FileSlice, KIB, setInt16, setInt32, setInt64 } from "../base/bytes.ts";
import { tally } from "../base/maps.ts";
import type { Uuid } from "../base/uuid.ts";
import { MAX_STRING_BYTES } from "./reader.ts";
import type { EncodedElements } from "./schema.ts";

/** Bytes, of a file or in memory, that belong between the writer's own, before the byte at `at`. */
export interface Splice {
  readonly at: number;
  readonly slice: FileSlice | Uint8Array;
}

const BORROW_FROM_BYTES = 256 * KIB;

/** By character code: what a digit of URL-safe base64 is worth. */
const SEXTETS = new Uint8Array(128);
Buffer.from("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_").forEach(
  (code, i) => (SEXTETS[code] = i),
);

const sextet = (text: string, index: number): number => SEXTETS[text.charCodeAt(index) & 0x7f]!;

/** Writes the protocol's primitive types into a buffer that grows. */
export class Writer {
  /** In order. A message that holds any cannot be sent from `written()` alone. */
  splices: Splice[] = [];
  /** If set, it counts the errors that are written, by code. */
  errorCounts: Map<number, number> | undefined = undefined;
  /** If set, long arrays that come encoded are spliced in, and so must never change. */
  borrowsEncoded = false;
  #bytes: Buffer;
  /** The buffer's `buffer` and `byteOffset`, which V8 is slow to look up. */
  #memory: ArrayBufferLike | undefined = undefined;
  #memoryOffset = 0;
  #at = 0;
  #splicedBytes = 0;

  constructor(capacityBytes = 256) {
    this.#bytes = Buffer.allocUnsafe(capacityBytes);
  }

  /** The bytes written so far, without the splices. They are overwritten after a `reset`. */
  written(): Buffer {
    return this.#at === this.#bytes.length ? this.#bytes : this.#bytes.subarray(0, this.#at);
  }

  /** Some of those bytes, at less cost than a `Buffer`. */
  view(start: number, end: number): Uint8Array {
    if (this.#memory === undefined) {
      this.#memory = this.#bytes.buffer;
      this.#memoryOffset = this.#bytes.byteOffset;
    }
    return new Uint8Array(this.#memory, this.#memoryOffset + start, end - start);
  }

  get length(): number {
    return this.#at;
  }

  reset(): void {
    this.#at = 0;
    this.#splicedBytes = 0;
    if (this.splices.length > 0) this.splices = [];
  }

  /** Leaves room for a frame's size. Pass the result to `endFrame`. */
  beginFrame(): number {
    this.#splicedBytes = 0;
    return this.#claim(4);
  }

  endFrame(start: number): void {
    setInt32(this.#bytes, start, this.#at - start - 4 + this.#splicedBytes);
  }

  bool(value: boolean): void {
    this.int8(value ? 1 : 0);
  }

  int8(value: number): void {
    const at = this.#claim(1);
    this.#bytes[at] = value;
  }

  int16(value: number): void {
    const at = this.#claim(2);
    setInt16(this.#bytes, at, value);
  }

  errorCode(code: number): void {
    if (code !== 0 && this.errorCounts !== undefined) tally(this.errorCounts, code, 1);
    this.int16(code);
  }

  int32(value: number): void {
    const at = this.#claim(4);
    setInt32(this.#bytes, at, value);
  }

  int64(value: number): void {
    const at = this.#claim(8);
    setInt64(this.#bytes, at, value);
  }

  float64(value: number): void {
    const at = this.#claim(8);
    this.#bytes.writeDoubleBE(value, at);
  }

  /** An unsigned varint of at most 32 bits. */
  varint(value: number): void {
    let rest = value >>> 0;
    for (; rest > 0x7f; rest >>>= 7) this.int8(rest | 0x80);
    this.int8(rest);
  }

  /** A loop beats a call into Node several times over. */
  uuid(value: Uuid): void {
    let at = this.#claim(16);
    const bytes = this.#bytes;
    for (let i = 0; i < 20; i += 4) {
      const bits =
        (sextet(value, i) << 18) | (sextet(value, i + 1) << 12) | (sextet(value, i + 2) << 6) | sextet(value, i + 3);
      bytes[at++] = bits >> 16;
      bytes[at++] = bits >> 8;
      bytes[at++] = bits;
    }
    bytes[at] = (sextet(value, 20) << 2) | (sextet(value, 21) >> 4);
  }

  /** A string after its length, which is a varint if `compact`. */
  string(value: string, compact: boolean): void {
    if (value.length < 0x7f && this.#shortAscii(value, compact)) return;
    const length = Buffer.byteLength(value);
    if (length > MAX_STRING_BYTES) throw new RangeError(`A string is longer than ${MAX_STRING_BYTES} bytes.`);
    if (compact) this.varint(length + 1);
    else this.int16(length);
    const at = this.#claim(length);
    this.#bytes.write(value, at);
  }

  /** Bytes with no length before them. */
  raw(value: Uint8Array | FileSlice): void {
    if (value.length === 0) return;
    if ("copyTo" in value) return this.#splice(value);
    const at = this.#claim(value.length);
    this.#bytes.set(value, at);
  }

  encoded({ bytes, errorCounts }: EncodedElements): void {
    if (this.errorCounts !== undefined) for (const [code, count] of errorCounts) tally(this.errorCounts, code, count);
    if (this.borrowsEncoded && bytes.length >= BORROW_FROM_BYTES) this.#splice(bytes);
    else this.raw(bytes);
  }

  /** Leaves room for a varint of the size of what follows, as a tagged field needs. Pass the result to `endSized`. */
  beginSized(): number {
    return this.#claim(1);
  }

  endSized(start: number): void {
    const sizeBytes = this.#at - start - 1;
    if (sizeBytes <= 0x7f) {
      this.#bytes[start] = sizeBytes;
      return;
    }
    const value = Buffer.from(this.view(start + 1, this.#at));
    this.#at = start;
    this.varint(sizeBytes);
    this.raw(value);
  }

  #splice(slice: Splice["slice"]): void {
    this.splices.push({ at: this.#at, slice });
    this.#splicedBytes += slice.length;
  }

  /** Most strings are names, for which a loop beats two calls into Node. */
  #shortAscii(value: string, compact: boolean): boolean {
    const start = this.#at;
    if (compact) this.int8(value.length + 1);
    else this.int16(value.length);
    const at = this.#claim(value.length);
    const bytes = this.#bytes;
    let seen = 0;
    for (let i = 0; i < value.length; i++) {
      const code = value.charCodeAt(i);
      seen |= code;
      bytes[at + i] = code;
    }
    if (seen > 0x7f) this.#at = start;
    return seen <= 0x7f;
  }

  /** May replace the buffer, so call it before reading `#bytes`. */
  #claim(length: number): number {
    const at = this.#at;
    this.#at = at + length;
    if (this.#at > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(Math.max(this.#at, this.#bytes.length * 2));
      this.#bytes.copy(larger, 0, 0, at);
      this.#bytes = larger;
      this.#memory = undefined;
    }
    return at;
  }
}
