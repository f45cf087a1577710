// One LZ4 frame of independent blocks, which is all that Java reads. The library's own frame reader has no cap and
// accepts a frame that is cut short, so the frame is taken apart here and only its blocks go to the library.
import type * as Lz4 from "lz4-napi";
import { asBuffer, KIB, view } from "../../base/bytes.ts";
import { type Compressor, decompressPieces, type Failure, maxPieces, onFirstUse } from "./compressor.ts";
import { lz4BlockSize } from "./lz4-block.ts";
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
  [0x70, 4096 * KIB],
]);

interface Block {
  readonly bytes: Uint8Array;
  readonly stored: boolean;
  readonly plainBytes: number;
}

export const lz4: Compressor = {
  /** The library has one level. */
  compress: (plain) => library().compressFrameSync(asBuffer(plain)),

  decompress(packed, maxBytes) {
    const frame = asBuffer(packed);
    const blocks = blocksOf(frame, maxBytes);
    if (typeof blocks === "string") return blocks;
    const plain = decompressPieces(blocks, maxBytes, decompressBlock);
    if (typeof plain === "string" || !(frame[4]! & CONTENT_CHECKSUM)) return plain;
    return xxhash32(plain) === frame.readInt32LE(frame.length - 4) ? plain : "corrupt";
  },
};

/** Checks all of the frame but the checksum of its content. */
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
  let totalBytes = 0;
  while (at < endMarkAt) {
    const word = frame.readInt32LE(at);
    const stored = word < 0;
    const start = at + 4;
    const end = start + (word & 0x7fffffff);
    at = flags & BLOCK_CHECKSUMS ? end + 4 : end;
    if (at > endMarkAt || end - start > maxBlockBytes) return "corrupt";
    const bytes = view(frame, start, end);
    if (flags & BLOCK_CHECKSUMS && xxhash32(bytes) !== frame.readInt32LE(end)) return "corrupt";
    const plainBytes = stored ? bytes.length : lz4BlockSize(bytes, maxBlockBytes);
    // Java fails on an empty compressed block, and takes an empty stored one for the end mark.
    if (plainBytes <= 0 && !(stored && at === endMarkAt)) return "corrupt";
    totalBytes += plainBytes;
    if (totalBytes > maxBytes || blocks.push({ bytes, stored, plainBytes }) > maxPieces(maxBytes)) return "too-large";
  }
  // The reference decoder reads a size of zero as unknown.
  const declaredBytes = flags & CONTENT_SIZE ? Number(frame.readBigUInt64LE(6)) : 0;
  return declaredBytes === 0 || declaredBytes === totalBytes ? blocks : "corrupt";
}

/** The library wants the plain size before the block. Blocks of the usual size are staged here. */
let staging: Buffer | undefined;
const STAGING_BYTES = 4 + 64 * KIB;

/** Cannot fail, since `lz4BlockSize` has followed every step that the library will take. */
function decompressBlock({ bytes, stored, plainBytes }: Block): Uint8Array {
  if (stored) return bytes;
  const sizeBytes = 4 + bytes.length;
  const input =
    sizeBytes > STAGING_BYTES ? Buffer.allocUnsafe(sizeBytes) : (staging ??= Buffer.allocUnsafe(STAGING_BYTES));
  input.writeUInt32LE(plainBytes, 0);
  input.set(bytes, 4);
  return library().uncompressSync(view(input, 0, sizeBytes));
}
