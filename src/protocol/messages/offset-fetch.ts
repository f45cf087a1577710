import { api } from "../api.ts";
import { array, arrayOf, bool, errorCode, int32, int64, string, throttleMs, uuid } from "../schema.ts";

export const OffsetFetch = api({
  name: "OffsetFetch",
  key: 9,
  versions: [1, 10],
  flexibleFrom: 6,
  request: {
    groupId: string.until(7),
    topics: array({ name: string.until(7), partitionIndexes: arrayOf(int32).until(7) })
      .nullable(2)
      .until(7),
    groups: array({
      groupId: string,
      memberId: string.optional().since(9),
      memberEpoch: int32.default(-1).since(9),
      topics: array({ name: string.until(9), topicId: uuid.since(10), partitionIndexes: arrayOf(int32) }).nullable(),
    }).since(8),
    requireStable: bool.since(7),
  },
  response: {
    throttleMs: throttleMs.since(3),
    topics: array({
      name: string.until(7),
      partitions: array({
        partitionIndex: int32.until(7),
        committedOffset: int64.until(7),
        committedLeaderEpoch: int32.default(-1).since(5).until(7),
        metadata: string.nullable().until(7),
        error: errorCode.until(7),
      }).until(7),
    }).until(7),
    error: errorCode.since(2).until(7),
    groups: array({
      groupId: string,
      topics: array({
        name: string.until(9),
        topicId: uuid.since(10),
        partitions: array({
          partitionIndex: int32,
          committedOffset: int64,
          committedLeaderEpoch: int32.default(-1),
          metadata: string.nullable(),
          error: errorCode,
        }),
      }),
      error: errorCode,
    }).since(8),
  },
});
