// The library's decoder accepts blocks that Java's refuses, and the buffers that it lends are freed only by full
// garbage collections. Checking each step of a block costs nearly as much as decoding it, so this does both at once.
import { MIB, view } from "../../base/bytes.ts";

export const LARGEST_BLOCK_BYTES = 4 * MIB;
const MIN_MATCH_BYTES = 4;
/** A nibble of this value is continued in the bytes that follow. */
const CONTINUED = 15;
// The format keeps matches away from the end of a block, and the decoder that Java uses insists on it.
const LAST_LITERAL_BYTES = 5;
const MATCH_MARGIN_BYTES = 12;
/** Up to this length, a copy by words costs less than a call. It may spoil less than a step beyond its end. */
const SHORT_COPY_BYTES = 96;
const STEP_BYTES = 8;

/** The block, and then what it decodes to. V8 compiles a constant's address in, and untouched pages cost no memory. */
const bytes = new Uint8Array(2 * LARGEST_BLOCK_BYTES + STEP_BYTES);
const words = new DataView(bytes.buffer);

/** The result is valid until the next call. It is undefined if the block is unsound, or makes more than `maxBytes`. */
export function decodeLz4Block(block: Uint8Array, maxBytes: number): Uint8Array | undefined {
  bytes.set(block);
  const end = decode(block.length, block.length + maxBytes);
  return end < 0 ? undefined : view(bytes, block.length, end);
}

/** The output begins at the block's `end`. Returns where it ends, or -1. */
function decode(end: number, limit: number): number {
  let to = end;
  let at = 0;
  while (at < end) {
    const token = bytes[at++]!;
    let length = token >> 4;
    if (length === CONTINUED) {
      do {
        if (at === end) return -1;
        length += bytes[at]!;
      } while (bytes[at++] === 0xff);
    }
    if (length > end - at || length > limit - to) return -1;
    if (length > SHORT_COPY_BYTES) bytes.copyWithin(to, at, at + length);
    else copyWords(at, to, length);
    at += length;
    if (at === end) return to === end || length >= LAST_LITERAL_BYTES ? to + length : -1;
    to += length;

    if (at + 2 > end || to > limit - MATCH_MARGIN_BYTES) return -1;
    const distance = words.getUint16(at, true);
    if (distance === 0 || distance > to - end) return -1;
    at += 2;
    length = MIN_MATCH_BYTES + (token & CONTINUED);
    if (length === MIN_MATCH_BYTES + CONTINUED) {
      do {
        if (at === end) return -1;
        length += bytes[at]!;
      } while (bytes[at++] === 0xff);
    }
    if (length > limit - to) return -1;
    if (length > SHORT_COPY_BYTES) repeat(to - distance, to, to + length);
    else if (distance < 4) copyBytes(to - distance, to, length);
    else copyWords(to - distance, to, length);
    to += length;
  }
  return -1;
}

/** The ranges may overlap, if they start at least a word apart. */
function copyWords(from: number, to: number, length: number): void {
  let done = 0;
  do {
    words.setInt32((to + done) | 0, words.getInt32((from + done) | 0, true), true);
    words.setInt32((to + done + 4) | 0, words.getInt32((from + done + 4) | 0, true), true);
    done = (done + STEP_BYTES) | 0;
  } while (done < length);
}

function copyBytes(from: number, to: number, length: number): void {
  for (let done = 0; done < length; done++) bytes[to + done] = bytes[from + done]!;
}

/** Fills from `to` up to `end` with what lies between `from` and `to`, again and again. */
function repeat(from: number, to: number, end: number): void {
  for (let at = to; at < end; at += at - from) bytes.copyWithin(at, from, Math.min(at, from + end - at));
}
