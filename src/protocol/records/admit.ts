// From the bytes that a producer sent for one partition to the batch that the log stores.
import { asBuffer, MIB, setInt16, setInt64, view } from "../../base/bytes.ts";
import { messageOf } from "../../base/errors.ts";
import type { Jobs } from "../../base/jobs.ts";
import type { MaybePromise } from "../../base/maybe-promise.ts";
import type { Compression } from "../compression/names.ts";
import { Errors } from "../errors.ts";
import {
  ATTRIBUTES_AT,
  attributesOf,
  baseTimestampOf,
  BATCH_HEADER_BYTES,
  compressionOf,
  DELETE_HORIZON_BIT,
  isLogAppendTime,
  KNOWN_ATTRIBUTE_BITS,
  LOG_APPEND_TIME_BIT,
  MAX_TIMESTAMP_AT,
  maxTimestampOf,
  NO_TIMESTAMP,
  recordCountOf,
  renewCrc,
} from "./batch.ts";
import { checkEnvelope, checkHeader, checkSize } from "./check-header.ts";
import { checkEachRecord } from "./check-records.ts";
import {
  INLINE_BYTES,
  MAX_DECOMPRESSED_BYTES,
  packRecords,
  runUnpacking,
  type UnpackingJob,
  unpackRecords,
} from "./pack.ts";
import {
  allowsTimestamp,
  type BatchPolicy,
  compressionLevel,
  requiresKeys,
  storedCompression,
  usesLogAppendTime,
} from "./policy.ts";
import { BatchRefusal, invalid, tooLarge } from "./refusal.ts";
import { RecordWalk } from "./walk.ts";

export type { BatchPolicy } from "./policy.ts";
export { BatchRefusal } from "./refusal.ts";

/** How many records `checkEachRecord` covers in about a millisecond. */
const INLINE_EXACT_RECORDS = 2000;
/** Two numbers within this of zero have an exact sum. */
const EXACT_MS = 2 ** 52;

const walk = new RecordWalk();

/**
 * Checks one partition's records in a Produce. The result is the same array, its header corrected in place, or a new
 * batch in the topic's codec. The bytes must stay as they are until a promise settles; it never rejects.
 */
export function admitBatch(
  batch: Uint8Array,
  policy: BatchPolicy,
  nowMs: number,
  produceVersion: number,
  jobs: Jobs,
): MaybePromise<Uint8Array | BatchRefusal> {
  return (
    checkEnvelope(batch, policy, produceVersion) ??
    admit(batch, policy, nowMs) ??
    admitOffLoop(batch, policy, nowMs, jobs)
  );
}

/**
 * It gives up, with nothing changed, where the records take more than `maxBytes`. Without that limit it is on the event
 * loop, and gives up where the work would take too long.
 */
function admit(
  batch: Uint8Array,
  policy: BatchPolicy,
  nowMs: number,
  maxBytes?: number,
): Uint8Array | BatchRefusal | undefined {
  const onLoop = maxBytes === undefined;
  const sent = compressionOf(batch) ?? "none";
  const stored = storedCompression(policy, sent);
  const inlineBytes = sent === "none" && stored === "none" ? INLINE_BYTES.none : inlineBytesFor(sent, stored);
  if (onLoop && batch.length > inlineBytes) return undefined;
  const refusal = checkHeader(batch);
  if (refusal !== undefined) return refusal;

  let records = batch;
  let start = BATCH_HEADER_BYTES;
  if (sent !== "none") {
    const plain = unpackRecords(batch, maxBytes ?? inlineBytes, stored === sent ? "brief" : undefined);
    if (plain === "too-large") return undefined;
    if (plain === "corrupt") return invalid(`The batch's records are not valid ${sent} data.`);
    records = plain;
    start = 0;
  }
  const count = recordCountOf(batch);
  const fault = walk.run(records, start, count);
  if (fault !== undefined) return invalid(fault);
  if (sent !== "none" && walk.largestRecordBytes > policy["max.decompressed.message.bytes"]) {
    return invalid("A record decompresses to more than max.decompressed.message.bytes.");
  }

  const appendTime = usesLogAppendTime(policy);
  if (isPlainlyAllowed(batch, policy, nowMs)) {
    const createdMs = Math.max(NO_TIMESTAMP, baseTimestampOf(batch) + walk.maxTimestampDeltaMs);
    if (appendTime || createdMs !== maxTimestampOf(batch)) stampTime(batch, appendTime, appendTime ? nowMs : createdMs);
  } else {
    if (onLoop && count > INLINE_EXACT_RECORDS) return undefined;
    const createdMs = checkEachRecord(batch, view(records, start, records.length), policy, nowMs);
    if (createdMs instanceof BatchRefusal) return createdMs;
    stampTime(batch, appendTime, appendTime ? nowMs : createdMs);
  }
  return stored === sent ? batch : recompress(batch, view(records, start, records.length), stored, policy);
}

