import { api } from "../api.ts";
import { array, bytes, errorCode, int32, string, throttleMs } from "../schema.ts";

export const SyncGroup = api({
  name: "SyncGroup",
  key: 14,
  versions: [0, 5],
  flexibleFrom: 4,
  request: {
    groupId: string,
    generationId: int32,
    memberId: string,
    groupInstanceId: string.optional().since(3),
    protocolType: string.optional().since(5),
    protocolName: string.optional().since(5),
    assignments: array({ memberId: string, assignment: bytes }),
  },
  response: {
    throttleMs: throttleMs.since(1),
    error: errorCode,
    protocolType: string.optional().since(5),
    protocolName: string.optional().since(5),
    assignment: bytes,
  },
});
