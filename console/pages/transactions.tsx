import type { VNode } from "preact";
import type { Transaction } from "../../src/http/api/types.ts";
import { call } from "../lib/api.ts";
import { duration } from "../lib/format.ts";
import { usePoll } from "../lib/poll.ts";
import { Empty, Heading, Meter, Status } from "../ui/layout.tsx";
import { PartitionList } from "../ui/links.tsx";
import { PAGE_ROWS, Pager, useSkip } from "../ui/list-controls.tsx";
import { Loaded } from "../ui/notice.tsx";
import { type Column, Table } from "../ui/table.tsx";

const COLUMNS: Column<Transaction>[] = [
  { title: "Transactional id", class: "main wraps", cell: (it) => <span class="name">{it.transactionalId}</span> },
  { title: "State", class: "wide-only", cell: (it) => <Status tone="neutral">{it.state}</Status> },
  { title: "Partitions", class: "bounded", cell: (it) => <PartitionList topics={it.topics} /> },
  { title: "Producer", class: "wide-only", cell: (it) => `${it.producerId}, epoch ${it.producerEpoch}` },
  { title: "Coordinator", class: "wide-only", cell: (it) => `Broker ${it.coordinator}` },
  { title: "Open for", class: "number", cell: (it) => duration(it.ageMs) },
  {
    title: "Timeout",
    class: "wide-only",
    cell: ({ ageMs, timeoutMs }) => (
      <>
        <Meter label="Used" share={ageMs / timeoutMs} tone={ageMs > timeoutMs / 2 ? "warning" : "neutral"} />
        {duration(timeoutMs)}
      </>
    ),
  },
];

export function TransactionsPage(): VNode {
  const skip = useSkip();
  const page = usePoll(
    (signal) => call("GET /api/transactions", { query: { skip, limit: PAGE_ROWS } }, signal),
    [skip],
  );
  return (
    <>
      <Heading title="Transactions" />
      <Loaded from={page}>
        {({ items, total, missing }) =>
          total === 0 ? (
            <Empty title={missing ? "No transaction is known to be open" : "No transaction is open"}>
              <p>Each shows here from its first record until it has committed or aborted.</p>
            </Empty>
          ) : (
            <>
              <p class="muted">Consumers of committed records wait at the oldest open transaction of a partition.</p>
              <Table label="Open transactions" rows={items} keyOf={(it) => it.transactionalId} columns={COLUMNS} />
              <Pager total={total} />
            </>
          )
        }
      </Loaded>
    </>
  );
}
