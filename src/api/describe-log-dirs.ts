import { Errors } from "../protocol/errors.ts";
import { DescribeLogDirs } from "../protocol/messages/describe-log-dirs.ts";
import { serve } from "./handler.ts";

export const describeLogDirs = serve(DescribeLogDirs, (request, { replicas }) => {
  const { path: logDir, health } = replicas.store;
  if (health.offline) return { results: [{ error: Errors.KAFKA_STORAGE_ERROR, logDir, topics: [] }] };

  const asked = new Map<string, Set<number>>();
  for (const { topic, partitions } of request.topics ?? []) {
    const indexes = asked.get(topic) ?? new Set();
    asked.set(topic, indexes);
    for (const index of partitions) indexes.add(index);
  }
  const topics = Array.from(replicas.topics(), ({ image: { name }, partitions }) => ({
    name,
    partitions: partitions.flatMap((partition, partitionIndex) =>
      partition !== undefined && (request.topics === null || asked.get(name)?.has(partitionIndex) === true)
        ? { partitionIndex, partitionSize: partition.log.sizeBytes, offsetLag: 0, isFutureKey: false }
        : [],
    ),
  })).filter(({ partitions }) => partitions.length > 0);
  const { totalBytes, freeBytes } = health.space();
  return { results: [{ logDir, topics, totalBytes, usableBytes: freeBytes }] };
});
