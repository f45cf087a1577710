import { StoreError } from "../metadata/store.ts";
import { Errors } from "../protocol/errors.ts";
import { InitProducerId } from "../protocol/messages/init-producer-id.ts";
import { NO_PRODUCER } from "../transactions/state.ts";
import { fencingFor } from "./fencing.ts";
import { serve } from "./handler.ts";

export const initProducerId = serve(
  InitProducerId,
  {
    requires: { "write transactional-id": (request) => request.transactionalId },
    refuse: ({ error }) => ({ error, ...NO_PRODUCER }),
    judges: ["idempotent-write cluster"],
  },
  async (request, { producerIds, transactions }, { version }, access) => {
    const { transactionalId, producerId, producerEpoch } = request;
    if (transactionalId === null && !access.writesSomeTopic() && !access.may("idempotent-write cluster")) {
      return { error: Errors.CLUSTER_AUTHORIZATION_FAILED, ...NO_PRODUCER };
    }
    if (transactionalId === "" || (producerId === -1) !== (producerEpoch === -1)) {
      return { error: Errors.INVALID_REQUEST, ...NO_PRODUCER };
    }
    if (transactionalId !== null) {
      const claim = { transactionalId, producerId, producerEpoch };
      const { error, producer = NO_PRODUCER } = await transactions.initProducer(claim, request.transactionTimeoutMs);
      return { error: fencingFor(error, version >= 4), ...producer };
    }
    try {
      // An idempotent producer gets a new id each time, even if it names the one that it had (KIP-360).
      return { producerId: await producerIds.next(), producerEpoch: 0 };
    } catch (error) {
      if (!(error instanceof StoreError)) throw error;
      // Kafka's answer while it has no block of ids. Every client retries it.
      return { error: Errors.COORDINATOR_LOAD_IN_PROGRESS, ...NO_PRODUCER };
    }
  },
);
