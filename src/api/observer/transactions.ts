import { pacer } from "../../base/clock.ts";
import { isIdle, type TransactionState } from "../../transactions/state.ts";
import type { Services } from "../services.ts";

/** Those of this coordinator that are open or ending, oldest first. */
export async function openTransactions(
  { transactions, host }: Services,
  isWanted: (transactionalId: string) => boolean = () => true,
): Promise<TransactionState[]> {
  const pace = pacer(host.clock);
  const open = [];
  for (const machine of transactions.coordinator.machines()) {
    for (const state of machine.all()) if (!isIdle(state) && isWanted(state.transactionalId)) open.push(state);
    await pace();
  }
  return open.sort((a, b) => a.startedAtMs - b.startedAtMs);
}
