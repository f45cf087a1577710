import { mapPaced } from "../base/clock.ts";
import { isInternalTopic } from "../metadata/topic-names.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { AddPartitionsToTxn } from "../protocol/messages/add-partitions-to-txn.ts";
import type { Addition, AdditionResults } from "../transactions/peers.ts";
import { fencingFor } from "./fencing.ts";
import { serve } from "./handler.ts";
import type { Services } from "./services.ts";

export const addPartitionsToTxn = serve(AddPartitionsToTxn, async (request, services, { version }) => {
  if (version >= 4) return { resultsByTransaction: await addForBroker(request.transactions, services) };
  const addition = {
    transactionalId: request.v3AndBelowTransactionalId,
    producerId: request.v3AndBelowProducerId,
    producerEpoch: request.v3AndBelowProducerEpoch,
    verifyOnly: false,
    topics: request.v3AndBelowTopics,
  };
  if (addition.topics.some(({ name }) => isInternalTopic(name))) {
    return { resultsByTopicV3AndBelow: refuseInternal(addition) };
  }
  const results = await services.transactions.addOrVerify(addition, 0);
  return {
    resultsByTopicV3AndBelow: results.map(({ name, resultsByPartition }) => ({
      name,
      resultsByPartition: resultsByPartition.map(({ partitionIndex, partitionError = Errors.NONE }) => ({
        partitionIndex,
        partitionError: fencingFor(partitionError, version >= 2),
      })),
    })),
  };
});

function addForBroker(
  additions: readonly Addition[],
  { transactions, host }: Services,
): Promise<{ transactionalId: string; topicResults: AdditionResults }[]> {
  return mapPaced(host.clock, additions, async (addition) => ({
    transactionalId: addition.transactionalId,
    topicResults: await transactions.addOrVerify(addition, 2),
  }));
}

/** A client reaches the offsets topic through AddOffsetsToTxn alone. */
function refuseInternal({ topics }: Addition): AdditionResults {
  return topics.map(({ name, partitions }) => {
    const partitionError: ErrorCode = isInternalTopic(name)
      ? Errors.TOPIC_AUTHORIZATION_FAILED
      : Errors.OPERATION_NOT_ATTEMPTED;
    return { name, resultsByPartition: partitions.map((partitionIndex) => ({ partitionIndex, partitionError })) };
  });
}
