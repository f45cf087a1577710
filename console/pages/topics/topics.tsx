import type { VNode } from "preact";
import type { TopicOrder, TopicSummary } from "../../../src/http/api/types.ts";
import { call } from "../../lib/api.ts";
import { count, grouped, known, size } from "../../lib/format.ts";
import { usePlace } from "../../lib/place.ts";
import { usePoll } from "../../lib/poll.ts";
import { Opener } from "../../ui/dialog.tsx";
import { Badge, Empty, Heading } from "../../ui/layout.tsx";
import { NameLink } from "../../ui/links.tsx";
import { Pager, Search, Toggle, useListQuery } from "../../ui/list-controls.tsx";
import { Loaded } from "../../ui/notice.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { CreateTopic } from "./dialogs.tsx";
import { FirstTopic } from "./first-topic.tsx";
import { TopicHealth } from "./health.tsx";

const COLUMNS: Column<TopicSummary>[] = [
  {
    title: "Name",
    class: "main leads",
    order: "name",
    cell: (it) => (
      <div class="titled">
        <NameLink list="topics" name={it.name} />
        {it.isInternal && <Badge>Internal</Badge>}
        {it.cleanupPolicy?.includes("compact") && <Badge>Compacted</Badge>}
        {Boolean(it.remoteBytes) && <Badge>Tiered</Badge>}
      </div>
    ),
  },
  { title: "State", cell: (it) => <TopicHealth topic={it} /> },
  { title: "Partitions", class: "number wide-only", order: "partitions", cell: (it) => grouped(it.partitions) },
  { title: "Replicas", class: "number wide-only", cell: (it) => it.replicationFactor },
  { title: "Records", class: "number steady wide-only", order: "records", cell: (it) => count(it.records) },
  { title: "Size", class: "number steady", order: "size", cell: (it) => known(it.localBytes, size) },
];

export function TopicsPage(): VNode {
  const listed = useListQuery<TopicOrder>(["name", "partitions", "records", "size"]);
  const query = { ...listed, internal: usePlace().query.internal === "true" };
  const page = usePoll((signal) => call("GET /api/topics", { query }, signal), Object.values(query));
  return (
    <>
      <Heading title="Topics">
        <Opener label="Create topic" icon="plus" class="primary">
          {(close) => <CreateTopic onClose={close} />}
        </Opener>
      </Heading>
      <div class="toolbar">
        <Search label="Find a topic" />
        <Toggle name="internal" label="Show internal topics" />
        {page.data && <Pager total={page.data.total} />}
      </div>
      <Loaded from={page}>
        {({ items, total }) =>
          total > 0 ? (
            <Table label="Topics" rows={items} keyOf={(it) => it.name} columns={COLUMNS} order={query.order} />
          ) : query.search ? (
            <Empty title="No topic has that in its name" />
          ) : (
            <FirstTopic />
          )
        }
      </Loaded>
    </>
  );
}
