export interface TopicPartition {
  readonly topic: string;
  readonly partition: number;
}

/** Names one record. Every `ConsumerRecord` is one. */
export interface RecordPlace extends TopicPartition {
  readonly offset: number;
  readonly leaderEpoch?: number;
}

export interface RecordHeader {
  readonly key: string;
  readonly value: Buffer | null;
}

export interface ConsumerRecord<Key = Buffer, Value = Buffer> extends RecordPlace {
  readonly leaderEpoch: number;
  /** -1 if it has none. */
  readonly timestampMs: number;
  readonly key: Key | null;
  /** Null in a tombstone. */
  readonly value: Value | null;
  readonly headers: readonly RecordHeader[];
}

/** One or more records of a partition, in order. */
export interface ConsumerBatch<Key = Buffer, Value = Buffer> extends TopicPartition {
  readonly records: readonly ConsumerRecord<Key, Value>[];
  /** The partition's end when they were fetched. */
  readonly highWatermark: number;
}

/** A time stands for the first record from then on, or the end if there is none. */
export type Start = "beginning" | "end" | { readonly offset: number } | { readonly timestampMs: number };

export type SeekTarget = Start | "committed";

export interface PartitionPosition extends TopicPartition {
  /** Of the next record to be handed out. Undefined while it is looked up. */
  readonly offset: number | undefined;
  /** Undefined before the first fetch. */
  readonly highWatermark: number | undefined;
  readonly isPaused: boolean;
}

export interface LoopOptions {
  /** Makes the loop throw ABORTED, in place of its next record. */
  readonly signal?: AbortSignal;
}

/** What a transaction needs to commit a consumer's offsets, and to be fenced if the consumer is (KIP-447). */
export interface GroupProgress {
  readonly group: string;
  /** Or the member's epoch. */
  readonly generation: number;
  readonly memberId: string;
  readonly instanceId: string | null;
  /** For each partition, the offset to go on from. */
  readonly offsets: readonly Required<RecordPlace>[];
}
