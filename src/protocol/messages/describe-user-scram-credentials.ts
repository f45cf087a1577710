import { api } from "../api.ts";
import { array, errorCode, int32, int8, string, throttleMs } from "../schema.ts";

export const DescribeUserScramCredentials = api({
  name: "DescribeUserScramCredentials",
  key: 50,
  versions: [0, 0],
  flexibleFrom: 0,
  request: { users: array({ name: string }).nullable() },
  response: {
    throttleMs,
    error: errorCode,
    errorMessage: string.optional(),
    results: array({
      user: string,
      error: errorCode,
      errorMessage: string.optional(),
      credentialInfos: array({ mechanism: int8, iterations: int32 }),
    }),
  },
});
