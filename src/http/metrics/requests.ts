import { tally } from "../../base/maps.ts";
import { usesSasl } from "../../config/listener-syntax.ts";
import { errorName } from "../../protocol/errors.ts";
import type { RequestMeter } from "../../transport/meters.ts";
import type { Metric } from "./metric.ts";
import type { Scene } from "./scene.ts";

const JMX = "kafka.network:type=RequestMetrics,name=";

function metersOf({ services }: Scene): RequestMeter[] {
  return services.server.meters.requests.filter((meter) => meter !== undefined);
}

export const REQUEST_METRICS: readonly Metric[] = [
  {
    name: "tailrace_requests_total",
    type: "counter",
    help: "Requests served.",
    labels: ["api"],
    kafka: `${JMX}RequestsPerSec`,
    read: (scene) => metersOf(scene).map(({ durations, apiName }) => [durations.count, apiName]),
  },
  {
    name: "tailrace_request_errors_total",
    type: "counter",
    help: "Errors in replies, one for each partition, topic or group that has one.",
    labels: ["api", "error"],
    kafka: `${JMX}ErrorsPerSec`,
    *read(scene) {
      for (const { errors, apiName } of metersOf(scene)) {
        for (const [code, count] of errors) yield [count, apiName, errorName(code)];
      }
    },
  },
  {
    name: "tailrace_request_duration_seconds",
    type: "histogram",
    help: "From taking a request up until its reply is ready, with any wait for records, syncs or replicas.",
    labels: ["api"],
    kafka: `${JMX}TotalTimeMs`,
    read: (scene) => metersOf(scene).map(({ durations, apiName }) => [durations, apiName]),
  },
  {
    name: "tailrace_connections",
    type: "gauge",
    help: "Open connections.",
    labels: ["listener"],
    kafka: "kafka.server:type=socket-server-metrics connection-count",
    read({ services: { server, config } }) {
      const counts = new Map<string, number>();
      for (const { origin } of server.connections()) tally(counts, origin.listenerName, 1);
      return config.listeners.map(({ name }) => [counts.get(name) ?? 0, name]);
    },
  },
  {
    name: "tailrace_authentications_total",
    type: "counter",
    help: "SASL logins. The result is success or failure.",
    labels: ["listener", "result"],
    kafka: "kafka.server:type=socket-server-metrics successful-authentication-total, failed-authentication-total",
    *read({ services: { server, config } }) {
      for (const { name } of config.listeners.filter(({ protocol }) => usesSasl(protocol))) {
        const counts = server.meters.authentications.get(name);
        yield [counts?.successes ?? 0, name, "success"];
        yield [counts?.failures ?? 0, name, "failure"];
      }
    },
  },
  {
    name: "tailrace_connections_refused_total",
    type: "counter",
    help: "Connections that were closed at once, by the setting or quota that refused them.",
    labels: ["limit"],
    read: ({ services }) => Array.from(services.server.refusals, ([limit, count]) => [count, limit]),
  },
  {
    name: "tailrace_throttles_total",
    type: "counter",
    help: "Times that a quota held a client up.",
    labels: ["quota"],
    read: ({ services }) => Object.entries(services.quotas.throttled).map(([quota, { count }]) => [count, quota]),
  },
  {
    name: "tailrace_throttle_seconds_total",
    type: "counter",
    help: "The waits that quotas have imposed.",
    labels: ["quota"],
    kafka: "kafka.server:type=Produce throttle-time",
    read: ({ services }) =>
      Object.entries(services.quotas.throttled).map(([quota, { totalMs }]) => [totalMs / 1000, quota]),
  },
];
