import { tally } from "../../base/maps.ts";
import { type ErrorCode, Errors } from "../../protocol/errors.ts";
import { CONSUMER_PROTOCOL_TYPE, readSubscribedTopics } from "../../protocol/groups/consumer-protocol.ts";
import { Rebalances } from "../rebalances.ts";
import type { ClassicProtocol, ClassicSnapshot, GroupRecord, LastRebalance } from "../records.ts";
import {
  type ClassicMember,
  type JoinResponse,
  type MemberName,
  metadataFor,
  mostVoted,
  protocolNames,
  rebalanceTimeoutOf,
  type Reply,
  type SyncResponse,
} from "./member.ts";

export type ClassicState = "Empty" | "PreparingRebalance" | "CompletingRebalance" | "Stable";

/**
 * A group whose leader assigns. As in Kafka, only its stable and empty states are stored: a rebalance lives in
 * memory, and a new coordinator starts it afresh.
 */
export class ClassicGroup {
  readonly type = "classic";
  readonly id: string;
  state: ClassicState = "Empty";
  stateSinceMs = -1;
  generation = 0;
  /** Empty for a group that only keeps offsets. */
  protocolType = "";
  protocolName: string | null = null;
  leaderId: string | null = null;
  lastRebalance: LastRebalance = { rebalanceReason: "", rebalancedAtMs: 0 };
  readonly rebalances = new Rebalances();
  /** Ids that were handed out and have not joined yet, the oldest first. */
  readonly pendingIds = new Set<string>();
  /** The requests that wait, by member. */
  readonly joins = new Map<string, Reply<JoinResponse>>();
  readonly syncs = new Map<string, Reply<SyncResponse>>();
  /** Members that have not asked for this generation's assignment. */
  readonly unsynced = new Set<string>();
  /** Set while `group.initial.rebalance.delay.ms` holds the rebalance open. */
  initialDelay: { hasNewcomers: boolean } | undefined;
  /** Whether the current operation must store the group. */
  mustStore = false;
  readonly #members = new Map<string, ClassicMember>();
  readonly #idsByInstance = new Map<string, string>();
  readonly #supporters = new Map<string, number>();
  #sizeBytes = 0;

  constructor(id: string, snapshot?: ClassicSnapshot) {
    this.id = id;
    if (snapshot === undefined) return;
    this.state = snapshot.members.length === 0 ? "Empty" : "Stable";
    this.stateSinceMs = snapshot.stateSinceMs;
    this.generation = snapshot.generation;
    this.protocolType = snapshot.protocolType;
    this.protocolName = snapshot.protocolName;
    this.leaderId = snapshot.leaderId;
    this.lastRebalance = { rebalanceReason: snapshot.rebalanceReason, rebalancedAtMs: snapshot.rebalancedAtMs };
    for (const { subscription, ...member } of snapshot.members) {
      const protocols = [{ name: snapshot.protocolName ?? "", metadata: subscription }];
      this.put({ ...member, protocols, rebalanceTimeoutMs: rebalanceTimeoutOf(member) });
    }
  }

  get members(): ReadonlyMap<string, ClassicMember> {
    return this.#members;
  }

  get isEmpty(): boolean {
    return this.state === "Empty";
  }

  /** About what the members take in the group's record, before their assignments. */
  get sizeBytes(): number {
    return this.#sizeBytes;
  }

