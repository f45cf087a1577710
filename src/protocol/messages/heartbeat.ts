import { api } from "../api.ts";
import { errorCode, int32, string, throttleMs } from "../schema.ts";

export const Heartbeat = api({
  name: "Heartbeat",
  key: 12,
  versions: [0, 4],
  flexibleFrom: 4,
  request: { groupId: string, generationId: int32, memberId: string, groupInstanceId: string.optional().since(3) },
  response: { throttleMs: throttleMs.since(1), error: errorCode },
});
