import { api } from "../api.ts";
import { array, arrayOf, errorCode, int32, int8, string, throttleMs } from "../schema.ts";

export const FindCoordinator = api({
  name: "FindCoordinator",
  key: 10,
  versions: [0, 6],
  flexibleFrom: 3,
  request: { key: string.until(3), keyType: int8.since(1), coordinatorKeys: arrayOf(string).since(4) },
  response: {
    throttleMs: throttleMs.since(1),
    error: errorCode.until(3),
    errorMessage: string.optional().since(1).until(3),
    nodeId: int32.until(3),
    host: string.until(3),
    port: int32.until(3),
    coordinators: array({
      key: string,
      nodeId: int32,
      host: string,
      port: int32,
      error: errorCode,
      errorMessage: string.optional(),
    }).since(4),
  },
});
