import type { Steps } from "../base/steps.ts";
import { quoted } from "../config/setting.ts";
import { type Acl, type AclCreation, type AclFilter, aclFrom, CLUSTER_NAME } from "../protocol/acls.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { AclSet, selects } from "../security/acl/acl-set.ts";
import { rangeOf } from "../security/acl/hosts.ts";
import type { MetadataImage } from "./image.ts";
import type { Decision } from "./records.ts";

export const MAX_ACLS = 100_000;
/** Kafka's limit too. */
const MAX_ACLS_PER_REQUEST = 10_000;
/** Of a resource's name, a principal and a host together. */
const MAX_ACL_BYTES = 2048;
/** Each filter that names neither a resource nor a principal has to look at every ACL. */
const MAX_LOOKS_PER_REQUEST = 1_000_000;

const invalid = (message: string): Refusal => new Refusal(Errors.INVALID_REQUEST, message);

const TOO_MANY = new Refusal(Errors.POLICY_VIOLATION, `A request can create at most ${MAX_ACLS_PER_REQUEST} ACLs.`);
const FULL = new Refusal(Errors.POLICY_VIOLATION, `A cluster holds at most ${MAX_ACLS} ACLs.`);
const TOO_BROAD = invalid(`A request can delete at most ${MAX_ACLS_PER_REQUEST} ACLs; use narrower filters.`);
const TOO_LABORIOUS = invalid("The request has too many broad filters; send fewer at a time.");

export function checkAcl(creation: AclCreation): Acl | Refusal {
  const {
    resourceType,
    resourceName,
    resourcePatternType: patternType,
    principal,
    host,
    operation,
    permissionType,
  } = creation;
  const acl = aclFrom({ resourceType, resourceName, patternType, principal, host, operation, permissionType });
  if (acl === undefined) return invalid("An ACL has one resource type, pattern type, operation and permission.");
  if (resourceName === "") return invalid("The resource's name is empty.");
  if (acl.resourceType === "cluster" && resourceName !== CLUSTER_NAME) {
    return invalid(`The cluster's name is always ${CLUSTER_NAME}.`);
  }
  if (!principal.includes(":")) return invalid(`A principal is such as User:alice, and not ${quoted(principal)}.`);
  if (host === "") return invalid("The host is empty; * stands for any.");
  if (Buffer.byteLength(resourceName + principal + host) > MAX_ACL_BYTES) {
    return invalid(`An ACL's resource name, principal and host have at most ${MAX_ACL_BYTES} bytes together.`);
  }
  if (host.includes("/") && rangeOf(host) === undefined) return invalid(`${quoted(host)} is not a CIDR range.`);
  return acl;
}

/** All are created, or none. One that exists already is no error. */
export function* decideAclCreation(
  { acls }: MetadataImage,
  wanted: readonly Acl[],
): Steps<Decision<Refusal | undefined>> {
  const added = new AclSet();
  for (const acl of wanted) {
    if (!acls.has(acl)) added.add(acl);
    if (added.size > MAX_ACLS_PER_REQUEST) return { records: [], result: TOO_MANY };
    yield;
  }
  if (acls.size + added.size > MAX_ACLS) return { records: [], result: FULL };
  return { records: added.candidates({}).map((acl) => ({ type: "acl", acl })), result: undefined };
}

/** Gives what each filter selects. An ACL that several select is listed under each. */
export function* decideAclDeletion(
  { acls }: MetadataImage,
  filters: readonly AclFilter[],
): Steps<Decision<Acl[][] | Refusal>> {
  let lookCount = 0;
  let matchCount = 0;
  const result: Acl[][] = [];
  for (const filter of filters) {
    const candidates = acls.candidates(filter);
    lookCount += 1 + candidates.length;
    result.push(candidates.filter((acl) => selects(filter, acl)));
    matchCount += result.at(-1)!.length;
    if (matchCount > MAX_ACLS_PER_REQUEST) return { records: [], result: TOO_BROAD };
    if (lookCount > MAX_LOOKS_PER_REQUEST) return { records: [], result: TOO_LABORIOUS };
    yield;
  }
  return { records: Array.from(new Set(result.flat()), (acl) => ({ type: "acl-deleted", acl })), result };
}
