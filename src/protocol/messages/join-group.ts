import { api } from "../api.ts";
import { array, bool, bytes, errorCode, int32, string, throttleMs } from "../schema.ts";

export const JoinGroup = api({
  name: "JoinGroup",
  key: 11,
  versions: [0, 9],
  flexibleFrom: 6,
  request: {
    groupId: string,
    sessionTimeoutMs: int32,
    rebalanceTimeoutMs: int32.default(-1).since(1),
    memberId: string,
    groupInstanceId: string.optional().since(5),
    protocolType: string,
    protocols: array({ name: string, metadata: bytes }),
    reason: string.optional().since(8),
  },
  response: {
    throttleMs: throttleMs.since(2),
    error: errorCode,
    generationId: int32.default(-1),
    protocolType: string.optional().since(7),
    protocolName: string.nullable(7),
    leader: string,
    skipAssignment: bool.since(9),
    memberId: string,
    members: array({ memberId: string, groupInstanceId: string.optional().since(5), metadata: bytes }),
  },
});
