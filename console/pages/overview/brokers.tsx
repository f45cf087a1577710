import type { VNode } from "preact";
import type { Broker, ClusterSummary, Directory } from "../../../src/http/api/types.ts";
import { duration, grouped, known, rate, size, UNKNOWN } from "../../lib/format.ts";
import { Badge, Meter, Section, Status } from "../../ui/layout.tsx";
import { type Column, Table } from "../../ui/table.tsx";

const STATES = { up: ["good", "Up"], unreachable: ["warning", "Not answering"], down: ["critical", "Down"] } as const;
/** Where it becomes a concern. */
const NEARLY_FULL = 0.85;

export function Brokers({ cluster }: { cluster: ClusterSummary }): VNode {
  const columns: Column<Broker>[] = [
    {
      title: "Broker",
      cell: ({ nodeId }) => (
        <>
          <span class="name">Broker {nodeId}</span> {nodeId === cluster.controllerId && <Badge>Controller</Badge>}
        </>
      ),
    },
    { title: "State", cell: ({ state }) => <Status tone={STATES[state][0]}>{STATES[state][1]}</Status> },
    {
      title: "Address",
      class: "wide-only",
      cell: ({ address, rack }) => (
        <>
          {address ?? UNKNOWN} <span class="muted">{rack}</span>
        </>
      ),
    },
    {
      title: "Up for",
      class: "number wide-only",
      cell: (it) => known(it.startedAtMs, (ms) => duration(Math.max(0, Date.now() - ms))),
    },
    { title: "Leads", class: "number", cell: (it) => grouped(it.leaders) },
    { title: "Replicas", class: "number wide-only", cell: (it) => grouped(it.replicas) },
    { title: "In", class: "number steady wide-only", cell: (it) => known(it.bytesInPerSecond, rate) },
    { title: "Out", class: "number steady wide-only", cell: (it) => known(it.bytesOutPerSecond, rate) },
    {
      title: "Disk",
      class: "wide-only",
      cell: ({ directories }) =>
        directories.length === 0 ? UNKNOWN : directories.map((it) => <Disk key={it.path} {...it} />),
    },
  ];
  return (
    <Section title="Brokers">
      <Table label="Brokers" rows={cluster.brokers} keyOf={(it) => it.nodeId} columns={columns} />
    </Section>
  );
}

function Disk({ path, isOnline, logBytes, totalBytes, usableBytes }: Directory): VNode {
  const used = totalBytes && usableBytes !== null ? 1 - usableBytes / totalBytes : 0;
  return (
    <div title={`${path}: ${size(logBytes)} of logs`}>
      {isOnline ? (
        <>
          <Meter label={`Use of ${path}`} share={used} tone={used >= NEARLY_FULL ? "warning" : "neutral"} />
          {known(usableBytes, size)} free
        </>
      ) : (
        <Status tone="critical">Offline</Status>
      )}
    </div>
  );
}
