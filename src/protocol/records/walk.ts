// The broker's hottest loop: it follows every length in a batch's records, and allocates nothing.
//
// Varints stay in their zigzag form, in which -1 is 1, every other negative number is odd too, and n is 2n. Each read
// has its one-byte case written out in place, with the position in a local, because V8 stops inlining after a few calls.

/** Stands for a varint that is cut short, too long, or too large for any batch. It is odd, and it is not -1. */
const BAD = 3;
const NULL = 1;
/** A length, the attributes, two deltas, two lengths and a count of headers. */
const MIN_RECORD_BYTES = 7;

const OVERRUN = "A record's fields do not add up to its length.";

/** One walk's findings, valid until the next walk. */
export class RecordWalk {
  minTimestampDeltaMs = 0;
  maxTimestampDeltaMs = 0;
  largestRecordBytes = 0;
  hasNullKey = false;
  /** Where the last long varint ended. */
  #next = 0;

  /** Returns what is wrong, unless `bytes` from `start` on is exactly `count` records with consecutive offsets. */
  run(bytes: Uint8Array, start: number, count: number): string | undefined {
    const limit = bytes.length;
    let minDeltaMs = Infinity;
    let maxDeltaMs = -Infinity;
    let largestBytes = 0;
    let hasNullKey = false;
    let at = start;
    for (let index = 0; index < count; index++) {
      if (limit - at < MIN_RECORD_BYTES) return "The batch holds fewer records than it declares.";
      let n = bytes[at++]!;
      if (n > 0x7f) {
        n = this.#varint(bytes, at, limit, n);
        at = this.#next;
      }
      const sizeBytes = n >> 1;
      if (n & 1 || sizeBytes < MIN_RECORD_BYTES - 1 || sizeBytes > limit - at) return OVERRUN;
      if (sizeBytes > largestBytes) largestBytes = sizeBytes;
      const end = at + sizeBytes;
      at++;

      n = bytes[at++]!;
      let deltaMs = (n >> 1) ^ -(n & 1);
      if (n > 0x7f) {
        deltaMs = this.#timestampDelta(bytes, at, end, n);
        at = this.#next;
      }
      if (deltaMs < minDeltaMs) minDeltaMs = deltaMs;
      if (deltaMs > maxDeltaMs) maxDeltaMs = deltaMs;

      if (at >= end) return OVERRUN;
      n = bytes[at++]!;
      if (n > 0x7f) {
        n = this.#varint(bytes, at, end, n);
        at = this.#next;
      }
      if (n !== index * 2) return "The offset deltas of a producer's records must count up from 0.";

      if (at >= end) return OVERRUN;
      n = bytes[at++]!;
      if (n > 0x7f) {
        n = this.#varint(bytes, at, end, n);
        at = this.#next;
      }
      if (n === NULL) hasNullKey = true;
      else if (n & 1) return OVERRUN;
      at += n >> 1;

      if (at >= end) return OVERRUN;
      n = bytes[at++]!;
      if (n > 0x7f) {
        n = this.#varint(bytes, at, end, n);
        at = this.#next;
      }
      if (n & 1 && n !== NULL) return OVERRUN;
      at += n >> 1;

      if (at >= end) return OVERRUN;
      const hasNoHeaders = at + 1 === end && bytes[at] === 0;
      if (!hasNoHeaders && !this.#headersFill(bytes, at, end)) return OVERRUN;
      at = end;
    }
    if (at !== limit) return "The batch goes on after its last record.";
    this.minTimestampDeltaMs = minDeltaMs;
    this.maxTimestampDeltaMs = maxDeltaMs;
    this.largestRecordBytes = largestBytes;
    this.hasNullKey = hasNullKey;
    return undefined;
  }

  #headersFill(bytes: Uint8Array, start: number, end: number): boolean {
    let at = start;
    let fields = bytes[at++]!;
    if (fields > 0x7f) {
      fields = this.#varint(bytes, at, end, fields);
      at = this.#next;
    }
    if (fields & 1) return false;
    // The zigzag count is twice the number of headers: a name and then a value for each. Only a value may be null.
    for (; fields > 0; fields--) {
      if (at >= end) return false;
      let n = bytes[at++]!;
      if (n > 0x7f) {
        n = this.#varint(bytes, at, end, n);
        at = this.#next;
      }
      if (n & 1 && !(n === NULL && fields & 1)) return false;
      at += n >> 1;
    }
    return at === end;
  }

  /** The rest of a varint whose first byte was `first`. */
  #varint(bytes: Uint8Array, start: number, end: number, first: number): number {
    let value = first & 0x7f;
    let at = start;
    for (let shift = 7; at < end; shift += 7) {
      const byte = bytes[at++]!;
      if (shift === 28 && byte > 7) break;
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) {
        this.#next = at;
        return value;
      }
    }
    this.#next = end;
    return BAD;
  }

  /** The rest of a 64-bit varint, as the nearest signed number. A bad one leaves no room for the next field. */
  #timestampDelta(bytes: Uint8Array, start: number, end: number, first: number): number {
    let magnitude = (first & 0x7f) >> 1;
    let at = start;
    for (let scale = 64; at < end; scale *= 128) {
      const byte = bytes[at++]!;
      if (at - start === 9 && byte > 1) break;
      magnitude += (byte & 0x7f) * scale;
      if (byte < 0x80) {
        this.#next = at;
        return first & 1 ? -magnitude - 1 : magnitude;
      }
    }
    this.#next = end;
    return 0;
  }
}
