import { mapPaced } from "../base/clock.ts";
import { isInternalTopic } from "../metadata/topic-names.ts";
import { CLUSTER_NAME } from "../protocol/acls.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { AddPartitionsToTxn } from "../protocol/messages/add-partitions-to-txn.ts";
import { type Addition, type AdditionResults, resultsOf } from "../transactions/peers.ts";
import { fencingFor } from "./fencing.ts";
import { serve } from "./handler.ts";
import type { Services } from "./services.ts";

export const addPartitionsToTxn = serve(
  AddPartitionsToTxn,
  {
    requires: {
      "cluster-action cluster": (_, version) => (version >= 4 ? CLUSTER_NAME : null),
      "write transactional-id": (request, version) => (version >= 4 ? null : request.v3AndBelowTransactionalId),
    },
    refuse: ({ error }, request) => ({
      error,
      resultsByTopicV3AndBelow: resultsOf(request.v3AndBelowTopics, () => error),
    }),
    judges: ["write topic"],
  },
  async (request, services, { version }, access) => {
    if (version >= 4) return { resultsByTransaction: await addForBroker(request.transactions, services) };
    const addition = {
      transactionalId: request.v3AndBelowTransactionalId,
      producerId: request.v3AndBelowProducerId,
      producerEpoch: request.v3AndBelowProducerEpoch,
      verifyOnly: false,
      topics: request.v3AndBelowTopics,
    };
    // A client reaches the offsets topic through AddOffsetsToTxn alone.
    const isDenied = (name: string): boolean => isInternalTopic(name) || !access.may("write topic", name);
    if (addition.topics.some(({ name }) => isDenied(name))) {
      const errorOf = (name: string, index: number): ErrorCode => {
        if (isDenied(name)) return Errors.TOPIC_AUTHORIZATION_FAILED;
        const exists = services.metadata.image.topicsByName.get(name)?.partitions[index] !== undefined;
        return exists ? Errors.OPERATION_NOT_ATTEMPTED : Errors.UNKNOWN_TOPIC_OR_PARTITION;
      };
      return { resultsByTopicV3AndBelow: resultsOf(addition.topics, errorOf) };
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
  },
);

function addForBroker(
  additions: readonly Addition[],
  { transactions, host }: Services,
): Promise<{ transactionalId: string; topicResults: AdditionResults }[]> {
  return mapPaced(host.clock, additions, async (addition) => ({
    transactionalId: addition.transactionalId,
    topicResults: await transactions.addOrVerify(addition, 2),
  }));
}
