import { api } from "../api.ts";
import { array, bool, errorCode, int8, string, throttleMs } from "../schema.ts";

export const AlterConfigs = api({
  name: "AlterConfigs",
  key: 33,
  versions: [0, 2],
  flexibleFrom: 2,
  request: {
    resources: array({
      resourceType: int8,
      resourceName: string,
      configs: array({ name: string, value: string.nullable() }),
    }),
    validateOnly: bool,
  },
  response: {
    throttleMs,
    responses: array({ error: errorCode, errorMessage: string.optional(), resourceType: int8, resourceName: string }),
  },
});
