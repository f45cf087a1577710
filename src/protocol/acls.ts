// The words of access control lists. A word's number on the wire is its place in its list.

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

/** An ACL under the field names of CreateAcls. */
export interface NumberedAcl<Text = string> {
  readonly resourceType: number;
  readonly resourceName: Text;
  readonly patternType: number;
  readonly principal: Text;
  readonly host: Text;
  readonly operation: number;
  readonly permission: number;
}

export function numbered(acl: Acl): NumberedAcl;
export function numbered(filter: AclFilter): NumberedAcl<string | null>;
export function numbered(filter: AclFilter): NumberedAcl<string | null> {
  return {
    resourceType: RESOURCE_WORDS.indexOf(filter.resourceType ?? "any"),
    resourceName: filter.resourceName ?? null,
    patternType: PATTERN_WORDS.indexOf(filter.patternType ?? "any"),
    principal: filter.principal ?? null,
    host: filter.host ?? null,
    operation: OPERATION_WORDS.indexOf(filter.operation ?? "any"),
    permission: PERMISSION_WORDS.indexOf(filter.permission ?? "any"),
  };
}

/** Undefined if a number has no word. */
export function filterFrom(fields: NumberedAcl<string | null>): AclFilter | undefined {
  let isKnown = true;
  const word = <Word extends string>(
    words: readonly Word[],
    code: number,
  ): Exclude<Word, "unknown" | "any"> | undefined => {
    const found = words[code] ?? "unknown";
    if (found === "unknown") isKnown = false;
    return found === "any" ? undefined : (found as Exclude<Word, "unknown" | "any">);
  };
  const filter = {
    resourceType: word(RESOURCE_WORDS, fields.resourceType),
    resourceName: fields.resourceName ?? undefined,
    patternType: word(PATTERN_WORDS, fields.patternType),
    principal: fields.principal ?? undefined,
    host: fields.host ?? undefined,
    operation: word(OPERATION_WORDS, fields.operation),
    permission: word(PERMISSION_WORDS, fields.permission),
  };
  return isKnown ? filter : undefined;
}

/** Undefined if a number has no word, or one that only a filter may use. */
export function aclFrom(fields: NumberedAcl): Acl | undefined {
  const filter = filterFrom(fields);
  if (filter === undefined || filter.patternType === "match") return undefined;
  return Object.values(filter).includes(undefined) ? undefined : (filter as Acl);
}
