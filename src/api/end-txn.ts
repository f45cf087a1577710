import { EndTxn } from "../protocol/messages/end-txn.ts";
import { NO_PRODUCER } from "../transactions/state.ts";
import { fencingFor } from "./fencing.ts";
import { serve } from "./handler.ts";

export const endTxn = serve(
  EndTxn,
  { requires: { "write transactional-id": (request) => request.transactionalId }, refuse: ({ error }) => ({ error }) },
  async (request, { transactions }, { version }) => {
    const { error, producer = NO_PRODUCER } = await transactions.end(request, request.committed, version >= 5 ? 2 : 0);
    const { producerId, producerEpoch } = producer;
    return { error: fencingFor(error, version >= 2), producerId, producerEpoch };
  },
);
