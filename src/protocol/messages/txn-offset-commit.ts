import { api } from "../api.ts";
import { array, errorCode, int16, int32, int64, string, throttleMs, uuid } from "../schema.ts";

export const TxnOffsetCommit = api({
  name: "TxnOffsetCommit",
  key: 28,
  versions: [0, 6],
  flexibleFrom: 3,
  request: {
    transactionalId: string,
    groupId: string,
    producerId: int64,
    producerEpoch: int16,
    generationIdOrMemberEpoch: int32.default(-1).since(3),
    memberId: string.since(3),
    groupInstanceId: string.optional().since(3),
    topics: array({
      name: string.until(5),
      topicId: uuid.since(6),
      partitions: array({
        partitionIndex: int32,
        committedOffset: int64,
        committedLeaderEpoch: int32.default(-1).since(2),
        committedMetadata: string.nullable(),
      }),
    }),
  },
  response: {
    throttleMs,
    topics: array({
      name: string.until(5),
      topicId: uuid.since(6),
      partitions: array({ partitionIndex: int32, error: errorCode }),
    }),
  },
});
