import type { VNode } from "preact";
import type { ClusterSummary, Concern } from "../../../src/http/api/types.ts";
import { useCluster } from "../../lib/cluster.ts";
import { grouped, known, plural, size, sumOf } from "../../lib/format.ts";
import { href } from "../../lib/place.ts";
import { Icon } from "../../ui/icon.tsx";
import { Figure, Figures, Heading, Section } from "../../ui/layout.tsx";
import { Loaded } from "../../ui/notice.tsx";
import { FirstTopic } from "../topics/first-topic.tsx";
import { Brokers } from "./brokers.tsx";
import { Charts } from "./charts.tsx";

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
  const directories = brokers.flatMap((it) => it.directories);
  const replication =
    offlinePartitions > 0
      ? `${grouped(offlinePartitions)} offline`
      : underReplicatedPartitions > 0
        ? `${grouped(underReplicatedPartitions)} under-replicated`
        : "All in sync";
  return (
    <Figures>
      <Figure
        label="Brokers up"
        note={controllerId === null ? "No controller" : `Broker ${controllerId} is the controller`}
      >
        {brokers.filter(({ state }) => state === "up").length} <small>of {brokers.length}</small>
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
          sumOf(brokers, (it) => it.replicas),
          "replica",
        )}`}
      >
        {known(directories.length === 0 ? null : sumOf(directories, (it) => it.logBytes), size)}
      </Figure>
    </Figures>
  );
}

function Concerns({ concerns }: { concerns: readonly Concern[] }): VNode {
  return (
    <Section title="Needs attention">
      <ul class="concerns card">
        {concerns.map(({ severity, message, subject }, at) => (
          <li key={at} class={severity}>
            <span role="img" aria-label={severity}>
              <Icon name="alert" />
            </span>
            <p>{message}</p>
            {subject && subject.kind !== "broker" && (
              <a href={href(subject.kind === "transaction" ? ["transactions"] : [`${subject.kind}s`, subject.name])}>
                See the {subject.kind}
              </a>
            )}
          </li>
        ))}
      </ul>
    </Section>
  );
}
