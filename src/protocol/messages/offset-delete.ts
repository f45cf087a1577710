import { api } from "../api.ts";
import { array, errorCode, int32, string, throttleMs } from "../schema.ts";

export const OffsetDelete = api({
  name: "OffsetDelete",
  key: 47,
  versions: [0, 0],
  flexibleFrom: Infinity,
  request: { groupId: string, topics: array({ name: string, partitions: array({ partitionIndex: int32 }) }) },
  response: {
    error: errorCode,
    throttleMs,
    topics: array({ name: string, partitions: array({ partitionIndex: int32, error: errorCode }) }),
  },
});
