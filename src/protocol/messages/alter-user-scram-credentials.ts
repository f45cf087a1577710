import { api } from "../api.ts";
import { array, bytes, errorCode, int32, int8, string, throttleMs } from "../schema.ts";

export const AlterUserScramCredentials = api({
  name: "AlterUserScramCredentials",
  key: 51,
  versions: [0, 0],
  flexibleFrom: 0,
  request: {
    deletions: array({ name: string, mechanism: int8 }),
    upsertions: array({ name: string, mechanism: int8, iterations: int32, salt: bytes, saltedPassword: bytes }),
  },
  response: { throttleMs, results: array({ user: string, error: errorCode, errorMessage: string.optional() }) },
});
