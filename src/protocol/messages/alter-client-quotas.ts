import { api } from "../api.ts";
import { entity } from "../quotas.ts";
import { array, bool, errorCode, float64, string, throttleMs } from "../schema.ts";

export const AlterClientQuotas = api({
  name: "AlterClientQuotas",
  key: 49,
  versions: [0, 1],
  flexibleFrom: 1,
  request: {
    entries: array({ entity, ops: array({ key: string, value: float64, remove: bool }) }),
    validateOnly: bool,
  },
  response: { throttleMs, entries: array({ error: errorCode, errorMessage: string.optional(), entity }) },
});
