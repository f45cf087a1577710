import { api } from "../api.ts";
import { array, arrayOf, bool, errorCode, int16, int32, int64, string, throttleMs } from "../schema.ts";

const topics = array({ name: string, partitions: arrayOf(int32) });
const topicResults = array({
  name: string,
  resultsByPartition: array({ partitionIndex: int32, partitionError: errorCode }),
});

/** Clients send versions up to 3. Later ones go between brokers, and carry several transactions. */
export const AddPartitionsToTxn = api({
  name: "AddPartitionsToTxn",
  key: 24,
  versions: [0, 5],
  flexibleFrom: 3,
  request: {
    transactions: array({
      transactionalId: string,
      producerId: int64,
      producerEpoch: int16,
      verifyOnly: bool,
      topics,
    }).since(4),
    v3AndBelowTransactionalId: string.until(3),
    v3AndBelowProducerId: int64.until(3),
    v3AndBelowProducerEpoch: int16.until(3),
    v3AndBelowTopics: topics.until(3),
  },
  response: {
    throttleMs,
    error: errorCode.since(4),
    resultsByTransaction: array({ transactionalId: string, topicResults }).since(4),
    resultsByTopicV3AndBelow: topicResults.until(3),
  },
});
