import type { Host } from "../../base/host.ts";
import { entryOf } from "../../base/maps.ts";
import { superUsersIn } from "../../config/acl-settings.ts";
import type { BrokerSettings } from "../../config/broker-settings.ts";
import { type Acl, type AclOperation, type AclResourceType, CLUSTER_NAME, EVERY_USER } from "../../protocol/acls.ts";
import { type Access, partsOf, type Right } from "./access.ts";
import type { ReadonlyAclSet, Rules } from "./acl-set.ts";
import { type Asker, DenialLog } from "./denial-log.ts";
import { APPLICABLE, bitsOf, EVERY_OPERATION } from "./operations.ts";
import { VerdictCache } from "./verdict-cache.ts";

type Settings = Pick<BrokerSettings, "authorizer.class.name" | "super.users" | "allow.everyone.if.no.acl.found">;

interface Known extends Asker {
  readonly origin: Asker;
  readonly access: Access;
}

/** No ACL has this as its name or prefix. */
const UNLISTED_NAME = "";

const grantsWriting = ({ resourceType, permission, operation }: Acl): boolean =>
  resourceType === "topic" && permission === "allow" && (operation === "write" || operation === "all");

export const UNLIMITED: Access = {
  may: () => true,
  holds: () => true,
  operationsOn: (type) => APPLICABLE[type],
  writesSomeTopic: () => true,
  isUnlimited: true,
};

/** Judges by the rules of Kafka's StandardAuthorizer. */
export class Authorizer {
  readonly isEnabled: boolean;
  readonly #acls: ReadonlyAclSet;
  readonly #superUsers: ReadonlySet<string>;
  readonly #whenUncovered: number;
  readonly #verdicts: VerdictCache;
  readonly #denials: DenialLog;
  readonly #byConnection = new WeakMap<Asker, Known>();
  /** A connection's requests come in runs. */
  #latest: Known | undefined;

  constructor(host: Pick<Host, "clock" | "logger">, settings: Settings, acls: ReadonlyAclSet) {
    this.isEnabled = settings["authorizer.class.name"] !== "";
    this.#acls = acls;
    this.#superUsers = new Set(superUsersIn(settings["super.users"]));
    this.#whenUncovered = settings["allow.everyone.if.no.acl.found"] ? EVERY_OPERATION : 0;
    this.#verdicts = new VerdictCache(acls);
    this.#denials = new DenialLog(host);
    if (this.isEnabled || (acls.size === 0 && this.#superUsers.size === 0)) return;
    const idle = acls.size > 0 ? "the stored ACLs have" : "super.users has";
    host.logger.warn(`authorizer.class.name is not set, so ${idle} no effect, and every client may do everything.`);
  }

  /** It logs nothing. */
  allows(asker: Asker, operation: AclOperation, type: AclResourceType, name: string): boolean {
    return this.#isUnlimited(asker) || (this.#operations(asker, type, name) & bitsOf(operation)) !== 0;
  }

  /** The topics that every one of the askers may describe. Those that the same patterns cover are judged once. */
  describableByAll(askers: readonly Asker[], topics: readonly string[]): string[] {
    const ids = new Map<Rules, number>();
    const verdicts = new Map<string, boolean>();
    return topics.filter((name) => {
      const patterns = this.#acls.covering("topic", name).map((rules) => entryOf(ids, rules, () => ids.size));
      const judge = (): boolean => askers.every((asker) => this.allows(asker, "describe", "topic", name));
      return entryOf(verdicts, patterns.join(), judge);
    });
  }

  /** For the principal and host that the origin has now. */
  accessOf(origin: Asker): Access {
    if (!this.isEnabled) return UNLIMITED;
    const { principal, remoteHost } = origin;
    let known = this.#latest?.origin === origin ? this.#latest : this.#byConnection.get(origin);
    if (known?.principal !== principal || known.remoteHost !== remoteHost) {
      const access = this.#isUnlimited(origin) ? UNLIMITED : this.#limitedAccess({ principal, remoteHost });
      this.#byConnection.set(origin, (known = { origin, principal, remoteHost, access }));
    }
    this.#latest = known;
    return known.access;
  }

  #isUnlimited({ principal }: Asker): boolean {
    return !this.isEnabled || this.#superUsers.has(principal);
  }

  /** A denial outweighs any number of grants. */
  #operations({ principal, remoteHost }: Asker, type: AclResourceType, name: string): number {
    const covering = this.#acls.covering(type, name);
    if (covering.length === 0) return this.#whenUncovered;
    const sums = { allow: 0, deny: 0 };
    for (const rules of covering) {
      for (const ofPrincipal of [rules.get(principal), rules.get(EVERY_USER)]) {
        for (const { acl, operations, appliesTo } of ofPrincipal?.values() ?? []) {
          if (appliesTo(remoteHost)) sums[acl.permission] |= operations;
        }
      }
    }
    return sums.allow & ~sums.deny;
  }

  /** If any name is writable, then so is that of a grant, or one that no ACL names. */
  #writesSomeTopic(asker: Asker): boolean {
    if (this.allows(asker, "write", "topic", UNLISTED_NAME)) return true;
    for (const principal of [asker.principal, EVERY_USER]) {
      for (const acl of this.#acls.candidates({ principal })) {
        if (!grantsWriting(acl)) continue;
        const name = acl.patternType === "prefixed" ? `${acl.resourceName}\0` : acl.resourceName;
        if (this.allows(asker, "write", "topic", name)) return true;
      }
    }
    return false;
  }

  #limitedAccess(asker: Asker): Access {
    const acls = this.#acls;
    let writer: { version: number; writes: boolean } | undefined;
    // A producer asks the same again and again.
    const granted = { right: "", name: "", version: -1 };
    const onTopic = this.#verdicts.remembering(asker, (name) => this.#operations(asker, "topic", name));
    const operationsOn = (type: AclResourceType, name: string): number =>
      type === "topic" ? onTopic(name) : this.#operations(asker, type, name);
    const holds = (right: Right, name = CLUSTER_NAME): boolean => {
      const { type, bit } = partsOf(right);
      return (operationsOn(type, name) & bit) !== 0;
    };
    return {
      holds,
      may: (right, name = CLUSTER_NAME) => {
        if (granted.right === right && granted.name === name && granted.version === acls.version) return true;
        if (holds(right, name)) {
          granted.right = right;
          granted.name = name;
          granted.version = acls.version;
          return true;
        }
        const { operation, type } = partsOf(right);
        this.#denials.note(asker, operation, type, name);
        return false;
      },
      operationsOn: (type, name = CLUSTER_NAME) => operationsOn(type, name) & APPLICABLE[type],
      writesSomeTopic: () => {
        if (writer?.version !== acls.version) writer = { version: acls.version, writes: this.#writesSomeTopic(asker) };
        return writer.writes;
      },
      isUnlimited: false,
    };
  }
}
