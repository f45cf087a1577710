import { api } from "../api.ts";
import { array, arrayOf, errorCode, int32, string, throttleMs } from "../schema.ts";

export const ListPartitionReassignments = api({
  name: "ListPartitionReassignments",
  key: 46,
  versions: [0, 0],
  flexibleFrom: 0,
  request: {
    timeoutMs: int32.default(60000),
    topics: array({ name: string, partitionIndexes: arrayOf(int32) }).optional(),
  },
  response: {
    throttleMs,
    error: errorCode,
    errorMessage: string.optional(),
    topics: array({
      name: string,
      partitions: array({
        partitionIndex: int32,
        replicas: arrayOf(int32),
        addingReplicas: arrayOf(int32),
        removingReplicas: arrayOf(int32),
      }),
    }),
  },
});
