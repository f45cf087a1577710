import { api } from "../api.ts";
import { entity } from "../quotas.ts";
import { array, bool, errorCode, float64, int8, string, throttleMs } from "../schema.ts";

export const DescribeClientQuotas = api({
  name: "DescribeClientQuotas",
  key: 48,
  versions: [0, 1],
  flexibleFrom: 1,
  request: { components: array({ entityType: string, matchType: int8, match: string.nullable() }), strict: bool },
  response: {
    throttleMs,
    error: errorCode,
    errorMessage: string.optional(),
    entries: array({ entity, values: array({ key: string, value: float64 }) }).nullable(),
  },
});
