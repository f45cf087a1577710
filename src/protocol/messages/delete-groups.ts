import { api } from "../api.ts";
import { array, arrayOf, errorCode, string, throttleMs } from "../schema.ts";

export const DeleteGroups = api({
  name: "DeleteGroups",
  key: 42,
  versions: [0, 3],
  flexibleFrom: 2,
  request: { groupsNames: arrayOf(string) },
  response: {
    throttleMs,
    results: array({ groupId: string, error: errorCode, errorMessage: string.optional().since(3) }),
  },
});
