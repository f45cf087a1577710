import { api } from "../api.ts";
import { OPERATIONS_OMITTED } from "../operations.ts";
import { array, bool, errorCode, int32, int8, string, throttleMs } from "../schema.ts";

export const DescribeCluster = api({
  name: "DescribeCluster",
  key: 60,
  versions: [0, 2],
  flexibleFrom: 0,
  request: {
    includeClusterAuthorizedOperations: bool,
    endpointType: int8.default(1).since(1),
    includeFencedBrokers: bool.since(2),
  },
  response: {
    throttleMs,
    error: errorCode,
    errorMessage: string.optional(),
    endpointType: int8.default(1).since(1),
    clusterId: string,
    controllerId: int32.default(-1),
    brokers: array({ brokerId: int32, host: string, port: int32, rack: string.optional(), isFenced: bool.since(2) }),
    clusterAuthorizedOperations: int32.default(OPERATIONS_OMITTED),
  },
});
