import { api } from "../api.ts";
import { array, arrayOf, errorCode, string, throttleMs } from "../schema.ts";

export const ListGroups = api({
  name: "ListGroups",
  key: 16,
  versions: [0, 5],
  flexibleFrom: 3,
  request: { statesFilter: arrayOf(string).since(4), typesFilter: arrayOf(string).since(5) },
  response: {
    throttleMs: throttleMs.since(1),
    error: errorCode,
    groups: array({ groupId: string, protocolType: string, groupState: string.since(4), groupType: string.since(5) }),
  },
});
