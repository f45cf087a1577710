import { entryOf, tally } from "../../base/maps.ts";
import { type Acl, type AclFilter, type AclResourceType, WILDCARD } from "../../protocol/acls.ts";
import { type HostMatcher, hostMatcher } from "./hosts.ts";
import { operationsOf } from "./operations.ts";

/** An ACL, made ready for judging. */
export interface Rule {
  readonly acl: Acl;
  readonly operations: number;
  readonly appliesTo: HostMatcher;
}

/** The rules of one resource pattern, by principal and then by `ruleKey`. No map in it is empty. */
export type Rules = Map<string, Map<string, Rule>>;

interface Patterns {
  readonly literal: Map<string, Rules>;
  readonly prefixed: Map<string, Rules>;
  /** How many prefixes there are of each length. */
  readonly prefixLengths: Map<number, number>;
}

const ruleKey = ({ permission, operation, host }: Acl): string => `${permission} ${operation} ${host}`;

export type ReadonlyAclSet = Omit<AclSet, "add" | "delete" | "clear">;

/** A cluster's ACLs. Finding those of a resource takes a look-up for each length of prefix, however many there are. */
export class AclSet {
  /** Rises at every change. */
  version = 0;
  /** How many are for some hosts only. */
  hostBoundCount = 0;
  readonly #byType = new Map<AclResourceType, Patterns>();
  readonly #all = new Set<Acl>();
  readonly #byPrincipal = new Map<string, Set<Acl>>();

  get size(): number {
    return this.#all.size;
  }

  has(acl: Acl): boolean {
    const rules = this.#byType.get(acl.resourceType)?.[acl.patternType].get(acl.resourceName);
    return rules?.get(acl.principal)?.has(ruleKey(acl)) === true;
  }

  add(acl: Acl): void {
    if (this.has(acl)) return;
    const patterns = entryOf(this.#byType, acl.resourceType, () => ({
      literal: new Map(),
      prefixed: new Map(),
      prefixLengths: new Map(),
    }));
    const rules = entryOf(patterns[acl.patternType], acl.resourceName, () => new Map());
    const rule = { acl, operations: operationsOf(acl), appliesTo: hostMatcher(acl) };
    entryOf(rules, acl.principal, () => new Map()).set(ruleKey(acl), rule);
    this.#all.add(acl);
    entryOf(this.#byPrincipal, acl.principal, () => new Set()).add(acl);
    this.#count(patterns, acl, 1);
  }

  delete(acl: Acl): void {
    if (!this.has(acl)) return;
    const patterns = this.#byType.get(acl.resourceType)!;
    const rules = patterns[acl.patternType].get(acl.resourceName)!;
    const ofPrincipal = rules.get(acl.principal)!;
    const stored = ofPrincipal.get(ruleKey(acl))!.acl;
    ofPrincipal.delete(ruleKey(acl));
    if (ofPrincipal.size === 0) rules.delete(acl.principal);
    if (rules.size === 0) patterns[acl.patternType].delete(acl.resourceName);
    this.#all.delete(stored);
    const theirs = this.#byPrincipal.get(acl.principal)!;
    theirs.delete(stored);
    if (theirs.size === 0) this.#byPrincipal.delete(acl.principal);
    this.#count(patterns, acl, -1);
  }

  clear(): void {
    this.#byType.clear();
    this.#all.clear();
    this.#byPrincipal.clear();
    this.hostBoundCount = 0;
    this.version++;
  }

  /** The rules of each pattern that covers the resource. */
  covering(type: AclResourceType, name: string): Rules[] {
    const patterns = this.#byType.get(type);
    if (patterns === undefined) return [];
    const found = [patterns.literal.get(WILDCARD), name === WILDCARD ? undefined : patterns.literal.get(name)];
    for (const length of patterns.prefixLengths.keys()) {
      if (length <= name.length) found.push(patterns.prefixed.get(name.slice(0, length)));
    }
    return found.filter((rules) => rules !== undefined);
  }

  /** A copy of some ACLs, among which are all that the filter selects. With a name or a principal, only theirs. */
  candidates({ resourceType, resourceName: name, patternType, principal }: AclFilter): Acl[] {
    if (name === undefined)
      return [...(principal === undefined ? this.#all : (this.#byPrincipal.get(principal) ?? []))];
    const found: Acl[] = [];
    for (const [type, { literal, prefixed }] of this.#byType) {
      if (type !== (resourceType ?? type)) continue;
      for (const rules of patternType === "match"
        ? this.covering(type, name)
        : [literal.get(name), prefixed.get(name)]) {
        if (rules === undefined) continue;
        for (const ofPrincipal of principal === undefined ? rules.values() : [rules.get(principal)]) {
          for (const { acl } of ofPrincipal?.values() ?? []) found.push(acl);
        }
      }
    }
    return found;
  }

  #count({ prefixLengths }: Patterns, acl: Acl, change: 1 | -1): void {
    if (acl.patternType === "prefixed") tally(prefixLengths, acl.resourceName.length, change);
    if (acl.host !== WILDCARD) this.hostBoundCount += change;
    this.version++;
  }
}

/** Whether the filter selects one of its `candidates`. */
export function selects({ resourceType, patternType, host, operation, permission }: AclFilter, acl: Acl): boolean {
  return (
    (resourceType === undefined || resourceType === acl.resourceType) &&
    (patternType === undefined || patternType === "match" || patternType === acl.patternType) &&
    (host === undefined || host === acl.host) &&
    (operation === undefined || operation === acl.operation) &&
    (permission === undefined || permission === acl.permission)
  );
}
