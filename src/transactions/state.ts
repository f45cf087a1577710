import type { PartitionSet } from "./partition-set.ts";

/** Under Kafka's names, in the order of their stored numbers. The last two are only ever in Kafka's memory. */
export const STATUSES = [
  "Empty",
  "Ongoing",
  "PrepareCommit",
  "PrepareAbort",
  "CompleteCommit",
  "CompleteAbort",
  "Dead",
  "PrepareEpochFence",
] as const;

export type Status = (typeof STATUSES)[number];

export interface Producer {
  readonly producerId: number;
  readonly producerEpoch: number;
}

/** Who a request says it comes from. */
export interface Claim extends Producer {
  readonly transactionalId: string;
}

export const NO_PRODUCER: Producer = { producerId: -1, producerEpoch: -1 };

/** From version 2 (KIP-890) each transaction has its own epoch. Kafka stores version 1 as 0. */
export type TransactionVersion = 0 | 2;

/** All that is known of one transactional id. Each change stores the whole. */
export interface TransactionState extends Claim {
  readonly status: Status;
  /** The epoch that a retry of the request which raised the epoch would carry, or -1 (KIP-360). */
  readonly lastEpoch: number;
  /** The producer id before the present one took its place, or -1. */
  readonly previousProducerId: number;
  /** Takes over once the markers are written, if the epochs have run out. Otherwise -1. */
  readonly nextProducerId: number;
  readonly version: TransactionVersion;
  readonly timeoutMs: number;
  readonly partitions: PartitionSet;
  readonly startedAtMs: number;
  readonly updatedAtMs: number;
}

/** Whether the outcome is decided, and its markers are not all written. */
export function isPrepared({ status }: TransactionState): boolean {
  return status === "PrepareCommit" || status === "PrepareAbort";
}

export function isIdle(state: TransactionState): boolean {
  return state.status !== "Ongoing" && !isPrepared(state);
}
