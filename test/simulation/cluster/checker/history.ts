// What clients did and were told, as plain data. It knows nothing of the simulated world, so real clients can fill it
// in too. All times are on one clock that only moves forward.

/** What a partition may lose by design. By default, nothing. */
export interface Allowance {
  /** Its records have keys, and one may go once a later one has its key. */
  readonly isCompacted?: boolean;
  /** Retention or DeleteRecords may have moved its start as far as this. */
  trimmedUpTo?: number;
  /** It can lose acknowledged records, as after an unclean election. Its replicas must still agree in the end. */
  readonly isLossy?: boolean;
}

/** One record. A producer that is not idempotent must not send it twice. */
export interface Send {
  /** Unique in the history, and carried in the record. */
  readonly id: string;
  readonly partition: string;
  readonly key?: string;
  readonly isTombstone?: boolean;
  /** Names an idempotent producer. Its sends to a partition must be stored in the order of the history. */
  readonly producer?: string;
  readonly transaction?: string;
  readonly acks: "all" | 1;
  /** Set once it is acknowledged. */
  offset?: number;
}

export interface Transaction {
  readonly name: string;
  /** When a commit was first asked for. Without it, the transaction is open or aborted. */
  commitAskedAtMs?: number;
  isCommitAcknowledged?: boolean;
}

/** All that a consumer was given from one offset up to another, by one fetch or several. */
export interface Read {
  readonly partition: string;
  /** For messages: who read, and from where. */
  readonly reader: string;
  readonly isCommittedOnly: boolean;
  readonly fromOffset: number;
  readonly untilOffset: number;
  readonly records: readonly { readonly offset: number; readonly id: string }[];
  readonly answeredAtMs: number;
  /** It began at the log's start, and reached its end, after all writes and transactions had ended. */
  readonly isFinal?: boolean;
}

/** An answer to ListOffsets for the latest offset. */
export interface Latest {
  readonly partition: string;
  readonly isCommittedOnly: boolean;
  /** The epoch that the request named, and the leader therefore had. */
  readonly leaderEpoch: number;
  readonly offset: number;
  readonly askedAtMs: number;
  readonly answeredAtMs: number;
}

/** Sets all of a group's partitions to one offset, which no other commit of the group has. A group commits in turn. */
export interface Commit {
  readonly group: string;
  readonly offset: number;
  readonly transaction?: string;
  isAcknowledged?: boolean;
}

/** One answer with all of a group's offsets; -1 is none. */
export interface GroupRead {
  readonly group: string;
  readonly offsets: readonly number[];
  readonly answeredAtMs: number;
  readonly isFinal?: boolean;
}

/** One replica's log below the high watermark, with its markers and aborted records. */
export interface Copy {
  readonly partition: string;
  readonly nodeId: number;
  readonly startOffset: number;
  /** Each record's offset, and anything that tells it from other records. */
  readonly digests: readonly (readonly [offset: number, digest: string])[];
}

export class History {
  readonly allowances: Record<string, Allowance> = {};
  readonly sends: Send[] = [];
  readonly transactions: Transaction[] = [];
  readonly reads: Read[] = [];
  readonly latests: Latest[] = [];
  readonly commits: Commit[] = [];
  readonly groupReads: GroupRead[] = [];
  readonly copies: Copy[] = [];
}

export type Rule =
  | "lost"
  | "invented"
  | "duplicated"
  | "reordered"
  | "two-values"
  | "replicas-differ"
  | "latest-went-back"
  | "uncommitted-read"
  | "not-atomic"
  | "resurrected"
  | "unread";

export interface Violation {
  readonly rule: Rule;
  /** A partition or a group. */
  readonly subject: string;
  readonly message: string;
}

export type Report = (rule: Rule, message: string) => void;
