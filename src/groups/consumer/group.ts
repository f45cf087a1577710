import { tally } from "../../base/maps.ts";
import type { Uuid } from "../../base/uuid.ts";
import { protocolNames } from "../classic/member.ts";
import { NOTHING, type Partitions } from "../partitions.ts";
import { Rebalances } from "../rebalances.ts";
import {
  type ConsumerRecord,
  type GroupEpoch,
  type Holdings,
  type LastRebalance,
  type PatternMatches,
  type Profile,
  Progress,
  type TargetEpoch,
} from "../records.ts";
import { Holders } from "./holders.ts";
import type { PatternScan } from "./pattern-scan.ts";
import type { Sights } from "./sights.ts";

export type ConsumerState = "Empty" | "Assigning" | "Reconciling" | "Stable";

export interface Member {
  readonly memberId: string;
  readonly profile: Profile;
  readonly holdings: Holdings;
}

/** The member epochs with which a member joins, leaves, and leaves meaning to come back under its instance id. */
export const Epoch = { JOIN: 0, LEAVE: -1, AWAY: -2 } as const;

const NO_HOLDINGS: Holdings = {
  epoch: Epoch.JOIN,
  previousEpoch: -1,
  progress: Progress.STABLE,
  assigned: NOTHING,
  revoking: NOTHING,
};

/** A new group is at epoch 1, with an empty assignment for it, so that a member never has to stay at 0. */
const FIRST_EPOCH: GroupEpoch = { epoch: 1, metadataHash: 0, rebalanceReason: "", rebalancedAtMs: 0 };
const FIRST_TARGET: TargetEpoch = { epoch: 1, assignedAtMs: 0 };

/** A group whose coordinator assigns (KIP-848): its records' values, and indexes that do not depend on their order. */
export class ConsumerGroup {
  readonly type = "consumer";
  readonly id: string;
  readonly profiles = new Map<string, Profile>();
  readonly holdings = new Map<string, Holdings>();
  readonly targets = new Map<string, Partitions>();
  readonly matches = new Map<string, PatternMatches>();
  /** How many members name each topic, pattern, assignor and classic protocol. */
  readonly topicCounts = new Map<string, number>();
  readonly patternCounts = new Map<string, number>();
  readonly assignorVotes = new Map<string, number>();
  readonly protocolCounts = new Map<string, number>();
  classicCount = 0;

  // These six are not stored.
  readonly rebalances = new Rebalances();
  /** The hash of the subscribed topics as of some version of the topics. A change of subscriptions clears it. */
  hashed: { readonly topicsVersion: number; readonly hash: number } | undefined;
  readonly scans = new Map<string, PatternScan>();
  /** Made at first need, which is only under an authorizer. */
  sights: Sights | undefined;
  /** Of assignments that heartbeats leave to a timer: whether it runs, and the last epoch that it worked on. */
  putOff = { isPending: false, triedEpoch: 0 };
  /** Classic members that owe a JoinGroup or a SyncGroup. */
  readonly awaited = new Set<string>();

  #epoch: GroupEpoch | null = null;
  #target: TargetEpoch | null = null;
  readonly #idsByInstance = new Map<string, string>();
  readonly #holders = new Holders(this.holdings);

  constructor(id: string) {
    this.id = id;
  }

  get current(): GroupEpoch {
    return this.#epoch ?? FIRST_EPOCH;
  }

  get target(): TargetEpoch {
    return this.#target ?? FIRST_TARGET;
  }

  get lastRebalance(): LastRebalance {
    const { rebalanceReason, rebalancedAtMs } = this.current;
    return { rebalanceReason, rebalancedAtMs };
  }

  get isEmpty(): boolean {
    return this.profiles.size === 0;
  }

  get state(): ConsumerState {
    if (this.isEmpty) return "Empty";
    if (this.current.epoch > this.target.epoch) return "Assigning";
    for (const { epoch, progress } of this.holdings.values()) {
      if (epoch !== this.target.epoch || progress !== Progress.STABLE) return "Reconciling";
    }
    return "Stable";
  }

