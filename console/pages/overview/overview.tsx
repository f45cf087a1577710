import type { VNode } from "preact";
import type { ClusterSummary } from "../../../src/http/api/types.ts";
import { useCluster } from "../../lib/cluster.ts";
import { grouped, known, plural, size, sumOf } from "../../lib/format.ts";
import { Figure, Figures, Heading } from "../../ui/layout.tsx";
import { Loaded } from "../../ui/notice.tsx";
import { FirstTopic } from "../topics/first-topic.tsx";
import { Brokers } from "./brokers.tsx";
import { Charts } from "./charts.tsx";
import { Concerns } from "./concerns.tsx";

export function OverviewPage(): VNode {
  const polled = useCluster();
  const about = polled.data && `Cluster ${polled.data.clusterId}, seen from broker ${polled.data.nodeId}`;
  return (
    <>
      <Heading title="Overview">
        <span class="note">{about}</span>
      </Heading>
      <Loaded from={polled}>
        {(cluster) => (
          <>
            {cluster.topics === 0 && <FirstTopic />}
            <Totals cluster={cluster} />
            {cluster.concerns.length > 0 && <Concerns concerns={cluster.concerns} />}
            <Charts brokers={cluster.brokers} />
            <Brokers cluster={cluster} />
          </>
        )}
      </Loaded>
    </>
  );
}

function Totals({ cluster }: { cluster: ClusterSummary }): VNode {
  const { brokers, controllerId, offlinePartitions, underReplicatedPartitions } = cluster;
  const up = brokers.filter(({ state }) => state === "up");
  const directories = brokers.flatMap((it) => it.directories);
  const replication =
    offlinePartitions > 0 ? (
      <span class="critical">{grouped(offlinePartitions)} offline</span>
    ) : underReplicatedPartitions > 0 ? (
      <span class="warning">{grouped(underReplicatedPartitions)} under-replicated</span>
    ) : (
      "All in sync"
    );
  return (
    <Figures>
      <Figure
        label="Brokers up"
        note={controllerId === null ? "No controller" : `Broker ${controllerId} is the controller`}
      >
        {up.length} <small>of {brokers.length}</small>
      </Figure>
      <Figure label="Topics" note="Not counting internal ones">
        {grouped(cluster.topics)}
      </Figure>
      <Figure label="Partitions" note={replication}>
        {grouped(cluster.partitions)}
      </Figure>
      <Figure
        label="On disk"
        note={`In ${plural(
          sumOf(up, (it) => it.replicas),
          "replica",
        )}`}
      >
        {known(directories.length === 0 ? null : sumOf(directories, (it) => it.logBytes), size)}
      </Figure>
    </Figures>
  );
}
