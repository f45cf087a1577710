import type { Partition } from "../../replication/partition.ts";
import type { Metric } from "./metric.ts";
import type { Scene } from "./scene.ts";

export function ofReplicas(
  name: string,
  help: string,
  kafka: string,
  read: (replica: Partition) => number | undefined,
): Metric {
  return {
    name,
    type: "gauge",
    help,
    labels: ["topic", "partition"],
    kafka,
    *read({ replicas }) {
      for (const replica of replicas) {
        const value = read(replica);
        if (value !== undefined) yield [value, replica.log.id.topic, replica.log.id.partition];
      }
    },
  };
}

function ofDirectories(name: string, help: string, read: (use: Scene["directories"][number]) => number): Metric {
  const labels = ["directory"];
  return { name, type: "gauge", help, labels, read: (it) => it.directories.map((use) => [read(use), use.store.path]) };
}

export const STORAGE_METRICS: readonly Metric[] = [
  ofReplicas(
    "tailrace_log_size_bytes",
    "A replica's segments on the local disk.",
    "kafka.log:type=Log,name=Size",
    ({ log }) => log.sizeBytes,
  ),
  {
    name: "tailrace_sync_duration_seconds",
    type: "histogram",
    help: "Syncs of the journal, segments and folders, with any wait for a thread. Its count gives their rate.",
    labels: ["directory"],
    kafka: "kafka.log:type=LogFlushStats,name=LogFlushRateAndTimeMs",
    read: ({ directories }) => directories.map(({ store }) => [store.health.syncs, store.path]),
  },
  {
    name: "tailrace_cleaner_backlog_bytes",
    type: "gauge",
    help: "Closed segments of compacted topics that compaction has not been through.",
    kafka: "kafka.log:type=LogCleanerManager,name=max-dirty-percent",
    read: ({ totals }) => totals.dirtyBytes,
  },
  {
    name: "tailrace_directory_online",
    type: "gauge",
    help: "0 for a data directory that is missing or has failed, and otherwise 1.",
    labels: ["directory"],
    kafka: "kafka.log:type=LogManager,name=OfflineLogDirectoryCount",
    *read({ services: { replicas } }) {
      for (const { path } of replicas.stores.online()) yield [1, path];
      for (const path of replicas.stores.offlinePaths()) yield [0, path];
    },
  },
  ofDirectories(
    "tailrace_directory_writable",
    "0 while records are refused, because the disk is full or a write fails.",
    ({ store }) => Number(store.health.takesRecords),
  ),
  ofDirectories(
    "tailrace_directory_damaged_logs",
    "Logs that are known to have lost records.",
    (use) => use.damagedLogs,
  ),
  ofDirectories("tailrace_directory_log_bytes", "What the directory's segments take.", (use) => use.logBytes),
  ofDirectories(
    "tailrace_disk_size_bytes",
    "The size of the directory's file system.",
    ({ space }) => space.totalBytes,
  ),
  ofDirectories("tailrace_disk_free_bytes", "What the broker may still use of it.", ({ space }) => space.freeBytes),
];
