import type { Services } from "../api/services.ts";
import { delay } from "../base/clock.ts";
import { Slots } from "../base/concurrency.ts";
import type { Identity } from "../security/sasl/identity.ts";

export type Credentials = { readonly user: string; readonly password: string } | { readonly token: string };

const LIFETIME_MS = 12 * 3_600_000;
/** How long a session outlives the change or deletion of its password. */
const RECHECK_MS = 10_000;
const MAX_SESSIONS_OF_A_USER = 32;
const MAX_SESSIONS = 10_000;
const FAILURE_DELAY_MS = 100;

interface Session {
  readonly principal: string;
  readonly credentials: Credentials;
  readonly endsAtMs: number;
  checkedAtMs: number;
  isValid: Promise<boolean>;
}

/** Logins. They live in this broker's memory alone. */
export class Sessions {
  readonly #services: Services;
  /** The oldest first. */
  readonly #byId = new Map<string, Session>();
  /** Strangers wait here, and not where this broker derives the keys for its own logins. */
  readonly #passwordChecks = new Slots(1);

  constructor(services: Services) {
    this.#services = services;
  }

  /** Whom the credentials prove. A failure is slow. A password is costly, and is not checked for one who has left. */
  async verify(credentials: Credentials, hasLeft = (): boolean => false): Promise<Identity | undefined> {
    const { authenticator, host } = this.#services;
    const proven = await ("token" in credentials
      ? authenticator.checkToken(credentials.token)
      : this.#passwordChecks.run(async () =>
          hasLeft() ? undefined : authenticator.checkPassword(credentials.user, credentials.password),
        ));
    if (proven === undefined) await delay(host.clock, FAILURE_DELAY_MS);
    return proven;
  }

  /** Returns the secret that stands for the session. */
  open({ principal, expiresAtMs = Infinity }: Identity, credentials: Credentials): string {
    const { host } = this.#services;
    const nowMs = host.clock.elapsedMs();
    const theirs: string[] = [];
    for (const [id, session] of this.#byId) {
      if (session.endsAtMs <= nowMs || this.#byId.size >= MAX_SESSIONS) this.end(id);
      else if (session.principal === principal) theirs.push(id);
    }
    if (theirs.length >= MAX_SESSIONS_OF_A_USER) this.end(theirs[0]!);
    const id = host.randomBytes(32).toString("base64url");
    const isValid = Promise.resolve(true);
    const endsAtMs = nowMs + Math.min(LIFETIME_MS, expiresAtMs - host.clock.nowMs());
    this.#byId.set(id, { principal, credentials, endsAtMs, checkedAtMs: nowMs, isValid });
    return id;
  }

  async principalOf(id: string): Promise<string | undefined> {
    const session = this.#byId.get(id);
    if (session === undefined) return undefined;
    const nowMs = this.#services.host.clock.elapsedMs();
    if (nowMs - session.checkedAtMs >= RECHECK_MS) {
      session.checkedAtMs = nowMs;
      session.isValid = this.verify(session.credentials).then((proven) => proven?.principal === session.principal);
    }
    if (nowMs < session.endsAtMs && (await session.isValid)) return session.principal;
    this.end(id);
    return undefined;
  }

  end(id: string): void {
    this.#byId.delete(id);
  }
}
