import { pacer } from "../base/clock.ts";
import { entryOf } from "../base/maps.ts";
import { checkTopicName } from "../metadata/topic-names.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { AlterReplicaLogDirs } from "../protocol/messages/alter-replica-log-dirs.ts";
import type { Replicas } from "../replication/replicas.ts";
import { serve } from "./handler.ts";
import { onCluster } from "./permission.ts";

/** Answers once the moves have begun. Of several paths for one partition, the last counts. */
export const alterReplicaLogDirs = serve(
  AlterReplicaLogDirs,
  onCluster("alter", ({ error }, { dirs }) => ({
    results: dirs
      .flatMap(({ topics }) => topics)
      .map(({ name, partitions }) => ({
        topicName: name,
        partitions: partitions.map((partitionIndex) => ({ partitionIndex, error })),
      })),
  })),
  async (request, { host, replicas }) => {
    const wanted = new Map<string, Map<number, string>>();
    for (const { path, topics } of request.dirs) {
      for (const { name, partitions } of topics) {
        for (const index of partitions) entryOf(wanted, name, () => new Map()).set(index, path);
      }
    }
    const pace = pacer(host.clock);
    const results = [];
    for (const [topicName, paths] of wanted) {
      const partitions = [];
      for (const [partitionIndex, path] of paths) {
        partitions.push({ partitionIndex, error: await move(replicas, topicName, partitionIndex, path) });
        await pace();
      }
      results.push({ topicName, partitions });
    }
    return { results };
  },
);

async function move(replicas: Replicas, topic: string, index: number, path: string): Promise<ErrorCode> {
  let partition = replicas.replica(replicas.topic(topic), index);
  while (typeof partition !== "number" && partition.handover !== undefined) {
    await partition.handover;
    partition = replicas.replica(replicas.topic(topic), index);
  }
  const target = replicas.stores.online().find((store) => store.path === path);
  if (target === undefined) {
    return replicas.stores.offlinePaths().includes(path) ? Errors.KAFKA_STORAGE_ERROR : Errors.LOG_DIR_NOT_FOUND;
  }
  if (typeof partition !== "number") return replicas.moves.ask(partition, target);
  if (partition === Errors.KAFKA_STORAGE_ERROR) return partition;
  if (checkTopicName(topic) === undefined) replicas.placer.wish(topic, index, target.id);
  return partition === Errors.NOT_LEADER_OR_FOLLOWER ? Errors.REPLICA_NOT_AVAILABLE : partition;
}
