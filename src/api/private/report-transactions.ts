import { ReportTransactions } from "../../protocol/private/reports.ts";
import { serve } from "../handler.ts";
import { openTransactions } from "../observer/transactions.ts";
import { visibleTopics } from "../transaction-topics.ts";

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
      topics: visibleTopics(state.partitions, access),
    }));
    return { shardCount, total: open.length, transactions };
  },
);