  member(memberId: string): Member | undefined {
    const profile = this.profiles.get(memberId);
    return profile && { memberId, profile, holdings: this.holdings.get(memberId) ?? NO_HOLDINGS };
  }

  members(): Member[] {
    return Array.from(this.profiles.keys(), (memberId) => this.member(memberId)!);
  }

  staticMember(instanceId: string | null): Member | undefined {
    const memberId = instanceId === null ? undefined : this.#idsByInstance.get(instanceId);
    return memberId === undefined ? undefined : this.member(memberId);
  }

  /** Whether some member has the partition, or has yet to confirm that it gave it up. */
  isHeld(topicId: Uuid, index: number): boolean {
    return this.#holders.has(topicId, index);
  }

  /** The names of the topics that the member subscribes to, by name or by pattern. */
  topicsOf({ topicNames, pattern }: Profile): Set<string> {
    return new Set([...topicNames, ...(this.matches.get(pattern ?? "")?.topicNames ?? [])]);
  }

  /** At least the number of `subscribedTopics`, at no cost. */
  get subscriptionSize(): number {
    let size = this.topicCounts.size;
    for (const { topicNames } of this.matches.values()) size += topicNames.length;
    return size;
  }

  subscribedTopics(): ReadonlySet<string> {
    const all = new Set(this.topicCounts.keys());
    for (const { topicNames } of this.matches.values()) for (const name of topicNames) all.add(name);
    return all;
  }

  /** Returns the record that would undo it. */
  apply(record: ConsumerRecord): ConsumerRecord {
    switch (record.type) {
      case "epoch": {
        const value = this.#epoch;
        this.#epoch = record.value;
        return { ...record, value };
      }
      case "target-epoch": {
        const value = this.#target;
        this.#target = record.value;
        return { ...record, value };
      }
      case "target":
        return { ...record, value: swap(this.targets, record.memberId, record.value) };
      case "pattern":
        this.hashed = undefined;
        return { ...record, value: swap(this.matches, record.pattern, record.value) };
      case "profile": {
        const value = swap(this.profiles, record.memberId, record.value);
        if (value !== null) this.#indexProfile(record.memberId, value, -1);
        if (record.value !== null) this.#indexProfile(record.memberId, record.value, 1);
        return { ...record, value };
      }
      case "holdings": {
        const value = swap(this.holdings, record.memberId, record.value);
        this.#holders.note(record.memberId);
        return { ...record, value };
      }
    }
  }

  /** In the order in which Kafka removes a member. */
  memberTombstones(memberId: string): ConsumerRecord[] {
    return (["holdings", "target", "profile"] as const).map((type) => ({
      type,
      groupId: this.id,
      memberId,
      value: null,
    }));
  }

  /** The group's own key comes last. */
  tombstones(): ConsumerRecord[] {
    const gone = { groupId: this.id, value: null };
    return [
      ...[...this.profiles.keys()].flatMap((memberId) => this.memberTombstones(memberId)),
      ...Array.from(this.matches.keys(), (pattern) => ({ type: "pattern", pattern, ...gone }) as const),
      { type: "target-epoch", ...gone },
      { type: "epoch", ...gone },
    ];
  }

  #indexProfile(memberId: string, profile: Profile, change: 1 | -1): void {
    const { instanceId, topicNames, pattern, assignor, classic } = profile;
    this.hashed = undefined;
    this.sights?.membersChanged();
    for (const name of topicNames) tally(this.topicCounts, name, change);
    if (pattern) tally(this.patternCounts, pattern, change);
    if (assignor !== null) tally(this.assignorVotes, assignor, change);
    if (classic !== null) {
      this.classicCount += change;
      for (const name of protocolNames(classic.protocols)) tally(this.protocolCounts, name, change);
    }
    if (instanceId === null) return;
    if (change > 0) this.#idsByInstance.set(instanceId, memberId);
    else if (this.#idsByInstance.get(instanceId) === memberId) this.#idsByInstance.delete(instanceId);
  }
}

function swap<V>(map: Map<string, V>, key: string, value: V | null): V | null {
  const before = map.get(key) ?? null;
  if (value === null) map.delete(key);
  else map.set(key, value);
  return before;
}
