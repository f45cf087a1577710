import { entryOf } from "../base/maps.ts";
import type { ScramMechanism } from "../security/sasl/mechanisms.ts";
import type { ScramCredential } from "../security/sasl/scram.ts";

/** A null credential removes the user's for that mechanism. */
export interface ScramRecord {
  readonly type: "scram-credential";
  readonly user: string;
  readonly mechanism: ScramMechanism;
  readonly credential: ScramCredential | null;
}

/** The image's SCRAM credentials. A user exists while it has one. */
export class ScramUsers {
  readonly #users = new Map<string, Map<ScramMechanism, ScramCredential>>();

  get count(): number {
    return this.#users.size;
  }

  names(): string[] {
    return [...this.#users.keys()];
  }

  of(user: string): ReadonlyMap<ScramMechanism, ScramCredential> | undefined {
    return this.#users.get(user);
  }

  apply({ user, mechanism, credential }: ScramRecord): undefined {
    const credentials = entryOf(this.#users, user, () => new Map<ScramMechanism, ScramCredential>());
    if (credential === null) credentials.delete(mechanism);
    else credentials.set(mechanism, credential);
    if (credentials.size === 0) this.#users.delete(user);
  }

  clear(): void {
    this.#users.clear();
  }

  *snapshot(): Generator<ScramRecord> {
    for (const [user, credentials] of this.#users) {
      for (const [mechanism, credential] of credentials)
        yield { type: "scram-credential", user, mechanism, credential };
    }
  }
}
