// A follower's appends. The leader has applied every policy, so only damage, disorder and the disk can refuse them.
import { INT32_MAX, view } from "../base/bytes.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import {
  BATCH_HEADER_BYTES,
  baseOffsetOf,
  batchSizeOf,
  hasValidCrc,
  lastOffsetDeltaOf,
  lastOffsetOf,
  leaderEpochOf,
} from "../protocol/records/batch.ts";
import type { Log } from "./log.ts";
import { looksLikeBatch } from "./segment/batch-scan.ts";

/** Queues the whole batches before the first that is refused, as one piece for each segment. */
export function queueLeadersBatches(log: Log, records: Uint8Array, nowMs: number): Refusal | undefined {
  let refusal: Refusal | undefined;
  let from = 0;
  let at = 0;
  while (at + BATCH_HEADER_BYTES <= records.length) {
    const sizeBytes = batchSizeOf(records, at);
    if (sizeBytes > records.length - at) break;
    refusal = faultIn(log, records, at);
    if (refusal !== undefined) break;
    const skipsOffsets = baseOffsetOf(records, at) > log.endOffset;
    if (log.active.isFullFor(records, at, sizeBytes, nowMs)) {
      queueRun(log, records, from, at);
      from = at;
      log.roll(log.endOffset);
    }
    if (skipsOffsets) allowGap(log, records, at);
    log.track(records, at, nowMs);
    log.active.file.sizeBytes += sizeBytes;
    at += sizeBytes;
  }
  queueRun(log, records, from, at);
  return refusal;
}

function queueRun(log: Log, records: Uint8Array, from: number, to: number): void {
  if (from === to) return;
  log.active.file.queueCounted(to - from === records.length ? records : view(records, from, to));
  log.countQueued(to - from);
}

/** No checksum covers a base offset, so only a checkpoint can tell recovery that a gap is no damage. */
function allowGap(log: Log, records: Uint8Array, at: number): void {
  log.hasQueuedGap = true;
  if (lastOffsetOf(records, at) - log.active.baseOffset <= INT32_MAX) {
    log.active.hasGaps = true;
    return;
  }
  // The active segment is empty here, and too far back for its index to hold the offset.
  log.roll(baseOffsetOf(records, at));
  const previous = log.segments.at(-2);
  if (previous !== undefined) previous.hasGaps = true;
}

function faultIn(log: Log, records: Uint8Array, at: number): Refusal | undefined {
  const { endOffset } = log;
  const isSound = looksLikeBatch(records, at, Infinity) && hasValidCrc(records, at);
  if (!isSound || lastOffsetDeltaOf(records, at) < 0 || lastOffsetOf(records, at) >= Number.MAX_SAFE_INTEGER) {
    return new Refusal(Errors.CORRUPT_MESSAGE, `The leader's batch after offset ${endOffset} is damaged.`);
  }
  const baseOffset = baseOffsetOf(records, at);
  if (baseOffset < endOffset) {
    const message = `The leader's batch at offset ${baseOffset} starts before the log's end, ${endOffset}.`;
    return new Refusal(Errors.OFFSET_OUT_OF_RANGE, message);
  }
  const epoch = leaderEpochOf(records, at);
  if (epoch >= log.epochs.latest || endOffset === log.startOffset) return undefined;
  const message = `The leader's batch at offset ${baseOffset} has epoch ${epoch}, after epoch ${log.epochs.latest}.`;
  return new Refusal(Errors.FENCED_LEADER_EPOCH, message);
}
