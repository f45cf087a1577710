import { pacer } from "../base/clock.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { ListTransactions } from "../protocol/messages/list-transactions.ts";
import { compilePattern } from "../protocol/patterns.ts";
import { STATUSES, type TransactionState } from "../transactions/state.ts";
import { serve } from "./handler.ts";

const KNOWN_STATUSES: ReadonlySet<string> = new Set(STATUSES);

/** A filter that is empty, or negative, lets everything through. */
export const listTransactions = serve(
  ListTransactions,
  { judges: ["describe transactional-id"] },
  async (request, { transactions, host }, _, access) => {
    const { durationFilter, transactionalIdPattern } = request;
    const matches = transactionalIdPattern ? compilePattern(transactionalIdPattern) : () => true;
    if (matches instanceof Refusal) return { error: matches.error, unknownStateFilters: [], transactionStates: [] };
    const statuses = new Set(request.stateFilters);
    const producerIds = new Set(request.producerIdFilters);
    const nowMs = host.clock.nowMs();
    const isWanted = ({ status, producerId, startedAtMs, transactionalId }: TransactionState): boolean =>
      (statuses.size === 0 || statuses.has(status)) &&
      (producerIds.size === 0 || producerIds.has(producerId)) &&
      (durationFilter < 0 || nowMs - startedAtMs > durationFilter) &&
      access.holds("describe transactional-id", transactionalId) &&
      matches(transactionalId);

    const pace = pacer(host.clock);
    const transactionStates = [];
    for (const states of await transactions.coordinator.runOnAll((machine) => ({ result: machine.all() }))) {
      // A list with a partition missing would pass for the whole.
      if (states instanceof Refusal) {
        return { error: Errors.COORDINATOR_LOAD_IN_PROGRESS, unknownStateFilters: [], transactionStates: [] };
      }
      for (const state of states) {
        const { transactionalId, producerId, status } = state;
        if (isWanted(state)) transactionStates.push({ transactionalId, producerId, transactionState: status });
        await pace();
      }
    }
    return { unknownStateFilters: [...statuses].filter((status) => !KNOWN_STATUSES.has(status)), transactionStates };
  },
);
