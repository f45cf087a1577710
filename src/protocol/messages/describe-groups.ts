import { api } from "../api.ts";
import { OPERATIONS_OMITTED } from "../operations.ts";
import { array, arrayOf, bool, bytes, errorCode, int32, string, throttleMs } from "../schema.ts";

export const DescribeGroups = api({
  name: "DescribeGroups",
  key: 15,
  versions: [0, 6],
  flexibleFrom: 5,
  request: { groups: arrayOf(string), includeAuthorizedOperations: bool.since(3) },
  response: {
    throttleMs: throttleMs.since(1),
    groups: array({
      error: errorCode,
      errorMessage: string.optional().since(6),
      groupId: string,
      groupState: string,
      protocolType: string,
      protocolData: string,
      members: array({
        memberId: string,
        groupInstanceId: string.optional().since(4),
        clientId: string,
        clientHost: string,
        memberMetadata: bytes,
        memberAssignment: bytes,
      }),
      authorizedOperations: int32.default(OPERATIONS_OMITTED).since(3),
    }),
  },
});
