import type { TimedOffset } from "../log/log-reader.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { OffsetQuery } from "../protocol/messages/list-offsets.ts";
import { readFailure } from "./partition-read.ts";
import type { Partition } from "./partition.ts";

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
): FoundOffset | Promise<FoundOffset> {
  const { log, reader, state } = partition;
  const upTo = readsCommitted ? partition.lastStable() : partition.highWatermark;
  switch (query) {
    case OffsetQuery.LATEST:
      return partition.knowsHighWatermark ? { offset: upTo.offset, leaderEpoch: state.leaderEpoch } : NOT_YET;
    case OffsetQuery.EARLIEST:
    case OffsetQuery.EARLIEST_LOCAL:
      return { offset: log.startOffset, leaderEpoch: partition.epochAt(log.startOffset) };
    case OffsetQuery.LATEST_TIERED:
    case OffsetQuery.EARLIEST_PENDING_UPLOAD:
      return {};
    case OffsetQuery.MAX_TIMESTAMP:
      return partition.knowsHighWatermark ? searched(partition, reader.findNewest(upTo)) : NOT_YET;
    default:
      return searched(partition, reader.findTime(query, upTo));
  }
}

async function searched(partition: Partition, search: Promise<TimedOffset | undefined>): Promise<FoundOffset> {
  const none = partition.knowsHighWatermark ? {} : NOT_YET;
  try {
    const found = await search;
    if (found === undefined) return none;
    return { offset: found.offset, timestamp: found.timestampMs, leaderEpoch: partition.epochAt(found.offset) };
  } catch (error) {
    const code = readFailure(partition, error);
    return { error: code === Errors.CORRUPT_MESSAGE ? Errors.KAFKA_STORAGE_ERROR : code };
  }
}
