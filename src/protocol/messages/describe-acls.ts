import { api } from "../api.ts";
import { errorCode, int8, longArray, string, throttleMs } from "../schema.ts";
import { ACL_ENTRY, patternType } from "./create-acls.ts";

export const ACL_FILTER = {
  resourceTypeFilter: int8,
  resourceNameFilter: string.nullable(),
  patternTypeFilter: patternType,
  principalFilter: string.nullable(),
  hostFilter: string.nullable(),
  operation: int8,
  permissionType: int8,
};

export const ACL_RESOURCE = { resourceType: int8, resourceName: string, patternType, acls: longArray(ACL_ENTRY) };

export const DescribeAcls = api({
  name: "DescribeAcls",
  key: 29,
  versions: [1, 3],
  flexibleFrom: 2,
  request: ACL_FILTER,
  response: {
    throttleMs,
    error: errorCode,
    errorMessage: string.optional(),
    resources: longArray(ACL_RESOURCE),
  },
});
