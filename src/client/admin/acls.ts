import {
  type Acl,
  type AclFilter,
  aclFrom,
  CLUSTER_NAME,
  creationOf,
  type NumberedAcl,
  numberedFilter,
  OPERATION_WORDS,
  PATTERN_WORDS,
  PERMISSION_WORDS,
  RESOURCE_WORDS,
  WILDCARD,
} from "../../protocol/acls.ts";
import { CreateAcls } from "../../protocol/messages/create-acls.ts";
import { DeleteAcls } from "../../protocol/messages/delete-acls.ts";
import { DescribeAcls } from "../../protocol/messages/describe-acls.ts";
import type { Cluster } from "../cluster.ts";
import { invalidArgument, TailraceError } from "../errors.ts";
import { askEach, type CallOptions, demand } from "./asking.ts";

/** By default it allows, from any host, on the resource of exactly that name. The cluster needs no name. */
export type NewAcl = Pick<Acl, "principal" | "operation" | "resourceType"> & Partial<Acl>;

const WORDS = {
  resourceType: RESOURCE_WORDS,
  patternType: PATTERN_WORDS,
  operation: OPERATION_WORDS,
  permission: PERMISSION_WORDS,
};
const TEXT_FIELDS = ["resourceName", "principal", "host"];

/** A misspelt field would otherwise widen a filter, or turn a denial into a grant. */
function checked<Fields extends AclFilter>(fields: Fields): Fields {
  for (const [name, value] of Object.entries(fields)) {
    const words = Object.hasOwn(WORDS, name) ? (WORDS[name as keyof typeof WORDS].slice(2) as unknown[]) : undefined;
    if (words === undefined && !TEXT_FIELDS.includes(name)) throw invalidArgument(`An ACL has no field ${name}.`);
    if (value === undefined || (words?.includes(value) ?? typeof value === "string")) continue;
    throw invalidArgument(`An ACL's ${name} is ${words ? `one of ${words.join(", ")}` : "a string"}.`);
  }
  return fields;
}

/** A variable that is not set, or a list or a promise in a filter's place, would otherwise delete every ACL. */
function checkedForDeletion(filter: AclFilter): AclFilter {
  const fields = Object.entries(filter ?? {});
  if (fields.length === 0) throw invalidArgument("A filter that deletes ACLs is an object with at least one field.");
  const unset = fields.find(([, value]) => value === undefined);
  if (unset !== undefined) throw invalidArgument(`The filter's ${unset[0]} is undefined. To mean any, leave it out.`);
  return checked(filter);
}

function completed(given: NewAcl): Acl {
  const {
    resourceType,
    principal,
    operation,
    patternType = "literal",
    host = WILDCARD,
    permission = "allow",
  } = checked(given);
  const resourceName = given.resourceName ?? (resourceType === "cluster" ? CLUSTER_NAME : undefined);
  const acl = { resourceType, resourceName, patternType, principal, host, operation, permission };
  const missing = Object.entries(acl).find(([, value]) => value === undefined);
  if (missing !== undefined) throw invalidArgument(`An ACL needs its ${missing[0]}.`);
  return acl as Acl;
}

function received(fields: NumberedAcl): Acl {
  const acl = aclFrom(fields);
  if (acl === undefined) throw new TailraceError("MALFORMED_RESPONSE", "The broker has an ACL of an unknown kind.");
  return acl;
}

const keyOf = (fields: AclFilter): string => JSON.stringify(numberedFilter(fields));

function distinct<Fields extends AclFilter>(all: readonly Fields[]): Fields[] {
  return [...new Map(all.map((fields) => [keyOf(fields), fields])).values()];
}

function sorted(acls: readonly Acl[]): Acl[] {
  const keyed = acls.map((acl) => ({ acl, key: Object.values(acl).join("\0") }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ acl }) => acl);
}

export async function createAcls(cluster: Cluster, acls: readonly NewAcl[], options: CallOptions): Promise<Acl[]> {
  return askEach(cluster, distinct(acls.map(completed)), options, {
    keyOf: (acl: Acl) => keyOf(acl),
    async ask(target, part) {
      const { results } = await cluster.call(target, CreateAcls, { creations: part.map(creationOf) });
      return results.slice(0, part.length).map((result, i) => [keyOf(part[i]!), result] as const);
    },
    read(answer, acl) {
      demand(answer, `The ACL for ${acl.principal} on ${acl.resourceType} ${acl.resourceName} was not created`);
      return acl;
    },
  });
}

export async function listAcls(cluster: Cluster, filter: AclFilter, options: CallOptions): Promise<Acl[]> {
  const body = numberedFilter(checked(filter));
  return cluster.retry(async () => {
    const response = await cluster.call("any", DescribeAcls, body);
    demand(response, "The ACLs cannot be listed");
    return sorted(
      response.resources.flatMap((resource) => resource.acls.map((acl) => received({ ...resource, ...acl }))),
    );
  }, options);
}

export async function deleteAcls(
  cluster: Cluster,
  filters: readonly AclFilter[],
  options: CallOptions,
): Promise<Acl[]> {
  const deleted = await askEach(cluster, distinct(filters.map(checkedForDeletion)), options, {
    keyOf,
    async ask(target, part) {
      const { filterResults } = await cluster.call(target, DeleteAcls, { filters: part.map(numberedFilter) });
      return filterResults.slice(0, part.length).map((result, i) => [keyOf(part[i]!), result] as const);
    },
    read(answer) {
      for (const verdict of [answer, ...answer.matchingAcls]) demand(verdict, "The ACLs were not deleted");
      return answer.matchingAcls.map(received);
    },
  });
  return sorted(distinct(deleted.flat()));
}
