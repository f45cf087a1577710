// The words of access control lists. A word's number on the wire is its place in its list.
import type { RequestOf } from "./api.ts";
import type { CreateAcls } from "./messages/create-acls.ts";
import type { DescribeAcls } from "./messages/describe-acls.ts";

export const OPERATION_WORDS = [
  "unknown",
  "any",
  "all",
  "read",
  "write",
  "create",
  "delete",
  "alter",
  "describe",
  "cluster-action",
  "describe-configs",
  "alter-configs",
  "idempotent-write",
  "create-tokens",
  "describe-tokens",
  "two-phase-commit",
] as const;
export const RESOURCE_WORDS = [
  "unknown",
  "any",
  "topic",
  "group",
  "cluster",
  "transactional-id",
  "delegation-token",
  "user",
] as const;
export const PATTERN_WORDS = ["unknown", "any", "match", "literal", "prefixed"] as const;
export const PERMISSION_WORDS = ["unknown", "any", "deny", "allow"] as const;

type Definite<Words extends readonly string[]> = Exclude<Words[number], "unknown" | "any" | "match">;

export type AclOperation = Definite<typeof OPERATION_WORDS>;
export type AclResourceType = Definite<typeof RESOURCE_WORDS>;
export type AclPatternType = Definite<typeof PATTERN_WORDS>;
export type AclPermission = Definite<typeof PERMISSION_WORDS>;

/** The one resource of the type "cluster". */
export const CLUSTER_NAME = "kafka-cluster";
/** As a literal name, every resource of a type; as a host, every host. */
export const WILDCARD = "*";
export const EVERY_USER = "User:*";

export interface Acl {
  readonly resourceType: AclResourceType;
  readonly resourceName: string;
  readonly patternType: AclPatternType;
  /** Such as "User:alice". */
  readonly principal: string;
  /** An address, a CIDR range or "*". */
  readonly host: string;
  readonly operation: AclOperation;
  readonly permission: AclPermission;
}

/** A field that is left out selects any value. The pattern type "match" selects all that apply to a resource's name. */
export interface AclFilter extends Partial<Omit<Acl, "patternType">> {
  readonly patternType?: AclPatternType | "match";
}

/** An ACL as replies and stored records have it. */
export interface NumberedAcl {
  readonly resourceType: number;
  readonly resourceName: string;
  readonly patternType: number;
  readonly principal: string;
  readonly host: string;
  readonly operation: number;
  readonly permissionType: number;
}

export type AclCreation = RequestOf<typeof CreateAcls>["creations"][number];
export type NumberedFilter = RequestOf<typeof DescribeAcls>;

export function numbered(acl: Acl): NumberedAcl {
  const { resourceName, principal, host } = acl;
  const { resourceTypeFilter, patternTypeFilter, operation, permissionType } = numberedFilter(acl);
  return {
    resourceType: resourceTypeFilter,
    resourceName,
    patternType: patternTypeFilter,
    principal,
    host,
    operation,
    permissionType,
  };
}

export function creationOf(acl: Acl): AclCreation {
  const { patternType, ...fields } = numbered(acl);
  return { ...fields, resourcePatternType: patternType };
}

export function numberedFilter(filter: AclFilter): NumberedFilter {
  return {
    resourceTypeFilter: RESOURCE_WORDS.indexOf(filter.resourceType ?? "any"),
    resourceNameFilter: filter.resourceName ?? null,
    patternTypeFilter: PATTERN_WORDS.indexOf(filter.patternType ?? "any"),
    principalFilter: filter.principal ?? null,
    hostFilter: filter.host ?? null,
    operation: OPERATION_WORDS.indexOf(filter.operation ?? "any"),
    permissionType: PERMISSION_WORDS.indexOf(filter.permission ?? "any"),
  };
}

/** Undefined if a number has no word. */
export function filterFrom(fields: NumberedFilter): AclFilter | undefined {
  const words = {
    resourceType: RESOURCE_WORDS[fields.resourceTypeFilter],
    patternType: PATTERN_WORDS[fields.patternTypeFilter],
    operation: OPERATION_WORDS[fields.operation],
    permission: PERMISSION_WORDS[fields.permissionType],
  };
  if (Object.values(words).some((word) => word === undefined || word === "unknown")) return undefined;
  return {
    ...Object.fromEntries(Object.entries(words).filter(([, word]) => word !== "any")),
    resourceName: fields.resourceNameFilter ?? undefined,
    principal: fields.principalFilter ?? undefined,
    host: fields.hostFilter ?? undefined,
  };
}

/** Undefined if a number has no word, or one that only a filter may use. */
export function aclFrom(fields: NumberedAcl): Acl | undefined {
  const { resourceName, principal, host } = fields;
  const resourceType = RESOURCE_WORDS[fields.resourceType];
  const patternType = PATTERN_WORDS[fields.patternType];
  const operation = OPERATION_WORDS[fields.operation];
  const permission = PERMISSION_WORDS[fields.permissionType];
  if (!(isDefinite(resourceType) && isDefinite(patternType) && isDefinite(operation) && isDefinite(permission)))
    return undefined;
  return { resourceType, resourceName, patternType, principal, host, operation, permission };
}

function isDefinite<Word extends string>(word: Word | undefined): word is Definite<Word[]> {
  return word !== undefined && word !== "unknown" && word !== "any" && word !== "match";
}
