import type { ErrorCode } from "../protocol/errors.ts";
import type { Marker } from "../protocol/records/marker.ts";

/** The producer in whose transaction records are written. */
export interface TransactionOwner {
  readonly producerId: number;
  readonly producerEpoch: number;
}

/**
 * What an operation has decided. The records go into one batch, so all of them last or none. Only tombstones that
 * are too many for one batch are split, so that whatever has grown can be removed.
 */
export interface Decision<Record, Result = void> {
  readonly records?: readonly Record[];
  /** The records count only if this transaction commits. */
  readonly transaction?: TransactionOwner;
  readonly result: Result;
}

/** Where a record lies. */
export interface RecordSource {
  readonly offset: number;
  readonly timestampMs: number;
  /** -1 outside a transaction. */
  readonly producerId: number;
}

/**
 * The state that one partition of an internal topic holds. What must survive changes only in `apply`, which serves
 * both live decisions and loading. A machine never awaits and does no I/O.
 */
export interface Machine<Record> {
  apply(record: Record, source: RecordSource): void;
  applyMarker?(marker: Marker): void;
  /** Every stored record has been applied, and operations will follow. It may set timers. */
  loaded(): void;
  /** This broker no longer has the partition. Whoever still waits is told so. */
  unload(): void;
}

/** What a machine may ask of its runtime. */
export interface MachineContext<Record> {
  readonly partitionIndex: number;
  /** The partition's leader epoch. */
  readonly coordinatorEpoch: number;
  nowMs(): number;
  /** Runs the task as an operation after the delay, in place of any timer with the same key; and again if its records are refused. */
  setTimer(key: string, delayMs: number, task: () => readonly Record[] | undefined): void;
  cancelTimer(key: string): void;
  /**
   * Runs the effect once the current operation's records, and all before them, are committed; or with the error for
   * the client if they may not be. Replies to other members, and markers, go out this way.
   */
  afterCommit(effect: (error: ErrorCode) => void): void;
}

export interface StoredRecord {
  readonly key: Uint8Array;
  /** Null is a tombstone. */
  readonly value: Uint8Array | null;
}

/** One kind of coordinator. */
export interface CoordinatorKind<Record, M extends Machine<Record>> {
  readonly topic: string;
  /** How to create the topic at first need. */
  topicShape(): { partitions: number; replicationFactor: number; configs: ReadonlyMap<string, string> };
  commitTimeoutMs(): number;
  create(context: MachineContext<Record>): M;
  isTombstone(record: Record): boolean;
  encode(record: Record): StoredRecord;
  /** Undefined for a record of a kind that this machine has no use for. */
  decode(key: Buffer, value: Buffer | null): Record | undefined;
}
