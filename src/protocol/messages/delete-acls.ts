import { api } from "../api.ts";
import { array, errorCode, int8, string, throttleMs } from "../schema.ts";
import { ACL_ENTRY, patternType } from "./create-acls.ts";
import { ACL_FILTER } from "./describe-acls.ts";

export const DeleteAcls = api({
  name: "DeleteAcls",
  key: 31,
  versions: [1, 3],
  flexibleFrom: 2,
  request: { filters: array(ACL_FILTER) },
  response: {
    throttleMs,
    filterResults: array({
      error: errorCode,
      errorMessage: string.optional(),
      matchingAcls: array({
        error: errorCode,
        errorMessage: string.optional(),
        resourceType: int8,
        resourceName: string,
        patternType,
        ...ACL_ENTRY,
      }),
    }),
  },
});
