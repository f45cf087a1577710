import { api } from "../api.ts";
import { array, arrayOf, bool, errorCode, int16, int32, int64, int8, string } from "../schema.ts";

export const WriteTxnMarkers = api({
  name: "WriteTxnMarkers",
  key: 27,
  versions: [1, 2],
  flexibleFrom: 1,
  request: {
    markers: array({
      producerId: int64,
      producerEpoch: int16,
      transactionResult: bool,
      topics: array({ name: string, partitionIndexes: arrayOf(int32) }),
      coordinatorEpoch: int32,
      transactionVersion: int8.since(2),
    }),
  },
  response: {
    markers: array({
      producerId: int64,
      topics: array({ name: string, partitions: array({ partitionIndex: int32, error: errorCode }) }),
    }),
  },
});
