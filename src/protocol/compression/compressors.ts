import { gzipSync, gunzipSync } from "node:zlib";
import type { Compressor } from "./compressor.ts";
import type { Compression } from "./names.ts";

const none: Compressor = {
  compress: (plain) => plain,
  decompress: (packed, maxBytes) => (packed.length > maxBytes ? "too-large" : packed),
};
const gzip: Compressor = { compress: (plain) => gzipSync(plain), decompress: (packed) => gunzipSync(packed) };

export const compressors = { none, gzip } as Readonly<Record<Compression, Compressor>>;
