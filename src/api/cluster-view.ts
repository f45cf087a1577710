// How the cluster looks to a client, for the APIs that describe it.
import { type Uuid, ZERO_UUID } from "../base/uuid.ts";
import type { MetadataImage, TopicImage } from "../metadata/image.ts";
import { type BrokerImage, NO_LEADER, NO_NODES } from "../metadata/records.ts";
import { hasOfflineDirectory, isOffline, isUp } from "../metadata/standing.ts";
import { checkTopicName, isInternalTopic } from "../metadata/topic-names.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { OPERATIONS_OMITTED } from "../protocol/operations.ts";
import type { Origin } from "../transport/exchange.ts";
import type { Services } from "./services.ts";

export interface BrokerAddress {
  readonly nodeId: number;
  readonly host: string;
  readonly port: number;
  readonly rack: string | null;
}

/** The address of each broker that is up, on the listener that the client came in by. One that lacks it is left out. */
export function brokersSeenFrom(image: MetadataImage, origin: Origin): BrokerAddress[] {
  return [...image.brokers.values()].filter(isUp).flatMap((broker) => addressOf(broker, origin) ?? []);
}

export function addressOf({ nodeId, endpoints, rack }: BrokerImage, origin: Origin): BrokerAddress | undefined {
  const endpoint = endpoints.find(({ name }) => name === origin.listenerName);
  return endpoint && { nodeId, host: endpoint.host ?? origin.localHost, port: endpoint.port, rack };
}

export interface PartitionEntry {
  readonly error: ErrorCode;
  readonly partitionIndex: number;
  readonly leaderId: number;
  readonly leaderEpoch: number;
  readonly replicaNodes: readonly number[];
  readonly isrNodes: readonly number[];
  readonly offlineReplicas: readonly number[];
}

/** The brokers and the partitions as one client may see them now. */
export class ClusterView {
  readonly brokers: readonly BrokerAddress[];
  readonly #services: Services;
  readonly #reachable: ReadonlySet<number>;
  /** The brokers that have an offline directory. */
  readonly #impaired: ReadonlyMap<number, BrokerImage>;

  constructor(services: Services, origin: Origin) {
    const { image } = services.metadata;
    this.#services = services;
    const brokers = brokersSeenFrom(image, origin);
    // A client asks a broker that it is connected to, so only by leaving itself out can this one send it to the others.
    const isHidden = services.replicas.isIsolated && brokers.length > 1;
    this.brokers = isHidden ? brokers.filter(({ nodeId }) => nodeId !== services.nodeId) : brokers;
    this.#reachable = new Set(this.brokers.map(({ nodeId }) => nodeId));
    this.#impaired = new Map([...image.brokers].filter(([, broker]) => hasOfflineDirectory(broker)));
  }

  get image(): MetadataImage {
    return this.#services.metadata.image;
  }

  /** Any broker serves admin requests, so one that the client can reach stands in for a controller that it cannot. */
  get controllerId(): number {
    const { controllerId } = this.#services.metadata;
    return this.canReach(controllerId) ? controllerId : (this.brokers[0]?.nodeId ?? -1);
  }

  canReach(nodeId: number): boolean {
    return this.#reachable.has(nodeId);
  }

  /** A range of a topic's partitions. One whose leader's replica is offline has no leader. */
  partitions(topic: TopicImage, first = 0, end = Infinity): PartitionEntry[] {
    const { replicas, nodeId } = this.#services;
    const hosted = replicas.topic(topic.name, topic.id);
    let partitionIndex = first;
    // This broker knows of its own failed directory before the metadata does, if that can be written at all.
    const isAway = (id: number): boolean =>
      !this.#reachable.has(id) ||
      (id === nodeId && hosted !== undefined && replicas.isOffline(hosted, partitionIndex)) ||
      (this.#impaired.size > 0 &&
        this.#impaired.has(id) &&
        isOffline(this.image, this.#impaired.get(id)!, topic.id, partitionIndex));
    return topic.partitions.slice(first, end).map((state, i) => {
      partitionIndex = first + i;
      const offlineReplicas = state.replicas.some(isAway) ? state.replicas.filter(isAway) : NO_NODES;
      const isLed = state.leader !== NO_LEADER && !offlineReplicas.includes(state.leader);
      return {
        error: isLed ? Errors.NONE : this.#whyNotLedBy(state.leader),
        partitionIndex,
        leaderId: isLed ? state.leader : NO_LEADER,
        leaderEpoch: state.leaderEpoch,
        replicaNodes: state.replicas,
        isrNodes: state.isr,
        offlineReplicas,
      };
    });
  }

  #whyNotLedBy(leader: number): ErrorCode {
    const lacksListener = leader !== NO_LEADER && leader !== this.#services.nodeId && !this.canReach(leader);
    return lacksListener ? Errors.LISTENER_NOT_FOUND : Errors.LEADER_NOT_AVAILABLE;
  }
}

export interface TopicEntry<Partition> {
  readonly error: ErrorCode;
  readonly name: string;
  readonly topicId: Uuid;
  readonly isInternal: boolean;
  readonly partitions: readonly Partition[];
  readonly topicAuthorizedOperations: number;
}

export function topicEntry<P>({ id, name }: TopicImage, partitions: P[], operations: number): TopicEntry<P> {
  const isInternal = isInternalTopic(name);
  return { error: Errors.NONE, name, topicId: id, isInternal, partitions, topicAuthorizedOperations: operations };
}

export function missingTopicEntry(name: string, operations: number): TopicEntry<never> {
  const error = checkTopicName(name)?.error ?? Errors.UNKNOWN_TOPIC_OR_PARTITION;
  const isInternal = isInternalTopic(name);
  return { error, name, topicId: ZERO_UUID, isInternal, partitions: [], topicAuthorizedOperations: operations };
}

/** The same whether or not the topic exists. */
export function deniedTopicEntry(name: string): TopicEntry<never> {
  return {
    ...missingTopicEntry(name, OPERATIONS_OMITTED),
    error: Errors.TOPIC_AUTHORIZATION_FAILED,
    isInternal: false,
  };
}
