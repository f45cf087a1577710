import { Errors } from "../../protocol/errors.ts";
import { AlterReplicaLogDirs } from "../../protocol/messages/alter-replica-log-dirs.ts";
import { DescribeLogDirs } from "../../protocol/messages/describe-log-dirs.ts";
import type { Cluster } from "../cluster.ts";
import { askEach, type CallOptions, demand, liveBroker } from "./asking.ts";
import { byTopic, comparePartitions, compareText, flatten, keyOf, type TopicPartition } from "./partitions.ts";

export interface StoredReplica extends TopicPartition {
  readonly sizeBytes: number;
  /** What the object store has of the partition, which its replicas share. Null without tiering. */
  readonly remoteBytes: number | null;
  readonly offsetLag: number;
  /** A copy that is on its way from another directory of the broker. */
  readonly isFuture: boolean;
}

export interface LogDir {
  readonly nodeId: number;
  readonly path: string;
  readonly isOnline: boolean;
  /** Of its file system; null where the broker does not say. */
  readonly totalBytes: number | null;
  readonly usableBytes: number | null;
  readonly replicas: readonly StoredReplica[];
}

export interface LogDirsOptions extends CallOptions {
  /** By default, every broker that is up. */
  readonly nodeIds?: readonly number[];
  /** By default, all. */
  readonly partitions?: readonly TopicPartition[];
}

export function describeLogDirs(cluster: Cluster, options: LogDirsOptions): Promise<LogDir[]> {
  const describe = async (nodeId: number): Promise<LogDir[]> => {
    const named = options.partitions && byTopic(options.partitions, ({ partition }) => partition);
    const topics = named?.map(({ name, partitions }) => ({ topic: name, partitions })) ?? null;
    const response = await cluster.call(await liveBroker(cluster, nodeId), DescribeLogDirs, { topics });
    demand(response, `Broker ${nodeId} did not describe its directories`);
    return response.results.map(({ error, logDir, totalBytes, usableBytes, topics: held }) => ({
      nodeId,
      path: logDir,
      isOnline: error === Errors.NONE,
      totalBytes: totalBytes < 0 ? null : totalBytes,
      usableBytes: usableBytes < 0 ? null : usableBytes,
      replicas: flatten(held)
        .map(({ topic, partition, partitionSize, remoteSize, offsetLag, isFutureKey }) => {
          const remoteBytes = remoteSize < 0 ? null : remoteSize;
          return { topic, partition, sizeBytes: partitionSize, remoteBytes, offsetLag, isFuture: isFutureKey };
        })
        .sort(comparePartitions),
    }));
  };
  return cluster.retry(async () => {
    const nodeIds = options.nodeIds ?? (await cluster.describe([])).brokers.map(({ nodeId }) => nodeId);
    const dirs = (await Promise.all([...new Set(nodeIds)].map(describe))).flat();
    return dirs.sort((a, b) => a.nodeId - b.nodeId || compareText(a.path, b.path));
  }, options);
}

export async function moveToLogDir(
  cluster: Cluster,
  nodeId: number,
  path: string,
  partitions: readonly TopicPartition[],
  options: CallOptions,
): Promise<void> {
  await askEach(cluster, partitions, options, {
    keyOf,
    route: () => liveBroker(cluster, nodeId),
    async ask(target, part) {
      const dirs = [{ path, topics: byTopic(part, ({ partition }) => partition) }];
      const { results } = await cluster.call(target, AlterReplicaLogDirs, { dirs });
      return flatten(results.map((it) => ({ ...it, name: it.topicName }))).map((it) => [keyOf(it), it] as const);
    },
    read: (answer, item) => demand(answer, `Broker ${nodeId} did not move ${keyOf(item)} to ${path}`),
  });
}
