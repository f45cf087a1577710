import { entryOf } from "../base/maps.ts";
import type { LogStore } from "../log/log-store.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { Errors } from "../protocol/errors.ts";
import { DescribeLogDirs } from "../protocol/messages/describe-log-dirs.ts";
import type { Partition } from "../replication/partition.ts";
import type { Replicas } from "../replication/replicas.ts";
import { serve } from "./handler.ts";
import { onCluster } from "./permission.ts";

type Result = ResponseOf<typeof DescribeLogDirs>["results"][number];
type Entry = Result["topics"][number]["partitions"][number];

export const describeLogDirs = serve(
  DescribeLogDirs,
  { ...onCluster("describe", ({ error }) => ({ error, results: [] })), judges: ["describe topic"] },
  (request, { replicas }, _, access) => {
    const asked = new Map<string, Set<number>>();
    for (const { topic, partitions } of request.topics ?? []) {
      const indexes = entryOf(asked, topic, () => new Set());
      for (const index of partitions) indexes.add(index);
    }
    const results = replicas.stores.online().flatMap((store): Result[] => {
      const space = store.health.space();
      if (space === undefined) return [];
      const topics = Array.from(replicas.topics(), ({ image: { name }, partitions }) => ({
        name,
        partitions: partitions.flatMap((partition, index) =>
          partition !== undefined && (request.topics === null || asked.get(name)?.has(index) === true)
            ? entriesIn(store, partition, replicas)
            : [],
        ),
      })).filter(({ name, partitions }) => partitions.length > 0 && access.holds("describe topic", name));
      return [{ logDir: store.path, topics, totalBytes: space.totalBytes, usableBytes: space.freeBytes }];
    });
    for (const logDir of replicas.stores.offlinePaths()) {
      results.push({ error: Errors.KAFKA_STORAGE_ERROR, logDir, topics: [] });
    }
    return { results };
  },
);

/** The replica if the store has it, or its future replica if it is on its way there. */
function entriesIn(store: LogStore, partition: Partition, { moves }: Replicas): Entry[] {
  const { log } = partition;
  const partitionIndex = log.id.partition;
  if (log.storage === store.storage) {
    const remoteSize = partition.remote?.sizeBytes;
    return [{ partitionIndex, partitionSize: log.sizeBytes, offsetLag: 0, isFutureKey: false, remoteSize }];
  }
  const copy = moves.of(partition)?.copy;
  if (copy?.target !== store) return [];
  const offsetLag = log.endOffset - Math.max(copy.endOffset, log.startOffset);
  return [{ partitionIndex, partitionSize: copy.sizeBytes, offsetLag, isFutureKey: true }];
}
