import { NO_BYTES } from "../base/bytes.ts";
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

/** Random, and written once. Every broker makes up the same salt from it for a user who does not exist. */
export interface ScramSecretRecord {
  readonly type: "scram-secret";
  readonly secret: Buffer;
}

/** The image's SCRAM credentials. A user exists while it has one. */
export class ScramUsers {
  /** Empty until a broker with SCRAM has started. */
  secret: Buffer = NO_BYTES;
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
    this.secret = NO_BYTES;
    this.#users.clear();
  }

  *snapshot(): Generator<ScramRecord | ScramSecretRecord> {
    if (this.secret.length > 0) yield { type: "scram-secret", secret: this.secret };
    for (const [user, credentials] of this.#users) {
      for (const [mechanism, credential] of credentials)
        yield { type: "scram-credential", user, mechanism, credential };
    }
  }
}
