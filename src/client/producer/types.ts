import type { Payload } from "../../protocol/records/build.ts";
import type { GroupProgress } from "../consumer/types.ts";

/** By name, or as a list where names may repeat. Text is sent as UTF-8. */
export type ProducerHeaders =
  | Readonly<Record<string, Payload | undefined>>
  | readonly { readonly key: string; readonly value: Payload }[];

export interface ProducerRecord<Key = Uint8Array | string, Value = Uint8Array | string> {
  readonly topic: string;
  /** Records with the same key go to the same partition, in order. */
  readonly key?: Key | null;
  /** Null is a tombstone, which deletes its key from a compacted topic. */
  readonly value: Value | null;
  readonly headers?: ProducerHeaders;
  /** By default, chosen by the key. */
  readonly partition?: number;
  /** By default, the time of the call. */
  readonly timestampMs?: number;
}

/** Where a record was stored. */
export interface Receipt {
  readonly topic: string;
  readonly partition: number;
  /** -1 with `acks: 0`. */
  readonly offset: number;
  /** The broker's time, where the topic keeps that. */
  readonly timestampMs: number;
}

export interface SendOptions {
  /** Ends the wait. A record that is already in a batch may still be stored. */
  readonly signal?: AbortSignal;
}

export interface Sends<Key, Value> {
  /** Resolves once the record is stored. Its bytes are copied before this returns. */
  send(record: ProducerRecord<Key, Value>, options?: SendOptions): Promise<Receipt>;
  /** Resolves once all are stored. If any fails, it rejects once the rest are done, and those stay stored. */
  send(records: readonly ProducerRecord<Key, Value>[], options?: SendOptions): Promise<Receipt[]>;
}

/** Its calls need not be awaited: the commit waits for them, and any failure aborts it. */
export interface Transaction<Key = Uint8Array | string, Value = Uint8Array | string> extends Sends<Key, Value> {
  /** Commits a group's offsets if, and when, the transaction commits. */
  commitOffsets(progress: GroupProgress): Promise<void>;
  /** Aborts when the transaction can no longer commit. */
  readonly signal: AbortSignal;
}
