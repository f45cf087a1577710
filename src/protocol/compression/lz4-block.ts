const MIN_MATCH_BYTES = 4;
/** A nibble of this value is continued in the bytes that follow. */
const CONTINUED = 15;
// The format keeps matches away from the end of a block, and the decoder that Java uses insists on it.
const LAST_LITERAL_BYTES = 5;
const MATCH_MARGIN_BYTES = 12;

/** What an LZ4 block decompresses to, found without copying a byte; -1 if it is unsound or passes `maxBytes`. */
export function lz4BlockSize(block: Uint8Array, maxBytes: number): number {
  const end = block.length;
  let sizeBytes = 0;
  let at = 0;
  while (at < end) {
    const token = block[at++]!;
    let literalBytes = token >> 4;
    if (literalBytes === CONTINUED) {
      do {
        if (at === end) return -1;
        literalBytes += block[at]!;
      } while (block[at++] === 0xff);
    }
    at += literalBytes;
    if (at === end) {
      const endsWell = sizeBytes === 0 || literalBytes >= LAST_LITERAL_BYTES;
      return endsWell && sizeBytes + literalBytes <= maxBytes ? sizeBytes + literalBytes : -1;
    }
    sizeBytes += literalBytes;
    if (at + 2 > end || sizeBytes > maxBytes - MATCH_MARGIN_BYTES) return -1;
    const distance = block[at]! | (block[at + 1]! << 8);
    if (distance === 0 || distance > sizeBytes) return -1;
    at += 2;
    sizeBytes += MIN_MATCH_BYTES + (token & CONTINUED);
    if ((token & CONTINUED) === CONTINUED) {
      do {
        if (at === end) return -1;
        sizeBytes += block[at]!;
      } while (block[at++] === 0xff);
    }
  }
  return -1;
}
