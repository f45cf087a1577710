import { api } from "../api.ts";
import { array, errorCode, int8, string, throttleMs } from "../schema.ts";
import { ACL_FILTER_FIELDS } from "./create-acls.ts";

export const DescribeAcls = api({
  name: "DescribeAcls",
  key: 29,
  versions: [1, 3],
  flexibleFrom: 2,
  request: ACL_FILTER_FIELDS,
  response: {
    throttleMs,
    error: errorCode,
    errorMessage: string.optional(),
    resources: array({
      resourceType: int8,
      resourceName: string,
      patternType: int8,
      acls: array({ principal: string, host: string, operation: int8, permission: int8 }),
    }),
  },
});
