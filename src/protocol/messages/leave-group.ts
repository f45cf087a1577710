import { api } from "../api.ts";
import { array, errorCode, string, throttleMs } from "../schema.ts";

export const LeaveGroup = api({
  name: "LeaveGroup",
  key: 13,
  versions: [0, 5],
  flexibleFrom: 4,
  request: {
    groupId: string,
    memberId: string.until(2),
    members: array({ memberId: string, groupInstanceId: string.optional(), reason: string.optional().since(5) }).since(
      3,
    ),
  },
  response: {
    throttleMs: throttleMs.since(1),
    error: errorCode,
    members: array({ memberId: string, groupInstanceId: string.nullable(), error: errorCode }).since(3),
  },
});
