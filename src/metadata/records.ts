import type { Uuid } from "../base/uuid.ts";
import type { Acl } from "../protocol/acls.ts";
import type { ScramRecord, ScramSecretRecord } from "./scram-users.ts";
import type { QuotaRecord } from "../security/quotas/book.ts";
import type { TierRecord } from "./tiers/records.ts";

export interface Endpoint {
  /** The listener's name. */
  readonly name: string;
  /** Null stands for whichever of our addresses the client reached. */
  readonly host: string | null;
  readonly port: number;
}

export interface DirectoryImage {
  readonly id: Uuid;
  /** Where the broker last found it. */
  readonly path: string;
  /** Whether its file system takes names that differ only in case for the same. */
  readonly foldsCase: boolean;
  /** Missing or failed. Its replicas can neither lead nor be in sync. */
  readonly offline: boolean;
  /** It has lately refused records. Its replicas lead only where no other in sync has room. */
  readonly full: boolean;
}

/**
 * A broker is "starting" while it recovers its logs, "stopping" while it hands its partitions over, "stopped" once
 * its logs are closed and synced, and "fenced" if its lease ended before that.
 */
export type BrokerState = "starting" | "serving" | "stopping" | "fenced" | "stopped";

export interface BrokerImage {
  readonly nodeId: number;
  /** Rises at every start. */
  readonly epoch: number;
  readonly state: BrokerState;
  /** Those that it has, and those that it has lost while they hold replicas. */
  readonly directories: readonly DirectoryImage[];
  readonly rack: string | null;
  readonly endpoints: readonly Endpoint[];
}

export const NO_LEADER = -1;
export const NO_NODES: readonly number[] = [];

export interface PartitionImage {
  /** The first is the preferred leader. */
  readonly replicas: readonly number[];
  /** Empty exactly when there is no leader. */
  readonly isr: readonly number[];
  /** Outside the ISR, and yet with every committed record: the high watermark stands while there is one (KIP-966). */
  readonly elr: readonly number[];
  /** The replicas that a reassignment under way has brought, and that go if it is cancelled. */
  readonly adding: readonly number[];
  /** The replicas that go when it completes. */
  readonly removing: readonly number[];
  readonly leader: number;
  /** While there is no leader: the one that was, unless it has lost its data. Otherwise `NO_LEADER`. */
  readonly lastLeader: number;
  /** Rises when the leader changes, and when a replica leaves or loses its data. */
  readonly leaderEpoch: number;
  /** Rises at every change to the partition. */
  readonly partitionEpoch: number;
}

export interface PartitionId {
  readonly topicId: Uuid;
  readonly partition: number;
}

/** Neighbouring partitions in one state, which is stored once and shared in memory. */
export interface PartitionRun {
  readonly first: number;
  readonly count: number;
  readonly state: PartitionImage;
}

/** A broker resource with a null id holds the defaults of all brokers. */
export type ConfigResource =
  | { kind: "topic"; id: Uuid }
  | { kind: "broker"; nodeId: number | null }
  | { kind: "group"; groupId: string };

/** One fact about the cluster. A record states an outcome, so applying it decides nothing. */
export type MetadataRecord =
  | { type: "cluster"; clusterId: string }
  | ScramRecord
  | ScramSecretRecord
  | { type: "broker"; broker: BrokerImage }
  | { type: "broker-removed"; nodeId: number }
  /** No later registration gets an epoch at or below this one. */
  | { type: "broker-epochs"; lastBrokerEpoch: number }
  | { type: "topic"; id: Uuid; name: string; runs: readonly PartitionRun[] }
  /** Replaces partitions of a topic, or adds them at its end. A replica that goes loses its placement. */
  | { type: "partitions"; topicId: Uuid; runs: readonly PartitionRun[] }
  /** Says which of a broker's data directories holds its replicas of these partitions, given ascending (KIP-858). */
  | { type: "placement"; topicId: Uuid; nodeId: number; directoryId: Uuid; partitions: readonly number[] }
  | { type: "topic-deleted"; id: Uuid }
  | QuotaRecord
  | TierRecord
  /** A null value removes the setting. */
  | { type: "configs"; resource: ConfigResource; changes: [name: string, value: string | null][] }
  /** Every id below `nextProducerId` belongs to some broker's block. */
  | { type: "producer-ids"; nextProducerId: number }
  | { type: "acl"; acl: Acl }
  | { type: "acl-deleted"; acl: Acl };

/** What a pure function of the image wants stored, all or nothing, and what its caller is told once it is. */
export interface Decision<T> {
  readonly records: readonly MetadataRecord[];
  readonly result: T;
}

/** Tells what the decision would do, and stores nothing. */
export function dryRun<T>({ result }: Decision<T>): Decision<T> {
  return { records: [], result };
}
