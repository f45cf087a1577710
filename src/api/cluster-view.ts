// How the cluster looks to a client, for the APIs that describe it.
import { type Uuid, ZERO_UUID } from "../base/uuid.ts";
import type { MetadataImage, TopicImage } from "../metadata/image.ts";
import { checkTopicName, isInternalTopic } from "../metadata/topic-names.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import type { Origin } from "../transport/exchange.ts";
import type { Services } from "./services.ts";

export const NO_NODES: readonly number[] = [];

export interface BrokerAddress {
  readonly nodeId: number;
  readonly host: string;
  readonly port: number;
  readonly rack: string | null;
}

/** Each broker's address on the listener that the client came in by. A broker without that listener is left out. */
export function brokersSeenFrom(image: MetadataImage, origin: Origin): BrokerAddress[] {
  return [...image.brokers.values()].flatMap(({ nodeId, endpoints, rack }) =>
    endpoints
      .filter(({ name }) => name === origin.listenerName)
      .map(({ host, port }) => ({ nodeId, host: host ?? origin.localHost, port, rack })),
  );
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

/** A range of a topic's partitions. One whose leader's replica is offline has no leader. */
export function partitionEntries(
  { replicas, nodeId }: Pick<Services, "replicas" | "nodeId">,
  topic: TopicImage,
  first = 0,
  end = Infinity,
): PartitionEntry[] {
  const hosted = replicas.topic(topic.name, topic.id);
  return topic.partitions.slice(first, end).map((state, i) => {
    const isOffline = hosted !== undefined && replicas.isOffline(hosted, first + i);
    const isLed = !isOffline || state.leader !== nodeId;
    return {
      error: isLed ? Errors.NONE : Errors.LEADER_NOT_AVAILABLE,
      partitionIndex: first + i,
      leaderId: isLed ? state.leader : -1,
      leaderEpoch: state.leaderEpoch,
      replicaNodes: state.replicas,
      isrNodes: state.isr,
      offlineReplicas: isOffline ? [nodeId] : NO_NODES,
    };
  });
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
