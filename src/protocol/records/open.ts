import type { Jobs } from "../../base/jobs.ts";
import type { Decompressed } from "../compression/compressor.ts";
import { MalformedError } from "../reader.ts";
import { compressionOf } from "./batch.ts";
import { INLINE_BYTES, runUnpacking, type UnpackingJob, unpackRecords } from "./pack.ts";

export const openJob: UnpackingJob<{ batch: Uint8Array }, Decompressed> = {
  name: "open-batch",
  run: ({ batch, maxBytes }) => unpackRecords(batch, maxBytes),
};

/** The plain records of one batch, decompressed off the event loop if they are many. Throws `MalformedError`. */
export async function openRecords(batch: Uint8Array, jobs: Jobs): Promise<Uint8Array> {
  const compression = compressionOf(batch) ?? "none";
  const inline = unpackRecords(batch, compression === "none" ? batch.length : INLINE_BYTES[compression]);
  const records = inline === "too-large" ? await runUnpacking(jobs, openJob, { batch }) : inline;
  if (typeof records === "string") throw new MalformedError(`a batch cannot be decompressed (${records})`);
  return records;
}
