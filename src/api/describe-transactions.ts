import { mapPaced } from "../base/clock.ts";
import type { ResponseOf } from "../protocol/api.ts";
import { type ErrorCode, Errors, Refusal } from "../protocol/errors.ts";
import { DescribeTransactions } from "../protocol/messages/describe-transactions.ts";
import { type Access, check } from "../security/acl/access.ts";
import type { Transactions } from "../transactions/transactions.ts";
import { serve } from "./handler.ts";
import { visibleTopics } from "./transaction-topics.ts";

type Described = ResponseOf<typeof DescribeTransactions>["transactionStates"][number];

export const describeTransactions = serve(
  DescribeTransactions,
  { judges: ["describe transactional-id", "describe topic"] },
  async (request, { transactions, host }, _, access) => {
    const ids = new Set(request.transactionalIds);
    return { transactionStates: await mapPaced(host.clock, ids, (id) => describe(id, transactions, access)) };
  },
);

async function describe(
  transactionalId: string,
  { coordinator }: Transactions,
  access: Access<"describe transactional-id" | "describe topic">,
): Promise<Described> {
  const denied = check(access, "describe transactional-id", transactionalId);
  if (denied !== undefined) return refused(transactionalId, denied.error);
  if (transactionalId === "") return refused(transactionalId, Errors.INVALID_REQUEST);
  const state = await coordinator.run(transactionalId, (machine) => ({ result: machine.get(transactionalId) }));
  if (state instanceof Refusal) return refused(transactionalId, state.error);
  if (state === undefined) return refused(transactionalId, Errors.TRANSACTIONAL_ID_NOT_FOUND);
  return {
    transactionalId,
    transactionState: state.status,
    transactionTimeoutMs: state.timeoutMs,
    transactionStartTimeMs: state.startedAtMs,
    producerId: state.producerId,
    producerEpoch: state.producerEpoch,
    topics: visibleTopics(state.partitions, access),
  };
}

function refused(transactionalId: string, error: ErrorCode): Described {
  return {
    error,
    transactionalId,
    transactionState: "",
    transactionTimeoutMs: 0,
    transactionStartTimeMs: 0,
    producerId: 0,
    producerEpoch: 0,
    topics: [],
  };
}
