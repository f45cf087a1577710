// Finds zstd's frames by their headers (RFC 8878). Versions of node:zlib differ on a second frame and on one that is
// cut short, so a decoder is only ever given one whole frame.
import { asBuffer, KIB, MIB, view } from "../../base/bytes.ts";
import { type Failure, maxPieces } from "./compressor.ts";

const MAGIC = 0xfd2fb528;
/** Its low four bits are free. */
const SKIPPABLE_MAGIC = 0x184d2a50;
/** No frame is shorter, of either kind. */
const MIN_FRAME_BYTES = 8;
const SINGLE_SEGMENT = 0x20;
const CONTENT_CHECKSUM = 0x04;
const RLE_BLOCK = 1;
const COMPRESSED_BLOCK = 2;
const MAX_BLOCK_BYTES = 128 * KIB;
/** Streaming decoders, such as Java's, refuse a larger window. */
const MAX_WINDOW_BYTES = 128 * MIB;

export interface ZstdFrame {
  readonly bytes: Uint8Array;
  // The bounds of its plain size, which are equal where the frame declares one. Java's frames do not.
  readonly leastBytes: number;
  readonly mostBytes: number;
}

export function zstdFrames(packed: Uint8Array, maxBytes: number): ZstdFrame[] | Failure {
  const bytes = asBuffer(packed);
  const frames: ZstdFrame[] = [];
  let leastBytes = 0;
  let at = 0;
  do {
    if (at + MIN_FRAME_BYTES > bytes.length) return "corrupt";
    const magic = bytes.readUInt32LE(at);
    if ((magic & ~0xf) === SKIPPABLE_MAGIC) {
      at += 8 + bytes.readUInt32LE(at + 4);
      continue;
    }
    const frame = magic === MAGIC ? frameAt(bytes, at) : undefined;
    if (frame === undefined) return "corrupt";
    leastBytes += frame.leastBytes;
    if (leastBytes > maxBytes || frames.push(frame) > maxPieces(maxBytes)) return "too-large";
    at += frame.bytes.length;
  } while (at < bytes.length);
  return at === bytes.length ? frames : "corrupt";
}

function frameAt(bytes: Buffer, start: number): ZstdFrame | undefined {
  const descriptor = bytes[start + 4]!;
  const singleSegment = (descriptor & SINGLE_SEGMENT) !== 0;
  const dictionaryIdWidth = (1 << (descriptor & 3)) >> 1;
  const sizeWidth = descriptor >> 6 === 0 ? Number(singleSegment) : 1 << (descriptor >> 6);
  const sizeAt = start + (singleSegment ? 5 : 6) + dictionaryIdWidth;
  let at = sizeAt + sizeWidth;
  if (at > bytes.length) return undefined;
  const declaredBytes = declaredSize(bytes, sizeAt, sizeWidth);
  const windowBytes = singleSegment ? declaredBytes! : windowSize(bytes[start + 5]!);
  if (windowBytes > MAX_WINDOW_BYTES) return undefined;
  const maxBlockBytes = Math.min(windowBytes, MAX_BLOCK_BYTES);

  let leastBytes = 0;
  let mostBytes = 0;
  for (let last = false; !last;) {
    if (at + 3 > bytes.length) return undefined;
    const header = bytes.readUIntLE(at, 3);
    const type = (header >> 1) & 3;
    const sizeBytes = header >> 3;
    if (sizeBytes > maxBlockBytes) return undefined;
    last = (header & 1) === 1;
    leastBytes += type === COMPRESSED_BLOCK ? 0 : sizeBytes;
    mostBytes += type === COMPRESSED_BLOCK ? maxBlockBytes : sizeBytes;
    at += 3 + (type === RLE_BLOCK ? 1 : sizeBytes);
  }
  if (descriptor & CONTENT_CHECKSUM) at += 4;
  if (at > bytes.length) return undefined;
  if (declaredBytes !== undefined) {
    if (declaredBytes < leastBytes || declaredBytes > mostBytes) return undefined;
    leastBytes = mostBytes = declaredBytes;
  }
  return { bytes: view(bytes, start, at), leastBytes, mostBytes };
}

function declaredSize(bytes: Buffer, at: number, width: number): number | undefined {
  if (width === 0) return undefined;
  if (width === 8) return Number(bytes.readBigUInt64LE(at));
  return bytes.readUIntLE(at, width) + (width === 2 ? 256 : 0);
}

function windowSize(descriptor: number): number {
  return 2 ** (7 + (descriptor >> 3)) * (8 + (descriptor & 7));
}
