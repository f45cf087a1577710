// What can be told of a client's batch without reading its records. Where several things are wrong, the order here
// decides the error code, and it is Kafka's.
import { Errors } from "../errors.ts";
import {
  baseOffsetOf,
  baseSequenceOf,
  BATCH_HEADER_BYTES,
  batchSizeOf,
  compressionOf,
  hasValidCrc,
  isControl,
  lastOffsetDeltaOf,
  LOG_OVERHEAD_BYTES,
  MAGIC,
  MAGIC_AT,
  magicOf,
  producerIdOf,
  recordCountOf,
} from "./batch.ts";
import type { BatchPolicy } from "./policy.ts";
import { BatchRefusal, corrupt, invalid, tooLarge } from "./refusal.ts";

/** The smallest batch of any format: an empty message of magic 0. */
const MIN_LEGACY_BYTES = 26;
/** KIP-110. */
const FIRST_ZSTD_PRODUCE_VERSION = 7;

/** The checks that take no time whatever the batch's size. Once they pass, the bytes are exactly one batch. */
export function checkEnvelope(
  batch: Uint8Array,
  policy: BatchPolicy,
  produceVersion: number,
): BatchRefusal | undefined {
  const damage = checkFraming(batch, 0);
  if (damage !== undefined) return damage;
  if (!holdsBatch(batch, 0)) return invalid("The records hold no whole batch.");
  const sizeBytes = batchSizeOf(batch);
  if (magicOf(batch) !== MAGIC) return invalid("Only batches in format 2 (magic 2) are accepted.");
  if (produceVersion < FIRST_ZSTD_PRODUCE_VERSION && compressionOf(batch) === "zstd") {
    return new BatchRefusal(Errors.UNSUPPORTED_COMPRESSION_TYPE, "zstd needs version 7 of Produce, or a later one.");
  }
  if (sizeBytes < batch.length) return checkFraming(batch, sizeBytes) ?? refuseRest(batch, sizeBytes);
  if (baseOffsetOf(batch) !== 0) return invalid("A producer's batch must have a base offset of 0.");
  const oversize = checkSize(batch, policy);
  if (oversize !== undefined) return oversize;
  return sizeBytes < BATCH_HEADER_BYTES ? corrupt("The batch is shorter than a batch's header.") : undefined;
}

export function checkSize(batch: Uint8Array, policy: BatchPolicy): BatchRefusal | undefined {
  const maxBytes = policy["max.message.bytes"];
  if (batch.length <= maxBytes) return undefined;
  return tooLarge(`The batch takes ${batch.length} bytes, and max.message.bytes is ${maxBytes}.`);
}

/** The checksum, and then the fields that it covers. */
export function checkHeader(batch: Uint8Array): BatchRefusal | undefined {
  if (!hasValidCrc(batch)) return corrupt("The batch does not match its checksum.");
  if (compressionOf(batch) === undefined) return invalid("The batch names an unknown compression codec.");
  const count = recordCountOf(batch);
  if (count <= 0) return invalid("A batch must hold at least one record.");
  if (lastOffsetDeltaOf(batch) !== count - 1) return invalid("The batch's last offset does not fit its record count.");
  if (isControl(batch)) return invalid("Only a broker may write a control batch.");
  if (producerIdOf(batch) >= 0 && baseSequenceOf(batch) < 0) {
    return invalid("A batch with a producer id must have a sequence number of 0 or more.");
  }
  return undefined;
}

/** Whether what starts at `at`, as far as it is there, could be a batch of any format. */
function checkFraming(bytes: Uint8Array, at: number): BatchRefusal | undefined {
  if (at + LOG_OVERHEAD_BYTES > bytes.length) return undefined;
  if (batchSizeOf(bytes, at) < MIN_LEGACY_BYTES) return corrupt("A batch's length is too small to be true.");
  if (at + MAGIC_AT >= bytes.length) return undefined;
  const magic = magicOf(bytes, at);
  return magic < 0 || magic > MAGIC ? corrupt("A batch's magic byte names no known format.") : undefined;
}

function holdsBatch(bytes: Uint8Array, at: number): boolean {
  return at + LOG_OVERHEAD_BYTES <= bytes.length && at + batchSizeOf(bytes, at) <= bytes.length;
}

/** Kafka drops a part of a second batch and acknowledges the request. Here nothing is dropped in silence. */
function refuseRest(bytes: Uint8Array, at: number): BatchRefusal {
  return holdsBatch(bytes, at)
    ? invalid("A partition's records must be exactly one batch.")
    : corrupt("The records go on past the length that their batch declares.");
}
