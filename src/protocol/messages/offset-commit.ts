import { api } from "../api.ts";
import { array, errorCode, int32, int64, string, throttleMs, uuid } from "../schema.ts";

export const OffsetCommit = api({
  name: "OffsetCommit",
  key: 8,
  versions: [2, 10],
  flexibleFrom: 8,
  request: {
    groupId: string,
    generationIdOrMemberEpoch: int32.default(-1),
    memberId: string,
    groupInstanceId: string.optional().since(7),
    retentionTimeMs: int64.default(-1).until(4),
    topics: array({
      name: string.until(9),
      topicId: uuid.since(10),
      partitions: array({
        partitionIndex: int32,
        committedOffset: int64,
        committedLeaderEpoch: int32.default(-1).since(6),
        committedMetadata: string.nullable(),
      }),
    }),
  },
  response: {
    throttleMs: throttleMs.since(3),
    topics: array({
      name: string.until(9),
      topicId: uuid.since(10),
      partitions: array({ partitionIndex: int32, error: errorCode }),
    }),
  },
});
