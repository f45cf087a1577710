import type { Asker } from "../../security/acl/denial-log.ts";
import type { Profile } from "../records.ts";
import type { Surroundings } from "../world.ts";

interface Narrowed {
  readonly found: readonly string[];
  readonly aclVersion: number;
  readonly names: readonly string[];
}

/**
 * Keeps a pattern to the topics that all its members may describe. Who the members are is not stored, so after a
 * coordinator's move a pattern gains no topic until each of them has been heard from.
 */
export class Sights {
  readonly #askers = new Map<string, Asker>();
  readonly #byPattern = new Map<string, Narrowed>();

  note(memberId: string, asker: Asker): void {
    const known = this.#askers.get(memberId);
    if (known?.principal === asker.principal && known.remoteHost === asker.remoteHost) return;
    this.#askers.set(memberId, asker);
    this.#byPattern.clear();
  }

  membersChanged(): void {
    this.#byPattern.clear();
  }

  /** Of the names that were `found`; `before` is what the pattern has now. */
  narrow(
    { image: { acls }, authorizer }: Surroundings,
    profiles: ReadonlyMap<string, Profile>,
    pattern: string,
    found: readonly string[],
    before: readonly string[] = [],
  ): readonly string[] {
    const known = this.#byPattern.get(pattern);
    if (known?.found === found && known.aclVersion === acls.version) return known.names;
    for (const memberId of this.#askers.keys()) if (!profiles.has(memberId)) this.#askers.delete(memberId);
    const askers = new Map<string, Asker>();
    let names = found;
    for (const [memberId, profile] of profiles) {
      if (profile.pattern !== pattern) continue;
      const asker = this.#askers.get(memberId);
      if (asker === undefined) names = before;
      else askers.set(acls.hostBoundCount === 0 ? asker.principal : `${asker.remoteHost} ${asker.principal}`, asker);
    }
    names = authorizer.describableByAll([...askers.values()], names);
    this.#byPattern.set(pattern, { found, aclVersion: acls.version, names });
    return names;
  }
}
