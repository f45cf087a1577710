import { ResourceType } from "../protocol/config-codes.ts";
import type { Refusal } from "../protocol/errors.ts";
import { type Access, check } from "../security/acl/access.ts";

type Operation = "describe-configs" | "alter-configs";
export type ConfigRight<O extends Operation> = `${O} ${"topic" | "group" | "cluster"}`;

export function configRights<O extends Operation>(operation: O): [ConfigRight<O>, ...ConfigRight<O>[]] {
  return [`${operation} topic`, `${operation} group`, `${operation} cluster`];
}

/** What is neither a topic's nor a group's is the cluster's. */
export function checkConfigRight<O extends Operation>(
  access: Access<ConfigRight<O>>,
  operation: O,
  { resourceType, resourceName }: { readonly resourceType: number; readonly resourceName: string },
): Refusal | undefined {
  if (resourceType === ResourceType.TOPIC) return check(access, `${operation} topic`, resourceName);
  if (resourceType === ResourceType.GROUP) return check(access, `${operation} group`, resourceName);
  return check(access, `${operation} cluster`);
}
