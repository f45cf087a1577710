import { api } from "../api.ts";
import { array, arrayOf, bool, errorCode, int32, string, throttleMs } from "../schema.ts";

export const CreatePartitions = api({
  name: "CreatePartitions",
  key: 37,
  versions: [0, 3],
  flexibleFrom: 2,
  request: {
    topics: array({ name: string, count: int32, assignments: array({ brokerIds: arrayOf(int32) }).nullable() }),
    timeoutMs: int32,
    validateOnly: bool,
  },
  response: { throttleMs, results: array({ name: string, error: errorCode, errorMessage: string.optional() }) },
});
