import { api } from "../api.ts";
import { array, errorCode, int8, string, throttleMs } from "../schema.ts";

export const ACL_FIELDS = {
  resourceType: int8,
  resourceName: string,
  patternType: int8,
  principal: string,
  host: string,
  operation: int8,
  permission: int8,
};

export const ACL_FILTER_FIELDS = {
  ...ACL_FIELDS,
  resourceName: string.nullable(),
  principal: string.nullable(),
  host: string.nullable(),
};

export const CreateAcls = api({
  name: "CreateAcls",
  key: 30,
  versions: [1, 3],
  flexibleFrom: 2,
  request: { creations: array(ACL_FIELDS) },
  response: { throttleMs, results: array({ error: errorCode, errorMessage: string.optional() }) },
});
