import { api } from "../api.ts";
import { errorCode, int32, string, throttleMs } from "../schema.ts";

export const UnregisterBroker = api({
  name: "UnregisterBroker",
  key: 64,
  versions: [0, 0],
  flexibleFrom: 0,
  request: { brokerId: int32 },
  response: { throttleMs, error: errorCode, errorMessage: string.optional() },
});
