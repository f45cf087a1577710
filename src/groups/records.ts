// What __consumer_offsets holds. Each record sets one key, or with a null value removes it, and applying one never
// depends on another. So any history that compaction leaves gives the same state.
import type { Uuid } from "../base/uuid.ts";
import type { Held, Partitions } from "./partitions.ts";

export interface CommittedOffset {
  readonly offset: number;
  readonly leaderEpoch: number;
  readonly metadata: string;
  readonly committedAtMs: number;
  /** -1 unless an old client chose its own retention. */
  readonly expiresAtMs: number;
  /** Zero in old records. */
  readonly topicId: Uuid;
}

/** Why and when a group last rebalanced. Kafka's own records have neither: an empty reason, and 0. */
export interface LastRebalance {
  readonly rebalanceReason: string;
  readonly rebalancedAtMs: number;
}

/** Who a member is. */
export interface Identity {
  readonly instanceId: string | null;
  readonly clientId: string;
  readonly clientHost: string;
}

export interface ClassicProtocol {
  readonly name: string;
  readonly metadata: Buffer;
}

export interface StoredClassicMember extends Identity {
  readonly memberId: string;
  readonly rebalanceTimeoutMs: number;
  readonly sessionTimeoutMs: number;
  /** Its metadata for the group's protocol. */
  readonly subscription: Buffer;
  readonly assignment: Buffer;
}

/** A classic group, stable or empty. */
export interface ClassicSnapshot extends LastRebalance {
  readonly protocolType: string;
  readonly generation: number;
  readonly protocolName: string | null;
  readonly leaderId: string | null;
  readonly stateSinceMs: number;
  readonly members: readonly StoredClassicMember[];
  /** The members have yet to agree on an assignment, since the group has just left the consumer protocol. */
  readonly mustRebalance: boolean;
}

/** A consumer group's epoch rises whenever it needs a new assignment. */
export interface GroupEpoch extends LastRebalance {
  readonly epoch: number;
  /** Of the subscribed topics and their sizes. */
  readonly metadataHash: number;
}

/** The group epoch that the members' targets were worked out for. */
export interface TargetEpoch {
  readonly epoch: number;
  readonly assignedAtMs: number;
}

/** What a member of a consumer group has said of itself. */
export interface Profile extends Identity {
  readonly rackId: string | null;
  readonly topicNames: readonly string[];
  /** Empty or null for none. */
  readonly pattern: string | null;
  readonly rebalanceTimeoutMs: number;
  readonly assignor: string | null;
  /** For a member that speaks the classic protocol. */
  readonly classic: { readonly sessionTimeoutMs: number; readonly protocols: readonly ClassicProtocol[] } | null;
}

/** Numbered as stored. A member has its target, must first give partitions up, or waits for others to. */
export const Progress = { STABLE: 0, REVOKING: 1, WAITING: 2 } as const;

/** How far a member of a consumer group has come towards its target. */
export interface Holdings {
  readonly epoch: number;
  readonly previousEpoch: number;
  readonly progress: number;
  readonly assigned: Held;
  readonly revoking: Held;
}

export interface PatternMatches {
  readonly topicNames: readonly string[];
  readonly matchedAtMs: number;
}

interface Keyed<Type, Value> {
  readonly type: Type;
  readonly groupId: string;
  readonly value: Value | null;
}

export type OffsetRecord = Keyed<"offset", CommittedOffset> & { readonly topic: string; readonly partition: number };

export type ConsumerRecord =
  | Keyed<"epoch", GroupEpoch>
  | Keyed<"target-epoch", TargetEpoch>
  | (Keyed<"profile", Profile> & { readonly memberId: string })
  | (Keyed<"target", Partitions> & { readonly memberId: string })
  | (Keyed<"holdings", Holdings> & { readonly memberId: string })
  | (Keyed<"pattern", PatternMatches> & { readonly pattern: string });

export type GroupRecord = OffsetRecord | Keyed<"classic", ClassicSnapshot> | ConsumerRecord;
