import { api } from "../api.ts";
import { array, arrayOf, errorCode, int32, int64, string, throttleMs } from "../schema.ts";

export const DescribeProducers = api({
  name: "DescribeProducers",
  key: 61,
  versions: [0, 0],
  flexibleFrom: 0,
  request: { topics: array({ name: string, partitionIndexes: arrayOf(int32) }) },
  response: {
    throttleMs,
    topics: array({
      name: string,
      partitions: array({
        partitionIndex: int32,
        error: errorCode,
        errorMessage: string.optional(),
        activeProducers: array({
          producerId: int64,
          producerEpoch: int32,
          lastSequence: int32.default(-1),
          lastTimestamp: int64.default(-1),
          coordinatorEpoch: int32,
          currentTxnStartOffset: int64.default(-1),
        }),
      }),
    }),
  },
});
