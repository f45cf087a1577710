import type * as Zlib from "node:zlib";
import { KIB } from "../../base/bytes.ts";
import { systemCode } from "../../base/errors.ts";
import { type Decompressed, onFirstUse } from "./compressor.ts";

export type ZlibCall = (input: Uint8Array, options: Zlib.ZlibOptions & Zlib.BrotliOptions) => Buffer;

/** Node has zstd from 22.15 on. */
export const zlib = onFirstUse<typeof Zlib & { zstdCompressSync?: ZlibCall; zstdDecompressSync?: ZlibCall }>(
  "node:zlib",
);

/** Keeps a size that was understated from splitting the output into millions of chunks. */
const MIN_CHUNK_BYTES = 2 * KIB;

/** Output of up to `expectedBytes` lands in one chunk, which spares a copy. All the input must be used. */
export function decompressWith(
  call: ZlibCall,
  packed: Uint8Array,
  expectedBytes: number,
  maxBytes: number,
): Decompressed {
  const chunkSize = Math.max(MIN_CHUNK_BYTES, Math.min(expectedBytes, maxBytes) + 1);
  try {
    const result: unknown = call(packed, { chunkSize, maxOutputLength: maxBytes + 1, info: true });
    const { buffer, engine } = result as { buffer: Buffer; engine: Zlib.Zlib };
    if (buffer.length > maxBytes) return "too-large";
    return engine.bytesWritten === packed.length ? buffer : "corrupt";
  } catch (error) {
    return systemCode(error) === "ERR_BUFFER_TOO_LARGE" ? "too-large" : "corrupt";
  }
}
