import { api } from "../api.ts";
import { array, bool, errorCode, int8, string, throttleMs } from "../schema.ts";

export const IncrementalAlterConfigs = api({
  name: "IncrementalAlterConfigs",
  key: 44,
  versions: [0, 1],
  flexibleFrom: 1,
  request: {
    resources: array({
      resourceType: int8,
      resourceName: string,
      configs: array({ name: string, configOperation: int8, value: string.nullable() }),
    }),
    validateOnly: bool,
  },
  response: {
    throttleMs,
    responses: array({ error: errorCode, errorMessage: string.optional(), resourceType: int8, resourceName: string }),
  },
});
