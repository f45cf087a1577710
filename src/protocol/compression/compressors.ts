import type { Compressor } from "./compressor.ts";
import { gzip } from "./gzip.ts";
import { lz4 } from "./lz4.ts";
import type { Compression } from "./names.ts";
import { snappy } from "./snappy.ts";
import { zstd } from "./zstd.ts";

const none: Compressor = {
  compress: (plain) => plain,
  decompress: (packed, maxBytes) => (packed.length > maxBytes ? "too-large" : packed),
};

export const compressors: Readonly<Record<Compression, Compressor>> = { none, gzip, snappy, lz4, zstd };
