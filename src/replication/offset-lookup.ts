import type { Mark } from "../log/commit/progress.ts";
import type { TimedOffset } from "../log/log-reader.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { OffsetQuery } from "../protocol/messages/list-offsets.ts";
import { readFailure } from "./partition-read.ts";
import type { Partition } from "./partition.ts";
import { RemoteTimeoutError } from "./tier.ts";

const MAX_SYNC_WAIT_MS = 5000;
const MAX_REPLICATION_WAIT_MS = 500;

/** Under ListOffsets' field names. With no fields, nothing was found. */
export interface FoundOffset {
  readonly error?: ErrorCode;
  readonly offset?: number;
  readonly timestamp?: number;
  readonly leaderEpoch?: number;
}

/** A new leader's answer could be behind one that the last leader gave (KIP-207). */
const NOT_YET: FoundOffset = { error: Errors.OFFSET_NOT_AVAILABLE };

/**
 * Resolves once all that the partition has taken so far is readable, so that an `acks=1` write is seen. It gives up
 * sooner on other replicas, which may be down, than on the disk.
 */
export function caughtUp(partition: Partition): Promise<unknown> | undefined {
  const { endOffset, storage } = partition.log;
  if (endOffset === partition.highWatermark.offset || storage.health.trouble !== undefined) return undefined;
  if (!partition.hasMinInSync) return undefined;
  return partition.committed(partition.followers === undefined ? MAX_SYNC_WAIT_MS : MAX_REPLICATION_WAIT_MS);
}

/** Answers at once all that needs no search of the records. */
export function lookUpOffset(
  partition: Partition,
  query: number,
  readsCommitted: boolean,
  remoteDeadlineMs: number,
): FoundOffset | Promise<FoundOffset> {
  const { log, state, remote, startOffset } = partition;
  const at = (offset: number): FoundOffset => ({ offset, leaderEpoch: partition.epochAt(offset) });
  const upTo = readsCommitted ? partition.lastStable() : partition.highWatermark;
  switch (query) {
    case OffsetQuery.LATEST:
      return partition.knowsHighWatermark ? { offset: upTo.offset, leaderEpoch: state.leaderEpoch } : NOT_YET;
    case OffsetQuery.EARLIEST:
      return at(startOffset);
    case OffsetQuery.EARLIEST_LOCAL:
      return at(Math.max(startOffset, log.startOffset));
    case OffsetQuery.LATEST_TIERED:
      return remote !== undefined && remote.count > 0 ? at(remote.endOffset - 1) : {};
    case OffsetQuery.EARLIEST_PENDING_UPLOAD:
      return remote === undefined ? {} : at(Math.max(startOffset, remote.endOffset));
    case OffsetQuery.MAX_TIMESTAMP:
      return partition.knowsHighWatermark
        ? searched(partition, findNewest(partition, upTo, remoteDeadlineMs))
        : NOT_YET;
    default:
      return searched(partition, findTime(partition, query, upTo, remoteDeadlineMs));
  }
}

/** Segments may leave the disk during the search, which then goes over them in the remote log. */
async function findTime(
  partition: Partition,
  timeMs: number,
  upTo: Mark,
  deadlineMs: number,
): Promise<TimedOffset | undefined> {
  const { log, reader, tier } = partition;
  if (partition.remote === undefined) return reader.findTime(timeMs, upTo);
  for (let fromOffset = 0; ;) {
    const { startOffset } = log;
    const remote = await tier!.findTime(log, timeMs, fromOffset, Math.min(startOffset, upTo.offset), deadlineMs);
    const found = remote ?? (await reader.findTime(timeMs, upTo, partition.startOffset));
    if (remote !== undefined || log.startOffset === startOffset) return found;
    fromOffset = startOffset;
  }
}

/** The first record with the greatest timestamp (KIP-734). The remote log is asked last, as segments only move there. */
async function findNewest(partition: Partition, upTo: Mark, deadlineMs: number): Promise<TimedOffset | undefined> {
  const { log, reader, tier } = partition;
  const localMs = await reader.maxTimestamp(upTo, partition.startOffset);
  const remoteMs = partition.remote === undefined ? -1 : await tier!.maxTimestamp(log, deadlineMs);
  const found = await findTime(partition, Math.max(localMs, remoteMs), upTo, deadlineMs);
  // The newest record may have been written and uploaded since the search began.
  return found ?? (remoteMs > localMs ? findTime(partition, localMs, upTo, deadlineMs) : undefined);
}

async function searched(partition: Partition, search: Promise<TimedOffset | undefined>): Promise<FoundOffset> {
  const none = partition.knowsHighWatermark ? {} : NOT_YET;
  try {
    const found = await search;
    if (found === undefined) return none;
    return { offset: found.offset, timestamp: found.timestampMs, leaderEpoch: partition.epochAt(found.offset) };
  } catch (error) {
    if (error instanceof RemoteTimeoutError) return { error: Errors.REQUEST_TIMED_OUT };
    const code = readFailure(partition, error);
    return { error: code === Errors.CORRUPT_MESSAGE ? Errors.KAFKA_STORAGE_ERROR : code };
  }
}
