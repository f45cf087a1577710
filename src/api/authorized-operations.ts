import { OPERATIONS_OMITTED } from "../protocol/operations.ts";
import type { Access } from "../security/acl/access.ts";

/** A client that may not describe the cluster is told of no operation on it. */
export function clusterOperations(access: Access<"describe cluster">, isAsked: boolean): number {
  if (!isAsked) return OPERATIONS_OMITTED;
  return access.may("describe cluster") ? access.operationsOn("cluster") : 0;
}
