import { api } from "../api.ts";
import { OPERATIONS_OMITTED } from "../operations.ts";
import { array, arrayOf, bool, errorCode, int32, longArray, string, throttleMs, uuid } from "../schema.ts";

export const METADATA_TOPIC = {
  error: errorCode,
  name: string.nullable(12),
  topicId: uuid.since(10),
  isInternal: bool.since(1),
  partitions: array({
    error: errorCode,
    partitionIndex: int32,
    leaderId: int32,
    leaderEpoch: int32.default(-1).since(7),
    replicaNodes: arrayOf(int32),
    isrNodes: arrayOf(int32),
    offlineReplicas: arrayOf(int32).since(5),
  }),
  topicAuthorizedOperations: int32.default(OPERATIONS_OMITTED).since(8),
};

export const Metadata = api({
  name: "Metadata",
  key: 3,
  versions: [0, 13],
  flexibleFrom: 9,
  request: {
    topics: array({ topicId: uuid.since(10), name: string.nullable(10) }).nullable(1),
    allowAutoTopicCreation: bool.default(true).since(4),
    includeClusterAuthorizedOperations: bool.since(8).until(10),
    includeTopicAuthorizedOperations: bool.since(8),
  },
  response: {
    throttleMs: throttleMs.since(3),
    brokers: array({ nodeId: int32, host: string, port: int32, rack: string.optional().since(1) }),
    clusterId: string.optional().since(2),
    controllerId: int32.default(-1).since(1),
    topics: longArray(METADATA_TOPIC),
    clusterAuthorizedOperations: int32.default(OPERATIONS_OMITTED).since(8).until(10),
    error: errorCode.since(13),
  },
});
