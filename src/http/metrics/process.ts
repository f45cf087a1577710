import { performance } from "node:perf_hooks";
import { setInterval } from "node:timers";
import { Durations } from "../../base/durations.ts";
import type { Metric } from "./metric.ts";

const PROBE_MS = 50;

let delays: Durations | undefined;

/** Node's own monitor has no buckets that add up over time, and so could serve only one scraper. */
function watchLoop(): Durations {
  const found = new Durations();
  let dueAtMs = performance.now() + PROBE_MS;
  setInterval(() => {
    const nowMs = performance.now();
    found.add(Math.max(0, nowMs - dueAtMs));
    dueAtMs = nowMs + PROBE_MS;
  }, PROBE_MS).unref();
  return found;
}

export const PROCESS_METRICS: readonly Metric[] = [
  {
    name: "tailrace_event_loop_delay_seconds",
    type: "histogram",
    help: `How late a timer fires, tried every ${PROBE_MS} ms from the first scrape on.`,
    kafka: "kafka.network:type=RequestMetrics,name=RequestQueueTimeMs",
    read: () => [[(delays ??= watchLoop())]],
  },
  {
    name: "tailrace_event_loop_busy_seconds_total",
    type: "counter",
    help: "Time in which the event loop had work. At a rate of 1 the broker is at its limit.",
    kafka: "kafka.server:type=KafkaRequestHandlerPool,name=RequestHandlerAvgIdlePercent",
    read: () => performance.eventLoopUtilization().active / 1000,
  },
  {
    name: "process_cpu_seconds_total",
    type: "counter",
    help: "User and system time of all threads.",
    kafka: "java.lang:type=OperatingSystem ProcessCpuTime",
    read() {
      const { user, system } = process.cpuUsage();
      return (user + system) / 1e6;
    },
  },
  {
    name: "process_resident_memory_bytes",
    type: "gauge",
    help: "Resident memory, without the page cache.",
    read: () => process.memoryUsage.rss(),
  },
  {
    name: "process_open_fds",
    type: "gauge",
    help: "Open file descriptors. Linux only.",
    kafka: "java.lang:type=OperatingSystem OpenFileDescriptorCount",
    read: ({ descriptors }) => descriptors?.open,
  },
  {
    name: "process_max_fds",
    type: "gauge",
    help: "The limit on file descriptors. Linux only.",
    kafka: "java.lang:type=OperatingSystem MaxFileDescriptorCount",
    read: ({ descriptors }) => descriptors?.limit,
  },
  {
    name: "process_start_time_seconds",
    type: "gauge",
    help: "When the process started, since 1970.",
    kafka: "java.lang:type=Runtime StartTime",
    read: () => Math.round(performance.timeOrigin / 1000),
  },
];
