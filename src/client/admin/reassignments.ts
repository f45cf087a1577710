import { Errors } from "../../protocol/errors.ts";
import { AlterPartitionReassignments } from "../../protocol/messages/alter-partition-reassignments.ts";
import { ListPartitionReassignments } from "../../protocol/messages/list-partition-reassignments.ts";
import type { Cluster } from "../cluster.ts";
import { invalidArgument } from "../errors.ts";
import { askEach, type CallOptions, changer, demand, workTimeoutMs } from "./asking.ts";
import { byTopic, comparePartitions, flatten, keyOf, type TopicPartition } from "./partitions.ts";
import { setThrottles } from "./throttles.ts";

export interface ReplicaTarget extends TopicPartition {
  /** The first is the preferred leader. */
  readonly replicas: readonly number[];
}

export interface Reassignment extends TopicPartition {
  /** The old and the new. */
  readonly replicas: readonly number[];
  readonly adding: readonly number[];
  readonly removing: readonly number[];
}

export interface ReassignOptions extends CallOptions {
  /** The most that each broker sends, and receives, for the copies. It stays until `clearThrottles`. */
  readonly throttleBytesPerSecond?: number;
}

export async function reassign(
  cluster: Cluster,
  targets: readonly ReplicaTarget[],
  options: ReassignOptions,
): Promise<void> {
  // With no replicas, the request would cancel a move.
  const bare = targets.find(({ replicas }) => !(replicas?.length > 0));
  if (bare !== undefined) throw invalidArgument(`The reassignment of ${keyOf(bare)} names no replicas.`);
  const { throttleBytesPerSecond } = options;
  if (throttleBytesPerSecond !== undefined) await setThrottles(cluster, targets, throttleBytesPerSecond, options);
  await alter(cluster, targets, options);
}

export async function cancelReassignments(
  cluster: Cluster,
  partitions: readonly TopicPartition[] | undefined,
  options: CallOptions,
): Promise<TopicPartition[]> {
  const chosen = partitions ?? (await listReassignments(cluster, options));
  return alter(
    cluster,
    chosen.map(({ topic, partition }) => ({ topic, partition })),
    options,
  );
}

/** Returns those that it changed. */
async function alter(
  cluster: Cluster,
  changes: readonly (TopicPartition & Partial<ReplicaTarget>)[],
  options: CallOptions,
): Promise<TopicPartition[]> {
  const outcomes = await askEach(cluster, changes, options, {
    keyOf: (change) => keyOf(change),
    async ask(target, part) {
      const topics = byTopic(part, ({ partition, replicas }) => ({ partitionIndex: partition, replicas }));
      const body = { timeoutMs: workTimeoutMs(cluster), topics };
      const response = await cluster.call(target, AlterPartitionReassignments, body);
      demand(response, "No reassignment was changed");
      return flatten(response.responses).map((it) => [keyOf(it), it] as const);
    },
    read(answer, change) {
      if (answer.error === Errors.NO_REASSIGNMENT_IN_PROGRESS) return [];
      demand(answer, `The replicas of ${keyOf(change)} were not changed`);
      return [change];
    },
  });
  return outcomes.flat();
}

export function listReassignments(cluster: Cluster, options: CallOptions): Promise<Reassignment[]> {
  return cluster.retry(async (failures) => {
    const body = { timeoutMs: workTimeoutMs(cluster) };
    const response = await cluster.call(changer(cluster, failures), ListPartitionReassignments, body);
    demand(response, "The reassignments cannot be listed");
    return flatten(response.topics)
      .map(({ topic, partition, replicas, addingReplicas, removingReplicas }) => {
        return { topic, partition, replicas, adding: addingReplicas, removing: removingReplicas };
      })
      .sort(comparePartitions);
  }, options);
}
