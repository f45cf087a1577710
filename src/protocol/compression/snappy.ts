// Clients send either one raw snappy block, or blocks in the framing of xerial's Java library.
import type * as Snappy from "snappy";
import { getInt32, KIB, view } from "../../base/bytes.ts";
import { Writer } from "../writer.ts";
import { type Compressor, decompressPieces, type Failure, maxPieces, onFirstUse } from "./compressor.ts";

const library = onFirstUse<typeof Snappy>("snappy");

/** Eight bytes of magic, then the version and the oldest compatible version. */
const XERIAL_HEADER = Buffer.from("\x82SNAPPY\0\0\0\0\x01\0\0\0\x01", "latin1");
const XERIAL_MAGIC_BYTES = 8;
const XERIAL_BLOCK_BYTES = 32 * KIB;
/** Three bytes copy at most 64. */
const MAX_RATIO = 22;
/** Memory that V8 owns is cheaper to make and to collect than memory lent by the library. */
const OPTIONS = { copyOutputData: true };

export const snappy: Compressor = {
  compress(plain) {
    const writer = new Writer();
    writer.raw(XERIAL_HEADER);
    for (let at = 0; at < plain.length; at += XERIAL_BLOCK_BYTES) {
      const block = library().compressSync(plain.subarray(at, at + XERIAL_BLOCK_BYTES), OPTIONS);
      writer.int32(block.length);
      writer.raw(block);
    }
    return writer.written();
  },

  decompress(packed, maxBytes) {
    const blocks = isXerialHeader(packed, 0) ? xerialBlocks(packed, maxBytes) : [packed];
    if (typeof blocks === "string") return blocks;
    // The library allocates whatever a block declares.
    let totalBytes = 0;
    for (const block of blocks) {
      const sizeBytes = declaredBytes(block);
      if (sizeBytes > block.length * MAX_RATIO) return "corrupt";
      totalBytes += sizeBytes;
    }
    if (totalBytes > maxBytes) return "too-large";
    const { uncompressSync } = library();
    try {
      return decompressPieces(blocks, maxBytes, (block) => uncompressSync(block, OPTIONS) as Buffer);
    } catch {
      return "corrupt";
    }
  },
};

function isXerialHeader(bytes: Uint8Array, at: number): boolean {
  if (at + XERIAL_HEADER.length > bytes.length) return false;
  for (let i = 0; i < XERIAL_MAGIC_BYTES; i++) if (bytes[at + i] !== XERIAL_HEADER[i]) return false;
  return true;
}

function xerialBlocks(packed: Uint8Array, maxBytes: number): Uint8Array[] | Failure {
  const blocks: Uint8Array[] = [];
  for (let at = XERIAL_HEADER.length; at < packed.length;) {
    // Streams may be joined end to end. Java checks the version of every header but the first.
    if (isXerialHeader(packed, at) && getInt32(packed, at + XERIAL_MAGIC_BYTES) >= 1) {
      at += XERIAL_HEADER.length;
      continue;
    }
    const start = at + 4;
    if (start > packed.length) return "corrupt";
    at = start + (getInt32(packed, at) >>> 0);
    if (at > packed.length) return "corrupt";
    if (blocks.push(view(packed, start, at)) > maxPieces(maxBytes)) return "too-large";
  }
  return blocks;
}

/** A block starts with its plain size, as a varint. Infinite if it does not. */
function declaredBytes(block: Uint8Array): number {
  let sizeBytes = 0;
  for (let i = 0; i < 5 && i < block.length; i++) {
    sizeBytes += (block[i]! & 0x7f) * 2 ** (7 * i);
    if (block[i]! < 0x80) return sizeBytes;
  }
  return Infinity;
}
