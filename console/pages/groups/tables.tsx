import type { VNode } from "preact";
import type { GroupDetail, GroupOffset, Member } from "../../../src/http/api/types.ts";
import { count, duration, grouped, known, UNKNOWN } from "../../lib/format.ts";
import { href } from "../../lib/place.ts";
import { Empty, Meter, Section } from "../../ui/layout.tsx";
import { NameLink, PartitionList } from "../../ui/links.tsx";
import { Pager } from "../../ui/list-controls.tsx";
import { type Column, Table } from "../../ui/table.tsx";

const MEMBER_COLUMNS: Column<Member>[] = [
  { title: "Client", class: "bounded", cell: (it) => <span class="name clipped">{it.clientId || UNKNOWN}</span> },
  { title: "Assignment", class: "main", cell: (it) => <PartitionList topics={it.assignment} /> },
  { title: "Host", class: "wide-only", cell: (it) => it.host },
  {
    title: "Member id",
    class: "wide-only",
    cell: ({ memberId, instanceId }) => (
      <>
        <code class="muted">{memberId}</code>
        {instanceId !== null && <p class="note">Instance {instanceId}</p>}
      </>
    ),
  },
];

export function Members({ members }: Pick<GroupDetail, "members">): VNode {
  return (
    <Section title="Members">
      {members.length === 0 ? (
        <p class="muted">No consumer is in the group now.</p>
      ) : (
        <Table label="Members" rows={members} keyOf={(it) => it.memberId} columns={MEMBER_COLUMNS} />
      )}
    </Section>
  );
}

export function Offsets({ group: { offsets, members } }: { group: GroupDetail }): VNode {
  const clients = new Map<string | null, string>(members.map((it) => [it.memberId, it.clientId]));
  const mostLag = Math.max(1, ...offsets.items.map(({ lag }) => lag ?? 0));
  const columns: Column<GroupOffset>[] = [
    {
      title: "Topic",
      class: "main",
      cell: (it) => (
        <div class="titled">
          <NameLink list="topics" name={it.topic} />
        </div>
      ),
    },
    { title: "Partition", class: "number", cell: (it) => it.partition },
    {
      title: "Client",
      class: "bounded wide-only",
      cell: (it) => <span class="clipped">{clients.get(it.memberId) ?? UNKNOWN}</span>,
    },
    {
      title: "Offset",
      class: "number steady wide-only",
      cell: ({ topic, partition, offset }) =>
        offset === null ? (
          UNKNOWN
        ) : (
          <a href={href(["topics", topic, "records"], { partition, from: "offset", offset })}>{grouped(offset)}</a>
        ),
    },
    { title: "End", class: "number steady wide-only", cell: (it) => count(it.endOffset) },
    { title: "Lag", class: "number steady", cell: (it) => count(it.lag) },
    {
      title: "Share",
      isUntitled: true,
      class: "wide-only",
      cell: (it) => <Meter label="Share of the largest lag" share={(it.lag ?? 0) / mostLag} tone="neutral" />,
    },
    { title: "Behind by", class: "number", cell: (it) => known(it.lagMs, duration) },
  ];
  return (
    <Section title="Offsets" aside={<Pager total={offsets.total} />}>
      {offsets.total === 0 ? (
        <Empty title="The group has committed no offsets" />
      ) : (
        <Table label="Offsets" rows={offsets.items} keyOf={(it) => `${it.topic}/${it.partition}`} columns={columns} />
      )}
    </Section>
  );
}
