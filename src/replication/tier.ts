// What replication needs of tiered storage. A log's own start is where its local part starts, and followers copy
// and delete by that alone. The partition's start may lie further back, in the remote log.
import type { FileSlice } from "../base/bytes.ts";
import type { TimedOffset } from "../log/log-reader.ts";
import type { Log } from "../log/log.ts";
import type { AbortedTransaction } from "../log/segment/indexes.ts";
import type { PartitionId } from "../metadata/records.ts";
import type { RemoteLog } from "../metadata/tiers/remote-log.ts";

export interface RemoteRange {
  readonly offset: number;
  /** No batch from here on is given. */
  readonly endOffset: number;
  readonly maxBytes: number;
  readonly atLeastOne: boolean;
  readonly readsCommitted: boolean;
}

export type RemoteRead =
  | {
      readonly kind: "records";
      readonly records: FileSlice;
      readonly offsetCount: number;
      readonly aborts: AbortedTransaction[];
    }
  /** Ask again once the promise resolves. It never rejects. */
  | { readonly kind: "loading"; readonly done: Promise<void> }
  /** There is no record before that offset, and the local log has it. */
  | { readonly kind: "local"; readonly offset: number };

/** The store did not answer by the deadline. */
export class RemoteTimeoutError extends Error {}

export interface Tier {
  /** Undefined unless the topic has tiering on. */
  logOf(id: PartitionId): RemoteLog | undefined;
  /** For an offset before the log's start. It never waits, and throws if an object is missing or damaged. */
  read(log: Log, range: RemoteRange): RemoteRead;
  /** The first remote record between the offsets from that time or later. The deadline is in elapsed time. */
  findTime(log: Log, timeMs: number, from: number, to: number, deadlineMs: number): Promise<TimedOffset | undefined>;
  /** The greatest timestamp in the remote log, or -1. */
  maxTimestamp(log: Log, deadlineMs: number): Promise<number>;
}

/**
 * Whether the log reaches the end of what was uploaded, in the same epoch. Only an unclean election or a lost disk
 * gives a leader of which that is false.
 */
export function reaches(log: Log, endOffset: number, lastEpoch: number | undefined): boolean {
  if (log.endOffset < endOffset) return false;
  if (lastEpoch === undefined || log.startOffset >= endOffset) return true;
  // Where compaction has once been, replicas may put an epoch's start at different offsets.
  return log.epochs.epochAt(endOffset - 1) === lastEpoch || log.segments[log.segmentIndexOf(endOffset - 1)]!.hasGaps;
}
