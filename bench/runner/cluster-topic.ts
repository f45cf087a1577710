import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { type Cluster, NODE_IDS } from "./clusters.ts";
import { ask } from "./servers.ts";
import type { Settings } from "./setups.ts";
import { checkError, deleteTopic, newTopicName, type Topic, until, untilServing } from "./topic.ts";

/**
 * Makes a topic with three replicas, whose partitions the given brokers lead in turn. Returns each of those brokers'
 * share of it, once all serve.
 */
export async function createReplicatedTopic(
  cluster: Cluster,
  partitionCount: number,
  settings: Settings = {},
  leaderIds: readonly number[] = NODE_IDS,
): Promise<Topic[]> {
  const name = newTopicName();
  const assignments = Array.from({ length: partitionCount }, (_, partitionIndex) => {
    const leaderId = leaderIds[partitionIndex % leaderIds.length]!;
    const others = NODE_IDS.filter((nodeId) => nodeId !== leaderId);
    const isTurned = Math.floor(partitionIndex / leaderIds.length) % 2 === 1;
    return { partitionIndex, brokerIds: [leaderId, ...(isTurned ? others.reverse() : others)] };
  });
  const configs = Object.entries(settings).map(([name, value]) => ({ name, value }));
  const { topics } = await ask(cluster.nodes[0]!, CreateTopics, {
    topics: [{ name, numPartitions: -1, replicationFactor: -1, assignments, configs }],
    timeoutMs: 120_000,
    validateOnly: false,
  });
  checkError("CreateTopics", topics[0]!.error);
  const shares = leaderIds.map((leaderId) => ({
    server: cluster.nodes[leaderId - 1]!,
    name,
    id: topics[0]!.topicId,
    partitions: assignments.filter(({ brokerIds }) => brokerIds[0] === leaderId).map((it) => it.partitionIndex),
  }));
  for (const share of shares) await untilServing(share);
  return shares;
}

export async function deleteReplicatedTopic(cluster: Cluster, topic: Topic): Promise<void> {
  await deleteTopic(
    topic,
    cluster.nodes.map(({ logDir }) => logDir),
  );
}

export async function partitionsOf(node: { bootstrap: string }, { name }: Topic) {
  return (await ask(node, Metadata, { topics: [{ name }], allowAutoTopicCreation: false })).topics[0]!.partitions;
}

export function untilInSync(topic: Topic): Promise<void> {
  return until(`the replicas of ${topic.name} to be in sync`, async () => {
    const partitions = await partitionsOf(topic.server, topic);
    return partitions.length > 0 && partitions.every(({ isrNodes }) => isrNodes.length === NODE_IDS.length);
  });
}
