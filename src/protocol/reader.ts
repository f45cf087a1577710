import { getInt16, getInt32, getInt64 } from "../base/bytes.ts";
import type { Uuid } from "../base/uuid.ts";

/** The bytes are not the message that they claim to be, or pass a limit. */
export class MalformedError extends Error {
  override readonly name = "MalformedError";
}

/** Kafka's limit on any string, in both encodings. */
export const MAX_STRING_BYTES = 0x7fff;

/** Reads the protocol's primitive types from a range of a buffer. Every length is checked before it is used. */
export class Reader {
  readonly #bytes: Buffer;
  readonly #end: number;
  /** V8 is slow to look this up. */
  #memory: ArrayBufferLike | undefined;
  #at: number;
  #elementsLeft: number;

  /** `maxElements` bounds all the arrays of the message together, and so the objects that reading it makes. */
  constructor(bytes: Buffer, start = 0, end = bytes.length, maxElements = Infinity) {
    this.#bytes = bytes;
    this.#at = start;
    this.#end = end;
    this.#elementsLeft = maxElements;
  }

  get remaining(): number {
    return this.#end - this.#at;
  }

  /** Steps over `length` bytes and returns where they start. */
  skip(length: number): number {
    const at = this.#at;
    if (length < 0 || length > this.#end - at) throw new MalformedError("a field runs past the end of the message");
    this.#at = at + length;
    return at;
  }

  bool(): boolean {
    return this.#bytes[this.skip(1)] !== 0;
  }

  int8(): number {
    return (this.#bytes[this.skip(1)]! << 24) >> 24;
  }

  int16(): number {
    return getInt16(this.#bytes, this.skip(2));
  }

  int32(): number {
    return getInt32(this.#bytes, this.skip(4));
  }

  int64(): number {
    return getInt64(this.#bytes, this.skip(8));
  }

  float64(): number {
    return this.#bytes.readDoubleBE(this.skip(8));
  }

  /** An unsigned varint of at most 32 bits. */
  varint(): number {
    let value = 0;
    for (let shift = 0; shift < 35; shift += 7) {
      const byte = this.#bytes[this.skip(1)]!;
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value >>> 0;
    }
    throw new MalformedError("a varint is longer than five bytes");
  }

  uuid(): Uuid {
    return uuids.decode(this.#bytes, this.skip(16), 16);
  }

  string(length: number): string {
    if (length > MAX_STRING_BYTES) throw new MalformedError(`a string is longer than ${MAX_STRING_BYTES} bytes`);
    const text = length === 0 ? "" : strings.decode(this.#bytes, this.skip(length), length);
    // A byte that is not UTF-8 comes back as three, and whatever is read must be fit to be stored or sent back.
    if (length * 3 > MAX_STRING_BYTES && Buffer.byteLength(text) > MAX_STRING_BYTES) {
      throw new MalformedError("a long string is not UTF-8");
    }
    return text;
  }

  bytes(length: number): Buffer {
    return Buffer.from(this.records(length));
  }

  records(length: number): Uint8Array {
    this.#memory ??= this.#bytes.buffer;
    return new Uint8Array(this.#memory, this.#bytes.byteOffset + this.skip(length), length);
  }

  /** Admits an array of that length. Each element takes at least a byte. */
  elements(length: number): number {
    if (length < 0 || length > this.remaining) throw new MalformedError("an array runs past the end of the message");
    this.#elementsLeft -= length;
    if (this.#elementsLeft < 0) throw new MalformedError("the message has too many array elements");
    return length;
  }

  skipTaggedFields(): void {
    for (let count = this.elements(this.varint()); count > 0; count--) {
      this.varint();
      this.skip(this.varint());
    }
  }
}

const RECENT_SLOTS = 256;
const RECENT_MAX_BYTES = 128;

/**
 * Topic names, topic ids and client ids repeat in every request. Finding one here is cheaper than decoding it, and
 * the string that comes back has its hash ready for the map lookup that follows.
 */
class RecentTexts {
  readonly #encoding: BufferEncoding;
  readonly #slots = Array.from({ length: RECENT_SLOTS }, () => ({ source: new Uint8Array(0), text: "" }));

  constructor(encoding: BufferEncoding) {
    this.#encoding = encoding;
  }

  decode(bytes: Buffer, at: number, length: number): string {
    const end = at + length;
    if (length > RECENT_MAX_BYTES) return bytes.toString(this.#encoding, at, end);
    const hash = length * 59 + bytes[at]! * 31 + bytes[at + (length >> 1)]! * 7 + bytes[end - 1]!;
    const slot = this.#slots[hash % RECENT_SLOTS]!;
    const source = slot.source;
    if (source.length === length) {
      let same = 0;
      while (same < length && source[same] === bytes[at + same]) same++;
      if (same === length) return slot.text;
    } else {
      slot.source = new Uint8Array(length);
    }
    for (let i = 0; i < length; i++) slot.source[i] = bytes[at + i]!;
    return (slot.text = bytes.toString(this.#encoding, at, end));
  }
}

const strings = new RecentTexts("utf8");
const uuids = new RecentTexts("base64url");
