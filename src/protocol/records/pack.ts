// Between a batch and the plain bytes of its records.
import { KIB, MIB, setInt32, view } from "../../base/bytes.ts";
import type { Decompressed, Use } from "../compression/compressor.ts";
import type { Job, Jobs } from "../../base/jobs.ts";
import { compressors } from "../compression/compressors.ts";
import { type Compression, COMPRESSIONS } from "../compression/names.ts";
import { MalformedError } from "../reader.ts";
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

/** The most that each of several workers decompresses at once. */
const ORDINARY_BYTES = 16 * MIB;

/** How many bytes of records the event loop decompresses and walks in about a millisecond. */
export const INLINE_BYTES: Readonly<Record<Compression, number>> = {
  none: 2 * MIB,
  gzip: 256 * KIB,
  snappy: MIB,
  lz4: MIB,
  zstd: 384 * KIB,
};

/** The records of exactly one batch. They may be a view of it. */
export function unpackRecords(batch: Uint8Array, maxBytes: number, use?: Use): Decompressed {
  const compression = compressionOf(batch);
  if (compression === undefined) return "corrupt";
  return compressors[compression].decompress(view(batch, BATCH_HEADER_BYTES, batch.length), maxBytes, use);
}

/** The records of a batch that ought to be sound. Throws `MalformedError`. */
export function storedRecords(batch: Uint8Array): Uint8Array {
  const records = unpackRecords(batch, MAX_DECOMPRESSED_BYTES);
  if (typeof records === "string") throw new MalformedError(`a batch cannot be decompressed (${records})`);
  return records;
}

/** A job that opens a batch, and gives up if the records take more than `maxBytes`. */
export type UnpackingJob<Input, Output> = Job<Input & { readonly maxBytes: number }, Output | "too-large">;

/** A few small batches can inflate to gigabytes together, so large ones take turns. The input must stay as it is. */
export async function runUnpacking<Input, Output>(
  jobs: Jobs,
  job: UnpackingJob<Input, Output>,
  input: Input,
): Promise<Output | "too-large"> {
  const output = await jobs.run(job, { ...input, maxBytes: ORDINARY_BYTES });
  return output === "too-large" ? jobs.run(job, { ...input, maxBytes: MAX_DECOMPRESSED_BYTES }, "huge") : output;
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
