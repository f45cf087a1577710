import { api } from "../api.ts";
import { array, arrayOf, bool, errorCode, int32, string, throttleMs } from "../schema.ts";

export const AlterPartitionReassignments = api({
  name: "AlterPartitionReassignments",
  key: 45,
  versions: [0, 1],
  flexibleFrom: 0,
  request: {
    timeoutMs: int32.default(60000),
    allowReplicationFactorChange: bool.default(true).since(1),
    topics: array({ name: string, partitions: array({ partitionIndex: int32, replicas: arrayOf(int32).optional() }) }),
  },
  response: {
    throttleMs,
    allowReplicationFactorChange: bool.default(true).since(1),
    error: errorCode,
    errorMessage: string.optional(),
    responses: array({
      name: string,
      partitions: array({ partitionIndex: int32, error: errorCode, errorMessage: string.optional() }),
    }),
  },
});
