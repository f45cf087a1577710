import { asBuffer } from "../../base/bytes.ts";
import type { Compressor } from "./compressor.ts";
import { decompressWith, zlib } from "./zlib.ts";

const HEADER_AND_TRAILER_BYTES = 18;
/** Deflate can do no better. */
const MAX_RATIO = 1032;

export const gzip: Compressor = {
  compress: (plain, level) => zlib().gzipSync(plain, { level }),

  decompress(packed, maxBytes) {
    if (packed.length < HEADER_AND_TRAILER_BYTES) return "corrupt";
    // A stream ends with the size of its last member, which is nearly always its only one.
    const declaredBytes = asBuffer(packed).readUInt32LE(packed.length - 4);
    if (declaredBytes > packed.length * MAX_RATIO) return "corrupt";
    if (declaredBytes > maxBytes) return "too-large";
    return decompressWith(zlib().gunzipSync, packed, declaredBytes, maxBytes);
  },
};
