import type { Traffic } from "../../replication/traffic.ts";
import type { Metric } from "./metric.ts";

type Counter = { [Name in keyof Traffic]: Traffic[Name] extends number ? Name : never }[keyof Traffic];

export function ofBroker(name: string, counter: Counter, help: string, kafka: string): Metric {
  return { name, type: "counter", help, kafka, read: ({ services }) => services.replicas.traffic()[counter] };
}

function ofTopics(name: string, counter: Counter, help: string, kafka?: string): Metric {
  return {
    name,
    type: "counter",
    help,
    labels: ["topic"],
    kafka,
    *read({ topics }) {
      for (const { traffic, image } of topics) yield [traffic[counter], image.name];
    },
  };
}

const JMX = "kafka.server:type=BrokerTopicMetrics,name=";

export const TRAFFIC_METRICS: readonly Metric[] = [
  ofTopics(
    "tailrace_topic_bytes_in_total",
    "bytesIn",
    "Bytes appended as the leader, as stored.",
    `${JMX}BytesInPerSec`,
  ),
  ofTopics(
    "tailrace_topic_records_in_total",
    "recordsIn",
    "Records appended as the leader. A retry that is recognised counts once.",
    `${JMX}MessagesInPerSec`,
  ),
  ofTopics("tailrace_topic_bytes_out_total", "bytesOut", "Bytes sent to consumers.", `${JMX}BytesOutPerSec`),
  ofTopics(
    "tailrace_topic_records_out_total",
    "recordsOut",
    "Offsets sent to consumers. Exact for a fetch that reaches the end of the log, and otherwise estimated from its bytes.",
  ),
  ofBroker(
    "tailrace_replication_bytes_in_total",
    "replicationBytesIn",
    "Bytes copied from leaders.",
    `${JMX}ReplicationBytesInPerSec`,
  ),
  ofBroker(
    "tailrace_replication_bytes_out_total",
    "replicationBytesOut",
    "Bytes sent to followers.",
    `${JMX}ReplicationBytesOutPerSec`,
  ),
];
