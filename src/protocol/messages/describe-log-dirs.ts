import { api } from "../api.ts";
import { array, arrayOf, bool, errorCode, int32, int64, string, throttleMs } from "../schema.ts";

export const DescribeLogDirs = api({
  name: "DescribeLogDirs",
  key: 35,
  versions: [1, 5],
  flexibleFrom: 2,
  request: { topics: array({ topic: string, partitions: arrayOf(int32) }).nullable() },
  response: {
    throttleMs,
    error: errorCode.since(3),
    results: array({
      error: errorCode,
      logDir: string,
      topics: array({
        name: string,
        partitions: array({
          partitionIndex: int32,
          partitionSize: int64,
          offsetLag: int64,
          isFutureKey: bool,
          /** Ours alone: what the object store has of a tiered partition. */
          remoteSize: int64.default(-1).since(2).tagged(10_000),
        }),
      }),
      totalBytes: int64.default(-1).since(4),
      usableBytes: int64.default(-1).since(4),
      isCordoned: bool.since(5),
    }),
  },
});
