import { api } from "../api.ts";
import { OPERATIONS_OMITTED } from "../operations.ts";
import { array, arrayOf, bool, errorCode, int32, int8, string, struct, throttleMs, uuid } from "../schema.ts";

export const ConsumerGroupDescribe = api({
  name: "ConsumerGroupDescribe",
  key: 69,
  versions: [0, 1],
  flexibleFrom: 0,
  request: { groupIds: arrayOf(string), includeAuthorizedOperations: bool },
  response: {
    throttleMs,
    groups: array({
      error: errorCode,
      errorMessage: string.optional(),
      groupId: string,
      groupState: string,
      groupEpoch: int32,
      assignmentEpoch: int32,
      assignorName: string,
      members: array({
        memberId: string,
        instanceId: string.optional(),
        rackId: string.optional(),
        memberEpoch: int32,
        clientId: string,
        clientHost: string,
        subscribedTopicNames: arrayOf(string),
        subscribedTopicRegex: string.optional(),
        assignment: struct({
          topicPartitions: array({ topicId: uuid, topicName: string, partitions: arrayOf(int32) }),
        }),
        targetAssignment: struct({
          topicPartitions: array({ topicId: uuid, topicName: string, partitions: arrayOf(int32) }),
        }),
        memberType: int8.default(-1).since(1),
      }),
      authorizedOperations: int32.default(OPERATIONS_OMITTED),
    }),
  },
});
