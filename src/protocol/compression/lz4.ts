// One LZ4 frame of independent blocks, which is all that Java reads. The library's own frame reader has no cap and
// accepts a frame that is cut short, so the library only compresses.
import type * as Lz4 from "lz4-napi";
import { asBuffer, KIB, view } from "../../base/bytes.ts";
import {
  type Compressor,
  type Decompressed,
  decompressPieces,
  type Failure,
  lasting,
  maxPieces,
  onFirstUse,
  type Use,
} from "./compressor.ts";
import { decodeLz4Block, LARGEST_BLOCK_BYTES } from "./lz4-block.ts";
import { xxhash32 } from "./xxhash32.ts";

const library = onFirstUse<typeof Lz4>("lz4-napi");

const MAGIC = 0x184d2204;
const MIN_FRAME_BYTES = 11;
/** Version 1, independent blocks, no dictionary. */
const FIXED_FLAGS = 0x60;
const BLOCK_CHECKSUMS = 0x10;
const CONTENT_SIZE = 0x08;
const CONTENT_CHECKSUM = 0x04;
const MAX_BLOCK_BYTES = new Map([
  [0x40, 64 * KIB],
  [0x50, 256 * KIB],
  [0x60, 1024 * KIB],
  [0x70, LARGEST_BLOCK_BYTES],
]);

interface Block {
  readonly bytes: Uint8Array;
  readonly stored: boolean;
  readonly maxBytes: number;
}

export const lz4: Compressor = {
  /** The library has one level. */
  compress: (plain) => library().compressFrameSync(asBuffer(plain)),

  decompress(packed, maxBytes, use) {
    const frame = asBuffer(packed);
    const blocks = blocksOf(frame, maxBytes);
    if (typeof blocks === "string") return blocks;
    const plain = decompressPieces(blocks, maxBytes, decompressBlock, use);
    return typeof plain === "string" || isAsDeclared(plain, frame) ? plain : "corrupt";
  },
};

/** Checks all of the frame that does not depend on its content. */
function blocksOf(frame: Buffer, maxBytes: number): Block[] | Failure {
  if (frame.length < MIN_FRAME_BYTES || frame.readUInt32LE(0) !== MAGIC) return "corrupt";
  const flags = frame[4]!;
  const maxBlockBytes = MAX_BLOCK_BYTES.get(frame[5]!);
  if ((flags & ~(BLOCK_CHECKSUMS | CONTENT_SIZE | CONTENT_CHECKSUM)) !== FIXED_FLAGS) return "corrupt";
  let at = flags & CONTENT_SIZE ? 14 : 6;
  const endMarkAt = frame.length - (flags & CONTENT_CHECKSUM ? 8 : 4);
  if (maxBlockBytes === undefined || at >= endMarkAt || frame.readInt32LE(endMarkAt) !== 0) return "corrupt";
  if (((xxhash32(view(frame, 4, at)) >> 8) & 0xff) !== frame[at++]) return "corrupt";

  const blocks: Block[] = [];
  while (at < endMarkAt) {
    const word = frame.readInt32LE(at);
    const stored = word < 0;
    const start = at + 4;
    const end = start + (word & 0x7fffffff);
    at = flags & BLOCK_CHECKSUMS ? end + 4 : end;
    if (at > endMarkAt || end - start > maxBlockBytes) return "corrupt";
    const bytes = view(frame, start, end);
    if (flags & BLOCK_CHECKSUMS && xxhash32(bytes) !== frame.readInt32LE(end)) return "corrupt";
    // Java takes an empty stored block for the end mark.
    if (bytes.length === 0 && at !== endMarkAt) return "corrupt";
    if (blocks.push({ bytes, stored, maxBytes: maxBlockBytes }) > maxPieces(maxBytes)) return "too-large";
  }
  return blocks;
}

function decompressBlock({ bytes, stored, maxBytes }: Block, roomBytes: number, use: Use): Decompressed {
  const plain = stored ? bytes : decodeLz4Block(bytes, maxBytes);
  // Java fails on a compressed block that makes nothing.
  if (plain === undefined || (!stored && plain.length === 0)) return "corrupt";
  if (plain.length > roomBytes) return "too-large";
  return stored ? plain : lasting(plain, use);
}

function isAsDeclared(plain: Uint8Array, frame: Buffer): boolean {
  const flags = frame[4]!;
  // The reference decoder reads a size of zero as unknown.
  const declaredBytes = flags & CONTENT_SIZE ? Number(frame.readBigUInt64LE(6)) : 0;
  if (declaredBytes !== 0 && declaredBytes !== plain.length) return false;
  return !(flags & CONTENT_CHECKSUM) || xxhash32(plain) === frame.readInt32LE(frame.length - 4);
}
