import { api } from "../api.ts";
import { OPERATIONS_OMITTED } from "../operations.ts";
import { array, arrayOf, bool, errorCode, int32, string, struct, throttleMs, uuid } from "../schema.ts";

export const DescribeTopicPartitions = api({
  name: "DescribeTopicPartitions",
  key: 75,
  versions: [0, 0],
  flexibleFrom: 0,
  request: {
    topics: array({ name: string }),
    responsePartitionLimit: int32.default(2000),
    cursor: struct({ topicName: string, partitionIndex: int32 }).optional(),
  },
  response: {
    throttleMs,
    topics: array({
      error: errorCode,
      name: string.nullable(),
      topicId: uuid,
      isInternal: bool,
      partitions: array({
        error: errorCode,
        partitionIndex: int32,
        leaderId: int32,
        leaderEpoch: int32.default(-1),
        replicaNodes: arrayOf(int32),
        isrNodes: arrayOf(int32),
        eligibleLeaderReplicas: arrayOf(int32).optional(),
        lastKnownElr: arrayOf(int32).optional(),
        offlineReplicas: arrayOf(int32),
      }),
      topicAuthorizedOperations: int32.default(OPERATIONS_OMITTED),
    }),
    nextCursor: struct({ topicName: string, partitionIndex: int32 }).optional(),
  },
});
