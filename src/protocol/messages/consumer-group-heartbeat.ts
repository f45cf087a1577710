import { api } from "../api.ts";
import { array, arrayOf, errorCode, int32, string, struct, throttleMs, uuid } from "../schema.ts";

export const ConsumerGroupHeartbeat = api({
  name: "ConsumerGroupHeartbeat",
  key: 68,
  versions: [0, 1],
  flexibleFrom: 0,
  request: {
    groupId: string,
    memberId: string,
    memberEpoch: int32,
    instanceId: string.optional(),
    rackId: string.optional(),
    rebalanceTimeoutMs: int32.default(-1),
    subscribedTopicNames: arrayOf(string).optional(),
    subscribedTopicRegex: string.optional().since(1),
    serverAssignor: string.optional(),
    topicPartitions: array({ topicId: uuid, partitions: arrayOf(int32) }).optional(),
  },
  response: {
    throttleMs,
    error: errorCode,
    errorMessage: string.optional(),
    memberId: string.optional(),
    memberEpoch: int32,
    heartbeatIntervalMs: int32,
    assignment: struct({ topicPartitions: array({ topicId: uuid, partitions: arrayOf(int32) }) }).optional(),
  },
});
