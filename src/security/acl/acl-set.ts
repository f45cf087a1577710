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
  size = 0;
  /** Rises at every change. */
  version = 0;
  /** How many are for some hosts only. */
  hostBoundCount = 0;
  readonly #byType = new Map<AclResourceType, Patterns>();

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
    const rule = { acl, operations: operationsOf(acl), appliesTo: hostMatcher(acl.host) };
    entryOf(rules, acl.principal, () => new Map()).set(ruleKey(acl), rule);
    this.#count(patterns, acl, 1);
  }

  delete(acl: Acl): void {
    if (!this.has(acl)) return;
    const patterns = this.#byType.get(acl.resourceType)!;
    const rules = patterns[acl.patternType].get(acl.resourceName)!;
    const ofPrincipal = rules.get(acl.principal)!;
    ofPrincipal.delete(ruleKey(acl));
    if (ofPrincipal.size === 0) rules.delete(acl.principal);
    if (rules.size === 0) patterns[acl.patternType].delete(acl.resourceName);
    this.#count(patterns, acl, -1);
  }

  clear(): void {
    this.#byType.clear();
    this.size = this.hostBoundCount = 0;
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

  /** The ACLs that the filter selects, those of a pattern together. `onLook` hears of each one that is looked at. */
  *select(filter: AclFilter, onLook?: () => void): Generator<Acl> {
    for (const rules of this.#patternsFor(filter)) {
      onLook?.();
      for (const ofPrincipal of filter.principal === undefined ? rules.values() : [rules.get(filter.principal)]) {
        for (const { acl } of ofPrincipal?.values() ?? []) {
          onLook?.();
          const { host = acl.host, operation = acl.operation, permission = acl.permission } = filter;
          if (host === acl.host && operation === acl.operation && permission === acl.permission) yield acl;
        }
      }
    }
  }

  *#patternsFor({ resourceType, resourceName: name, patternType }: AclFilter): Generator<Rules> {
    for (const [type, patterns] of this.#byType) {
      if (type !== (resourceType ?? type)) continue;
      if (patternType === "match" && name !== undefined) {
        yield* this.covering(type, name);
        continue;
      }
      const isEither = patternType === undefined || patternType === "match";
      for (const byName of isEither ? [patterns.literal, patterns.prefixed] : [patterns[patternType]]) {
        if (name === undefined) yield* byName.values();
        else if (byName.has(name)) yield byName.get(name)!;
      }
    }
  }

  #count({ prefixLengths }: Patterns, acl: Acl, change: 1 | -1): void {
    if (acl.patternType === "prefixed") tally(prefixLengths, acl.resourceName.length, change);
    if (acl.host !== WILDCARD) this.hostBoundCount += change;
    this.size += change;
    this.version++;
  }
}