  get rebalanceTimeoutMs(): number {
    let longest = 0;
    for (const member of this.#members.values()) longest = Math.max(longest, member.rebalanceTimeoutMs);
    return longest;
  }

  staticMember(instanceId: string | null): ClassicMember | undefined {
    const memberId = instanceId === null ? undefined : this.#idsByInstance.get(instanceId);
    return memberId === undefined ? undefined : this.#members.get(memberId);
  }

  /** The member, unless it is unknown or another has taken over its instance id (KIP-345). */
  identify({ memberId, groupInstanceId }: MemberName): ClassicMember | ErrorCode {
    const member = groupInstanceId === null ? this.#members.get(memberId) : this.staticMember(groupInstanceId);
    if (member === undefined) return Errors.UNKNOWN_MEMBER_ID;
    return member.memberId === memberId ? member : Errors.FENCED_INSTANCE_ID;
  }

  /** Likewise, and it must be in this generation. */
  identifyIn(generation: number, name: MemberName): ClassicMember | ErrorCode {
    const member = this.identify(name);
    return typeof member === "number" || generation === this.generation ? member : Errors.ILLEGAL_GENERATION;
  }

  /** Adds a member, or replaces the one with its id. */
  put(member: ClassicMember): void {
    const before = this.#members.get(member.memberId);
    if (before !== undefined) this.#index(before, -1);
    this.#members.set(member.memberId, member);
    this.#index(member, 1);
  }

  remove(member: ClassicMember): void {
    this.#members.delete(member.memberId);
    this.unsynced.delete(member.memberId);
    this.#index(member, -1);
  }

  supports(protocolType: string, protocols: readonly ClassicProtocol[]): boolean {
    if (this.#members.size === 0) return protocolType !== "" && protocols.length > 0;
    return protocolType === this.protocolType && protocols.some(({ name }) => this.#isCommon(name));
  }

  /** Each member votes for its favourite among the protocols that all have. */
  chooseProtocol(): string | null {
    const votes = new Map<string, number>();
    for (const { protocols } of this.#members.values()) {
      tally(votes, protocols.find(({ name }) => this.#isCommon(name))!.name, 1);
    }
    return mostVoted(votes) ?? null;
  }

  /** The topics that its members read, or undefined if there is no telling. */
  subscribedTopics(): ReadonlySet<string> | undefined {
    if (this.#members.size > 0 && this.protocolType !== CONSUMER_PROTOCOL_TYPE) return undefined;
    const all = new Set<string>();
    for (const { protocols } of this.#members.values()) {
      const topics = readSubscribedTopics(metadataFor(protocols, this.protocolName));
      if (topics === undefined) return undefined;
      for (const topic of topics) all.add(topic);
    }
    return all;
  }

  /** Its record, with the members' assignments or with those given. */
  record(assignmentOf = (member: ClassicMember): Buffer => member.assignment): GroupRecord {
    const { protocolType, generation, protocolName, leaderId, stateSinceMs } = this;
    const members = Array.from(this.#members.values(), (member) => ({
      ...member,
      subscription: metadataFor(member.protocols, protocolName),
      assignment: assignmentOf(member),
    }));
    const value = { protocolType, generation, protocolName, leaderId, stateSinceMs, members, mustRebalance: false };
    return { type: "classic", groupId: this.id, value: { ...value, ...this.lastRebalance } };
  }

  /** What the current operation has to write. */
  takeRecords(): GroupRecord[] | undefined {
    if (!this.mustStore) return undefined;
    this.mustStore = false;
    return [this.record()];
  }

  #isCommon(protocolName: string): boolean {
    return this.#supporters.get(protocolName) === this.#members.size;
  }

  #index(member: ClassicMember, change: 1 | -1): void {
    for (const name of protocolNames(member.protocols)) tally(this.#supporters, name, change);
    this.#sizeBytes += change * storedSizeOf(member);
    if (member.instanceId === null) return;
    if (change > 0) this.#idsByInstance.set(member.instanceId, member.memberId);
    else this.#idsByInstance.delete(member.instanceId);
  }
}

/** With the largest of its protocols, since any may be chosen. */
export function storedSizeOf({ memberId, instanceId, clientId, clientHost, protocols }: ClassicMember): number {
  const textBytes = memberId.length + (instanceId?.length ?? 0) + clientId.length + clientHost.length;
  return textBytes + protocols.reduce((largest, { metadata }) => Math.max(largest, metadata.length), 0);
}