/** gzip and zstd compress too slowly for the event loop, at their higher levels even a small batch. */
function inlineBytesFor(sent: Compression, stored: Compression): number {
  if (sent === stored) return INLINE_BYTES[sent];
  return stored === "gzip" || stored === "zstd" ? 0 : Math.min(INLINE_BYTES[sent], INLINE_BYTES[stored]) / 4;
}

/** Whether the last walk's findings alone show that every record meets the topic's rules. */
function isPlainlyAllowed(batch: Uint8Array, policy: BatchPolicy, nowMs: number): boolean {
  if (isLogAppendTime(batch) || (walk.hasNullKey && requiresKeys(policy))) return false;
  if (usesLogAppendTime(policy)) return true;
  const baseMs = baseTimestampOf(batch);
  const { minTimestampDeltaMs, maxTimestampDeltaMs } = walk;
  return (
    Math.max(Math.abs(baseMs), -minTimestampDeltaMs, maxTimestampDeltaMs) < EXACT_MS &&
    allowsTimestamp(policy, baseMs + minTimestampDeltaMs, nowMs) &&
    allowsTimestamp(policy, baseMs + maxTimestampDeltaMs, nowMs)
  );
}

function stampTime(batch: Uint8Array, appendTime: boolean, maxTimestampMs: number | bigint): void {
  const others = attributesOf(batch) & KNOWN_ATTRIBUTE_BITS & ~LOG_APPEND_TIME_BIT;
  setInt16(batch, ATTRIBUTES_AT, appendTime ? others | LOG_APPEND_TIME_BIT : others);
  if (typeof maxTimestampMs === "number") setInt64(batch, MAX_TIMESTAMP_AT, maxTimestampMs);
  else asBuffer(batch).writeBigInt64BE(maxTimestampMs, MAX_TIMESTAMP_AT);
  renewCrc(batch);
}

function recompress(
  batch: Uint8Array,
  records: Uint8Array,
  compression: Compression,
  policy: BatchPolicy,
): Uint8Array | BatchRefusal {
  // As in Kafka, a client's delete horizon (KIP-534) survives only in a batch that is stored as sent.
  setInt16(batch, ATTRIBUTES_AT, attributesOf(batch) & KNOWN_ATTRIBUTE_BITS & ~DELETE_HORIZON_BIT);
  const rebuilt = packRecords(batch, records, compression, compressionLevel(policy, compression));
  return checkSize(rebuilt, policy) ?? rebuilt;
}

/** Only the header comes back of a batch that keeps its records. */
type Outcome = { header: Uint8Array } | { rebuilt: Uint8Array } | { refusal: BatchRefusal };

export const admitJob: UnpackingJob<{ batch: Uint8Array; policy: BatchPolicy; nowMs: number }, Outcome> = {
  name: "admit-batch",
  run({ batch, policy, nowMs, maxBytes }) {
    const result = admit(batch, policy, nowMs, maxBytes);
    if (result === undefined) return "too-large";
    if (result instanceof BatchRefusal) return { refusal: result };
    return result === batch ? { header: view(batch, 0, BATCH_HEADER_BYTES) } : { rebuilt: result };
  },
};

async function admitOffLoop(
  batch: Uint8Array,
  policy: BatchPolicy,
  nowMs: number,
  jobs: Jobs,
): Promise<Uint8Array | BatchRefusal> {
  let outcome: Outcome | "too-large";
  try {
    outcome = await runUnpacking(jobs, admitJob, { batch, policy, nowMs });
  } catch (error) {
    return new BatchRefusal(Errors.UNKNOWN_SERVER_ERROR, `The batch could not be checked: ${messageOf(error)}`);
  }
  if (outcome === "too-large") {
    return tooLarge(`The batch's records take more than ${MAX_DECOMPRESSED_BYTES / MIB} MiB to decompress.`);
  }
  if ("rebuilt" in outcome) return outcome.rebuilt;
  if ("header" in outcome) {
    batch.set(outcome.header);
    return batch;
  }
  // A copy between threads has lost its class.
  const { error, errorMessage, recordErrors } = outcome.refusal;
  return new BatchRefusal(error, errorMessage, recordErrors);
}
