import { ReportTransactions } from "../../protocol/private/reports.ts";
import { listTopics } from "../../transactions/partition-set.ts";
import { serve } from "../handler.ts";
import { openTransactions } from "../observer/transactions.ts";

export const reportTransactions = serve(
  ReportTransactions,
  { judges: ["describe transactional-id", "describe topic"] },
  async ({ limit }, services, _caller, access) => {
    const shardCount = services.transactions.coordinator.machines().length;
    const open = await openTransactions(services, (id) => access.holds("describe transactional-id", id));
    const nowMs = services.host.clock.nowMs();
    const transactions = open.slice(0, Math.max(0, limit)).map((state) => ({
      ...state,
      state: state.status,
      ageMs: Math.max(0, nowMs - state.startedAtMs),
      topics: listTopics(state.partitions)
        .filter(({ name }) => access.holds("describe topic", name))
        .map(({ name, partitions }) => ({ topic: name, partitions })),
    }));
    return { shardCount, total: open.length, transactions };
  },
);
