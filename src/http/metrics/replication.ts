import { standingOf } from "../../api/observer/standing.ts";
import type { Services } from "../../api/services.ts";
import { sumOf } from "../../base/figures.ts";
import { isUp } from "../../metadata/standing.ts";
import type { Metric } from "./metric.ts";
import { ofBroker } from "./traffic.ts";

const REPLICAS = "kafka.server:type=ReplicaManager,name=";
const CONTROLLER = "kafka.controller:type=KafkaController,name=";

function isController({ metadata, nodeId }: Services): boolean {
  return metadata.controllerId === nodeId;
}

export const REPLICATION_METRICS: readonly Metric[] = [
  {
    name: "tailrace_broker_info",
    type: "gauge",
    help: "Always 1.",
    labels: ["cluster_id", "node_id"],
    kafka: "kafka.server:type=KafkaServer,name=ClusterId",
    read: ({ services }) => [[1, services.metadata.image.clusterId, services.nodeId]],
  },
  {
    name: "tailrace_controller",
    type: "gauge",
    help: "1 on the controller, and 0 on the others.",
    kafka: `${CONTROLLER}ActiveControllerCount`,
    read: ({ services }) => Number(isController(services)),
  },
  {
    name: "tailrace_down_brokers",
    type: "gauge",
    help: "Brokers that are registered and do not serve. 0 except on the controller.",
    kafka: `${CONTROLLER}FencedBrokerCount`,
    read: ({ services }) =>
      isController(services) ? [...services.metadata.image.brokers.values()].filter((it) => !isUp(it)).length : 0,
  },
  {
    name: "tailrace_offline_partitions",
    type: "gauge",
    help: "Partitions of the cluster without a leader. 0 except on the controller.",
    kafka: `${CONTROLLER}OfflinePartitionsCount`,
    read: ({ services }) =>
      isController(services)
        ? sumOf([...services.metadata.image.topicsById.values()], (it) => standingOf(it).offline)
        : 0,
  },
  {
    name: "tailrace_replicas",
    type: "gauge",
    help: "Replicas on this broker.",
    kafka: `${REPLICAS}PartitionCount`,
    read: ({ totals }) => totals.replicas,
  },
  {
    name: "tailrace_leader_partitions",
    type: "gauge",
    help: "Partitions that this broker leads.",
    kafka: `${REPLICAS}LeaderCount`,
    read: ({ totals }) => totals.leaders,
  },
  {
    name: "tailrace_under_replicated_partitions",
    type: "gauge",
    help: "Partitions that it leads with a replica out of sync.",
    kafka: `${REPLICAS}UnderReplicatedPartitions`,
    read: ({ totals }) => totals.underReplicated,
  },
  {
    name: "tailrace_under_min_isr_partitions",
    type: "gauge",
    help: "Partitions that it leads with too few replicas in sync to commit.",
    kafka: `${REPLICAS}UnderMinIsrPartitionCount`,
    read: ({ totals }) => totals.underMinInSync,
  },
  ofBroker(
    "tailrace_isr_shrinks_total",
    "isrShrinks",
    "Times that a partition which it leads lost an in-sync replica.",
    `${REPLICAS}IsrShrinksPerSec`,
  ),
  ofBroker(
    "tailrace_isr_expands_total",
    "isrExpands",
    "Times that a partition which it leads gained an in-sync replica.",
    `${REPLICAS}IsrExpandsPerSec`,
  ),
];
