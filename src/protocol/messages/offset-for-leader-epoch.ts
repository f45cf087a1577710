import { api } from "../api.ts";
import { array, errorCode, int32, int64, string, throttleMs } from "../schema.ts";

export const OffsetForLeaderEpoch = api({
  name: "OffsetForLeaderEpoch",
  key: 23,
  versions: [2, 4],
  flexibleFrom: 4,
  request: {
    replicaId: int32.default(-2).since(3),
    topics: array({
      topic: string,
      partitions: array({ partition: int32, currentLeaderEpoch: int32.default(-1), leaderEpoch: int32 }),
    }),
  },
  response: {
    throttleMs,
    topics: array({
      topic: string,
      partitions: array({
        error: errorCode,
        partition: int32,
        leaderEpoch: int32.default(-1),
        endOffset: int64.default(-1),
      }),
    }),
  },
});
