import { api } from "../api.ts";
import { array, errorCode, string, throttleMs } from "../schema.ts";
import { ACL_FIELDS, ACL_FILTER_FIELDS } from "./create-acls.ts";

export const DeleteAcls = api({
  name: "DeleteAcls",
  key: 31,
  versions: [1, 3],
  flexibleFrom: 2,
  request: { filters: array(ACL_FILTER_FIELDS) },
  response: {
    throttleMs,
    filterResults: array({
      error: errorCode,
      errorMessage: string.optional(),
      matchingAcls: array({ error: errorCode, errorMessage: string.optional(), ...ACL_FIELDS }),
    }),
  },
});
