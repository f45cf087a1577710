const SEED = 0x9747b28c;
const MIX = 0x5bd1e995;

/** MurmurHash2 of the first `length` bytes, with the seed by which Java's producer places keys. */
export function murmur2(bytes: Uint8Array, length: number): number {
  let hash = SEED ^ length;
  let at = 0;
  for (; at + 4 <= length; at += 4) {
    const word = Math.imul(bytes[at]! | (bytes[at + 1]! << 8) | (bytes[at + 2]! << 16) | (bytes[at + 3]! << 24), MIX);
    hash = Math.imul(hash, MIX) ^ Math.imul(word ^ (word >>> 24), MIX);
  }
  if (at < length) {
    for (let shift = 0; at < length; shift += 8) hash ^= bytes[at++]! << shift;
    hash = Math.imul(hash, MIX);
  }
  hash = Math.imul(hash ^ (hash >>> 13), MIX);
  return hash ^ (hash >>> 15);
}
