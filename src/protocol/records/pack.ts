// Between a batch and the plain bytes of its records.
import { MIB, setInt32, view } from "../../base/bytes.ts";
import type { Decompressed } from "../compression/compressor.ts";
import { compressors } from "../compression/compressors.ts";
import { type Compression, COMPRESSIONS } from "../compression/names.ts";
import {
  ATTRIBUTES_AT,
  attributesOf,
  BATCH_HEADER_BYTES,
  COMPRESSION_BITS,
  compressionOf,
  LENGTH_AT,
  LOG_OVERHEAD_BYTES,
  renewCrc,
} from "./batch.ts";

/** The most that one batch's records may decompress to. */
export const MAX_DECOMPRESSED_BYTES = 256 * MIB;

/** The records of exactly one batch. See `Compressor#decompress` for how long they stay valid. */
export function unpackRecords(batch: Uint8Array, maxBytes: number): Decompressed {
  const compression = compressionOf(batch);
  if (compression === undefined) return "corrupt";
  return compressors[compression].decompress(view(batch, BATCH_HEADER_BYTES, batch.length), maxBytes);
}

/** A new batch of these records. It has the fields of `header`, but for the length, the codec and the CRC. */
export function packRecords(header: Uint8Array, records: Uint8Array, compression: Compression, level?: number): Buffer {
  const body = compressors[compression].compress(records, level);
  const batch = Buffer.concat([view(header, 0, BATCH_HEADER_BYTES), body]);
  setInt32(batch, LENGTH_AT, batch.length - LOG_OVERHEAD_BYTES);
  batch[ATTRIBUTES_AT + 1] = (attributesOf(header) & ~COMPRESSION_BITS) | COMPRESSIONS.indexOf(compression);
  renewCrc(batch);
  return batch;
}
