import type { Services } from "../api/services.ts";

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

  constructor(services: Services) {
    this.#services = services;
  }

  /** Whom the credentials prove. A failure is slow. */
  async verify(credentials: Credentials): Promise<string | undefined> {
    const { authenticator, host } = this.#services;
    const proven = await ("token" in credentials
      ? authenticator.checkToken(credentials.token)
      : authenticator.checkPassword(credentials.user, credentials.password));
    if (proven === undefined) await new Promise<void>((resolve) => host.clock.after(FAILURE_DELAY_MS, resolve));
    return proven?.principal;
  }

  /** Returns the secret that stands for the session. */
  open(principal: string, credentials: Credentials): string {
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
    this.#byId.set(id, { principal, credentials, endsAtMs: nowMs + LIFETIME_MS, checkedAtMs: nowMs, isValid });
    return id;
  }

  async principalOf(id: string): Promise<string | undefined> {
    const session = this.#byId.get(id);
    if (session === undefined) return undefined;
    const nowMs = this.#services.host.clock.elapsedMs();
    if (nowMs - session.checkedAtMs >= RECHECK_MS) {
      session.checkedAtMs = nowMs;
      session.isValid = this.verify(session.credentials).then((principal) => principal === session.principal);
    }
    if (nowMs < session.endsAtMs && (await session.isValid)) return session.principal;
    this.end(id);
    return undefined;
  }

  end(id: string): void {
    this.#byId.delete(id);
  }
}
