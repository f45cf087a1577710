import { asBuffer } from "../../base/bytes.ts";
import { Errors } from "../errors.ts";
import { BASE_TIMESTAMP_AT, isLogAppendTime, maxTimestampOf, NO_TIMESTAMP } from "./batch.ts";
import { Cursor } from "./cursor.ts";
import { allowsTimestamp, type BatchPolicy, requiresKeys, usesLogAppendTime } from "./policy.ts";
import { BatchRefusal, type RecordError } from "./refusal.ts";

/** A refusal names no more records than this, so that a reply stays small. */
export const MAX_RECORD_ERRORS = 1000;

/**
 * Holds each record against the topic's rules, in exact 64-bit arithmetic. It is slow, and only runs where the walk
 * could not rule out a fault. Returns the largest timestamp if there is none.
 */
export function checkEachRecord(
  batch: Uint8Array,
  records: Uint8Array,
  policy: BatchPolicy,
  nowMs: number,
): bigint | BatchRefusal {
  const baseTimestampMs = asBuffer(batch).readBigInt64BE(BASE_TIMESTAMP_AT);
  const keyRequired = requiresKeys(policy);
  const batchFault = isLogAppendTime(batch) ? appendTimeFault(maxTimestampOf(batch), policy, nowMs) : undefined;
  const recordErrors: RecordError[] = [];
  let maxTimestampMs = BigInt(NO_TIMESTAMP);
  let badTimestamp = false;
  let faults = 0;
  const cursor = new Cursor(records);
  for (let batchIndex = 0; cursor.at < records.length; batchIndex++) {
    const end = cursor.enterRecord();
    const timestampMs = BigInt.asIntN(64, baseTimestampMs + cursor.exactSigned());
    if (timestampMs > maxTimestampMs) maxTimestampMs = timestampMs;
    cursor.signed();
    const lacksKey = keyRequired && cursor.signed() < 0;
    cursor.at = end;
    const fault = lacksKey
      ? "A record in a compacted topic must have a key."
      : (batchFault ?? timestampFault(Number(timestampMs), policy, nowMs));
    if (fault === undefined) continue;
    badTimestamp ||= !lacksKey;
    if (++faults <= MAX_RECORD_ERRORS) recordErrors.push({ batchIndex, batchIndexErrorMessage: fault });
  }
  const [first] = recordErrors;
  if (first === undefined) return maxTimestampMs;
  return new BatchRefusal(
    badTimestamp ? Errors.INVALID_TIMESTAMP : Errors.INVALID_RECORD,
    `${faults} of the batch's records cannot be accepted. Record ${first.batchIndex}: ${first.batchIndexErrorMessage}`,
    recordErrors,
  );
}

function timestampFault(timestampMs: number, policy: BatchPolicy, nowMs: number): string | undefined {
  if (usesLogAppendTime(policy) || timestampMs === NO_TIMESTAMP) return undefined;
  if (allowsTimestamp(policy, timestampMs, nowMs)) return undefined;
  const setting = timestampMs < nowMs ? "message.timestamp.before.max.ms" : "message.timestamp.after.max.ms";
  return `The timestamp ${timestampMs} is further from the broker's time, ${nowMs}, than ${setting} allows.`;
}

/** Kafka lets a client's LogAppendTime attribute pass only where the time would do as a create time, and clears it. */
function appendTimeFault(claimedMs: number, policy: BatchPolicy, nowMs: number): string | undefined {
  if (usesLogAppendTime(policy) || claimedMs === NO_TIMESTAMP) return "Only a broker may set LogAppendTime on a batch.";
  return timestampFault(claimedMs, policy, nowMs);
}
