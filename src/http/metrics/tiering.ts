import { isLed } from "../../api/observer/logs.ts";
import type { Tiering } from "../../tiering/tiering.ts";
import type { Metric } from "./metric.ts";
import type { Scene } from "./scene.ts";
import { ofReplicas } from "./storage.ts";

const JMX = "kafka.server:type=BrokerTopicMetrics,name=";

function tieringOf({ services }: Scene): Tiering | undefined {
  return services.config.broker["remote.log.storage.url"] ? services.tiering : undefined;
}

export const TIERING_METRICS: readonly Metric[] = [
  ofReplicas(
    "tailrace_remote_log_size_bytes",
    "A partition's segments in the object store.",
    `${JMX}RemoteLogSizeBytes`,
    (replica) => (isLed(replica) ? replica.remote?.sizeBytes : undefined),
  ),
  {
    name: "tailrace_remote_upload_backlog_bytes",
    type: "gauge",
    help: "Closed segments that are yet to be uploaded.",
    kafka: `${JMX}RemoteCopyLagBytes`,
    read: (scene) => tieringOf(scene) && scene.totals.uploadBacklogBytes,
  },
  {
    name: "tailrace_remote_uploaded_bytes_total",
    type: "counter",
    help: "Bytes put in the object store.",
    kafka: `${JMX}RemoteCopyBytesPerSec`,
    read: (scene) => tieringOf(scene)?.counts.uploadedBytes,
  },
  {
    name: "tailrace_remote_downloaded_bytes_total",
    type: "counter",
    help: "Bytes read from it.",
    kafka: `${JMX}RemoteFetchBytesPerSec`,
    read: (scene) => tieringOf(scene)?.counts.downloadedBytes,
  },
  {
    name: "tailrace_remote_errors_total",
    type: "counter",
    help: "Failures. The operation is upload, download or delete.",
    labels: ["operation"],
    kafka: `${JMX}RemoteCopyErrorsPerSec, RemoteFetchErrorsPerSec, RemoteDeleteErrorsPerSec`,
    *read(scene) {
      const counts = tieringOf(scene)?.counts;
      if (counts === undefined) return;
      for (const operation of ["upload", "download", "delete"] as const)
        yield [counts[`${operation}Errors`], operation];
    },
  },
  {
    name: "tailrace_remote_cache_bytes",
    type: "gauge",
    help: "Memory that holds blocks read from the object store.",
    read: (scene) => tieringOf(scene)?.cachedBytes,
  },
];
