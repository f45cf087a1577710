import type { Address } from "../base/address.ts";
import { type Uuid, ZERO_UUID } from "../base/uuid.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import type { Metadata } from "../protocol/messages/metadata.ts";
import type { Read } from "../protocol/schema.ts";
import { diagnostic } from "./diagnostics.ts";
import type { BrokerBook } from "./pool.ts";

export type MetadataResponse = Read<(typeof Metadata)["response"]["shape"]>;

const leaderChanged = diagnostic("tailrace:leader");

export interface BrokerInfo extends Address {
  readonly nodeId: number;
  readonly rack: string | null;
}

export interface Leader {
  /** -1 while there is none. */
  readonly leaderId: number;
  readonly leaderEpoch: number;
}

export interface TopicLayout {
  readonly name: string;
  /** All zeros from a broker that has no topic ids. */
  readonly id: Uuid;
  /** What the last answer said. With an error, the rest is from the last good answer, or else empty. */
  readonly error: ErrorCode;
  /** By partition. */
  readonly leaders: readonly Leader[];
  readonly learntAtMs: number;
}

/** What the client has learnt of the cluster. Brokers answer at different ages, so an older leader epoch is ignored. */
export class MetadataCache implements BrokerBook {
  clusterId: string | null = null;
  controllerId = -1;
  source: Address | undefined;
  readonly #clientId: string;
  readonly #brokers = new Map<number, BrokerInfo>();
  readonly #topics = new Map<string, TopicLayout & { leaders: Leader[] }>();
  readonly #listeners = new Set<() => void>();

  constructor(clientId: string) {
    this.#clientId = clientId;
  }

  get brokers(): ReadonlyMap<number, BrokerInfo> {
    return this.#brokers;
  }

  /** Undefined until it has been asked for. Each answer replaces the object; a leader hint changes it in place. */
  topic(name: string): TopicLayout | undefined {
    return this.#topics.get(name);
  }

  /** Calls the listener after each answer. Returns the way to stop. */
  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  forget(name: string): void {
    this.#topics.delete(name);
  }

  noteBroker({ nodeId, host, port, rack = null }: Address & { nodeId: number; rack?: string | null }): void {
    const known = this.#brokers.get(nodeId);
    if (known?.host === host && known.port === port && (rack === null || rack === known.rack)) return;
    this.#brokers.set(nodeId, { nodeId, host, port, rack });
  }

  /** Takes the leader that a refusal named (KIP-951). Returns whether it was news; if not, refresh. */
  noteLeader(topic: string, partition: number, leader: Leader, endpoints: readonly BrokerInfo[]): boolean {
    const leaders = this.#topics.get(topic)?.leaders;
    const known = leaders?.[partition];
    if (known === undefined || leader.leaderId < 0 || leader.leaderEpoch <= known.leaderEpoch) return false;
    const endpoint = endpoints.find(({ nodeId }) => nodeId === leader.leaderId);
    if (endpoint) this.noteBroker(endpoint);
    leaders![partition] = this.#announce(topic, partition, leader);
    return this.#brokers.has(leader.leaderId);
  }

  /** Returns whether any leader was news. */
  apply(response: MetadataResponse, source: Address, nowMs: number): boolean {
    if (response.clusterId !== this.clusterId) this.#topics.clear();
    this.clusterId = response.clusterId;
    this.controllerId = response.controllerId;
    this.source = source;
    const live = new Set(response.brokers.map(({ nodeId }) => nodeId));
    for (const nodeId of this.#brokers.keys()) if (!live.has(nodeId)) this.#brokers.delete(nodeId);
    for (const broker of response.brokers) this.noteBroker(broker);
    let isNews = false;
    for (const topic of response.topics) isNews = this.#applyTopic(topic, nowMs) || isNews;
    for (const listener of this.#listeners) listener();
    return isNews;
  }

  #applyTopic(topic: MetadataResponse["topics"][number], learntAtMs: number): boolean {
    const { name, topicId, partitions } = topic;
    if (name === null) return false;
    const error = topic.error || (isWhole(partitions) ? Errors.NONE : Errors.LEADER_NOT_AVAILABLE);
    const known = this.#topics.get(name);
    if (error !== Errors.NONE) {
      this.#topics.set(name, { name, id: known?.id ?? ZERO_UUID, error, leaders: known?.leaders ?? [], learntAtMs });
      return false;
    }
    // Epochs start again in a topic that was deleted and made anew, which only its id can show.
    const isSameTopic = known?.id === topicId && topicId !== ZERO_UUID;
    const leaders = isSameTopic ? [...known.leaders] : [];
    let isNews = false;
    for (const partition of partitions) {
      const { partitionIndex: index, leaderId, leaderEpoch } = partition;
      const old = known?.leaders[index];
      const isOlder = isSameTopic && old !== undefined && leaderEpoch >= 0 && leaderEpoch < old.leaderEpoch;
      const isKept = isOlder || (old?.leaderId === leaderId && old.leaderEpoch === leaderEpoch);
      leaders[index] = isKept ? old : this.#announce(name, index, partition);
      isNews ||= !isKept;
    }
    this.#topics.set(name, { name, id: topicId, error, leaders, learntAtMs });
    return isNews;
  }

  #announce(topic: string, partition: number, { leaderId, leaderEpoch }: Leader): Leader {
    if (leaderChanged.hasSubscribers) {
      leaderChanged.publish({ clientId: this.#clientId, topic, partition, leaderId, leaderEpoch });
    }
    return { leaderId, leaderEpoch };
  }
}

/** Whether the list has each index from 0 on, once. A layout with gaps would send keys to the wrong partitions. */
function isWhole(partitions: readonly { partitionIndex: number }[]): boolean {
  const isListed = new Uint8Array(partitions.length);
  for (const { partitionIndex } of partitions) isListed[partitionIndex] = 1;
  return !isListed.includes(0);
}
