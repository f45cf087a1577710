import { api } from "../api.ts";
import { array, errorCode, int32, int64, string, throttleMs } from "../schema.ts";

/** The offset that asks for all records to be deleted. */
export const UP_TO_HIGH_WATERMARK = -1;

export const DeleteRecords = api({
  name: "DeleteRecords",
  key: 21,
  versions: [0, 2],
  flexibleFrom: 2,
  request: {
    topics: array({ name: string, partitions: array({ partitionIndex: int32, offset: int64 }) }),
    timeoutMs: int32,
  },
  response: {
    throttleMs,
    topics: array({
      name: string,
      partitions: array({ partitionIndex: int32, lowWatermark: int64, error: errorCode }),
    }),
  },
});
