import { KIB } from "../../base/bytes.ts";
import { type Compressor, type Decompressed, decompressPieces, type Use } from "./compressor.ts";
import { decompressWith, zlib } from "./zlib.ts";
import { type ZstdFrame, zstdFrames } from "./zstd-frames.ts";
import { WasmZstd } from "./zstd-wasm.ts";

const DEFAULT_LEVEL = 3;
/** `ZSTD_c_compressionLevel`. */
const LEVEL_PARAMETER = 100;
/** For a frame that declares no size: a little over the batch size that Java defaults to. */
const USUAL_PLAIN_BYTES = 20 * KIB;

let wasm: WasmZstd | undefined;

export const zstd: Compressor = {
  compress(plain, level = DEFAULT_LEVEL) {
    const native = zlib().zstdCompressSync;
    if (native !== undefined) return native(plain, { params: { [LEVEL_PARAMETER]: level } });
    return (wasm ??= new WasmZstd()).compress(plain, level);
  },

  decompress(packed, maxBytes, use) {
    const frames = zstdFrames(packed, maxBytes);
    return typeof frames === "string" ? frames : decompressPieces(frames, maxBytes, decompressFrame, use);
  },
};

function decompressFrame({ bytes, leastBytes, mostBytes }: ZstdFrame, roomBytes: number, use: Use): Decompressed {
  const capBytes = Math.min(mostBytes, roomBytes);
  const native = zlib().zstdDecompressSync;
  const plain =
    native === undefined
      ? (wasm ??= new WasmZstd()).decompress(bytes, capBytes, use)
      : decompressWith(native, bytes, Math.max(leastBytes, bytes.length * 4, USUAL_PLAIN_BYTES), capBytes);
  // A frame that outgrows what its own headers allow is at fault, not the cap.
  return plain === "too-large" && mostBytes <= roomBytes ? "corrupt" : plain;
}
