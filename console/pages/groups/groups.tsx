import type { VNode } from "preact";
import type { GroupOrder } from "../../../src/http/api/types.ts";
import { call } from "../../lib/api.ts";
import { useCluster } from "../../lib/cluster.ts";
import { count, duration, grouped, known, UNKNOWN } from "../../lib/format.ts";
import { usePoll } from "../../lib/poll.ts";
import { commandLine } from "../../lib/shell.ts";
import { Command } from "../../ui/copy.tsx";
import { Empty, Heading } from "../../ui/layout.tsx";
import { NameLink } from "../../ui/links.tsx";
import { Pager, Search, useListQuery } from "../../ui/list-controls.tsx";
import { Loaded } from "../../ui/notice.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { GroupState, Trend } from "./parts.tsx";
import { track, type Tracked } from "./trend.ts";

const COLUMNS: Column<Tracked>[] = [
  {
    title: "Name",
    class: "main leads",
    order: "name",
    cell: (it) => (
      <div class="titled">
        <NameLink list="groups" name={it.name} />
      </div>
    ),
  },
  { title: "State", cell: (it) => <GroupState state={it.state} /> },
  {
    title: "Topics",
    class: "bounded wide-only",
    cell: (it) => <span class="clipped">{it.topics.slice(0, 20).join(", ") || UNKNOWN}</span>,
  },
  { title: "Members", class: "number wide-only", order: "members", cell: (it) => grouped(it.members) },
  { title: "Lag", class: "number steady", order: "lag", cell: (it) => count(it.lag) },
  { title: "Behind by", class: "number steady wide-only", cell: (it) => known(it.lagMs, duration) },
  { title: "Trend", class: "wide-only", cell: (it) => <Trend group={it} /> },
];

export function GroupsPage(): VNode {
  return (
    <>
      <Heading title="Groups" />
      <GroupList />
    </>
  );
}

/** All groups, or those that read one topic. */
export function GroupList({ topic }: { topic?: string }): VNode {
  const query = { ...useListQuery<GroupOrder>(["name", "members", "lag"]), topic };
  const bootstrap = useCluster().data?.bootstrap;
  const page = usePoll(async (signal) => {
    const listed = await call("GET /api/groups", { query }, signal);
    return { ...listed, items: track(listed.items, topic) };
  }, Object.values(query));
  return (
    <>
      <div class="toolbar">
        <Search label="Find a group" />
        {page.data && <Pager total={page.data.total} />}
      </div>
      <Loaded from={page}>
        {({ items, total, missing }) =>
          total > 0 ? (
            <Table label="Groups" rows={items} keyOf={(it) => it.name} columns={COLUMNS} order={query.order} />
          ) : missing ? (
            <Empty title="No group was found" />
          ) : query.search ? (
            <Empty title="No group has that in its name" />
          ) : (
            <Empty title={topic === undefined ? "No groups yet" : "No group reads this topic"}>
              <p>A group appears when its first consumer joins:</p>
              <Command
                text={commandLine(bootstrap, "consume", topic ?? "greetings", [
                  "--group",
                  "readers",
                  "--from-beginning",
                ])}
              />
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}
