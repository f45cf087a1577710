// A broker reports only the groups and transactions that it coordinates, so a sum over a cluster counts each once.
import { type LagTotal, memberCountOf } from "../../api/observer/groups.ts";
import type { Metric } from "./metric.ts";

function ofLags(name: string, help: string, kafka: string | undefined, read: (total: LagTotal) => number): Metric {
  return {
    name,
    type: "gauge",
    help,
    labels: ["group", "topic"],
    kafka,
    *read({ lags }) {
      for (const { group, topic, total } of lags) if (read(total) >= 0) yield [read(total), group, topic];
    },
  };
}

export const COORDINATOR_METRICS: readonly Metric[] = [
  ofLags(
    "tailrace_group_lag_records",
    "Offsets from the committed one to the high watermark, summed over the partitions.",
    "kafka.consumer:type=consumer-fetch-manager-metrics records-lag",
    ({ lag }) => lag,
  ),
  ofLags(
    "tailrace_group_lag_seconds",
    "The age of the oldest record that is yet to be read, in any partition.",
    undefined,
    ({ lagMs }) => lagMs / 1000,
  ),
  ofLags(
    "tailrace_group_unmeasured_partitions",
    "Partitions that the lag leaves out, because no leader answered.",
    undefined,
    ({ unmeasured }) => unmeasured,
  ),
  {
    name: "tailrace_group_members",
    type: "gauge",
    help: "A group's members.",
    labels: ["group"],
    *read({ groups }) {
      for (const { name, group } of groups) yield [memberCountOf(group), name];
    },
  },
  {
    name: "tailrace_group_rebalances_total",
    type: "counter",
    help: "Rebalances that a group has begun under this coordinator.",
    labels: ["group"],
    kafka:
      "kafka.server:type=group-coordinator-metrics group-completed-rebalance-count, consumer-group-rebalance-count",
    *read({ groups }) {
      for (const { name, group } of groups) yield [group.rebalances.count, name];
    },
  },
  {
    name: "tailrace_open_transactions",
    type: "gauge",
    help: "Transactions that are open or ending.",
    read: ({ transactions }) => transactions.length,
  },
  {
    name: "tailrace_oldest_transaction_age_seconds",
    type: "gauge",
    help: "How long the oldest of those has been open, or 0.",
    kafka: "kafka.server:type=ReplicaManager,name=PartitionsWithLateTransactionsCount",
    read: ({ transactions: [oldest], services }) =>
      oldest === undefined ? 0 : Math.max(0, services.host.clock.nowMs() - oldest.startedAtMs) / 1000,
  },
];
