import { api } from "../api.ts";
import { array, arrayOf, errorCode, int16, int32, int64, string, throttleMs } from "../schema.ts";

export const DescribeTransactions = api({
  name: "DescribeTransactions",
  key: 65,
  versions: [0, 0],
  flexibleFrom: 0,
  request: { transactionalIds: arrayOf(string) },
  response: {
    throttleMs,
    transactionStates: array({
      error: errorCode,
      transactionalId: string,
      transactionState: string,
      transactionTimeoutMs: int32,
      transactionStartTimeMs: int64,
      producerId: int64,
      producerEpoch: int16,
      topics: array({ topic: string, partitions: arrayOf(int32) }),
    }),
  },
});
