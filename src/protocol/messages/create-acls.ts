import { api } from "../api.ts";
import { array, errorCode, int8, string, throttleMs } from "../schema.ts";

export const patternType = int8.default(3);
export const ACL_ENTRY = { principal: string, host: string, operation: int8, permissionType: int8 };

export const CreateAcls = api({
  name: "CreateAcls",
  key: 30,
  versions: [1, 3],
  flexibleFrom: 2,
  request: {
    creations: array({ resourceType: int8, resourceName: string, resourcePatternType: patternType, ...ACL_ENTRY }),
  },
  response: { throttleMs, results: array({ error: errorCode, errorMessage: string.optional() }) },
});
