import { api } from "../api.ts";
import { array, errorCode, int32, int64, int8, string, throttleMs } from "../schema.ts";

/** The timestamps that ask for something other than a time. */
export const OffsetQuery = {
  LATEST: -1,
  EARLIEST: -2,
  MAX_TIMESTAMP: -3,
  EARLIEST_LOCAL: -4,
  LATEST_TIERED: -5,
  EARLIEST_PENDING_UPLOAD: -6,
} as const;

export const ListOffsets = api({
  name: "ListOffsets",
  key: 2,
  versions: [1, 11],
  flexibleFrom: 6,
  request: {
    replicaId: int32,
    isolationLevel: int8.since(2),
    topics: array({
      name: string,
      partitions: array({ partitionIndex: int32, currentLeaderEpoch: int32.default(-1).since(4), timestamp: int64 }),
    }),
    timeoutMs: int32.since(10),
  },
  response: {
    throttleMs: throttleMs.since(2),
    topics: array({
      name: string,
      partitions: array({
        partitionIndex: int32,
        error: errorCode,
        timestamp: int64.default(-1),
        offset: int64.default(-1),
        leaderEpoch: int32.default(-1).since(4),
      }),
    }),
  },
});
