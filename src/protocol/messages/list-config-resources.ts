import { api } from "../api.ts";
import { array, arrayOf, errorCode, int8, string, throttleMs } from "../schema.ts";

export const ListConfigResources = api({
  name: "ListConfigResources",
  key: 74,
  versions: [0, 1],
  flexibleFrom: 0,
  request: { resourceTypes: arrayOf(int8).since(1) },
  response: {
    throttleMs,
    error: errorCode,
    configResources: array({ resourceName: string, resourceType: int8.default(16).since(1) }),
  },
});
