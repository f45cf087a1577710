import { AccessError, type EtcdAccess, KeyValueError } from "../../base/key-value.ts";
import { realClock } from "../clock.ts";
import { Code, type Endpoint, EtcdRefusal } from "./endpoint.ts";

const SIGN_IN_DEADLINE_MS = 5000;
/** Checking a password is slow on purpose, so calls share a sign-in; but not for long, as an election can swallow it. */
const SIGN_IN_SHARED_MS = 500;
/** A token has run out, users or roles have changed since it was made, or authentication has been turned on. */
const STALE_TOKEN = /invalid auth token|revision of auth store is old|user name is empty/;
const DENIED = /permission denied|authentication failed|user name is empty/;

interface Session {
  readonly token?: string;
}

/** An endpoint, and our standing with it. */
export class Member {
  readonly endpoint: Endpoint;
  readonly #user: EtcdAccess["user"];
  /** It has no token if etcd wants none. */
  #session: Session | undefined;
  #signingIn: { readonly session: Promise<Session>; readonly sinceMs: number } | undefined;

  constructor(endpoint: Endpoint, user: EtcdAccess["user"]) {
    this.endpoint = endpoint;
    this.#user = user;
    if (user === undefined) this.#session = {};
  }

  /** As the endpoint's, signed in. A token that has run out is replaced. */
  async *post(path: string, body: string, signal: AbortSignal): AsyncGenerator {
    for (let mayRenew = this.#user !== undefined; ; mayRenew = false) {
      let session = this.#session;
      try {
        session ??= await this.#newSession();
        return yield* this.endpoint.post(path, body, session.token, signal);
      } catch (error) {
        if (!(error instanceof EtcdRefusal)) throw error;
        if (!mayRenew || !STALE_TOKEN.test(error.message)) {
          throw DENIED.test(error.message) ? new AccessError(error.message) : error;
        }
        if (this.#session === session) this.#session = this.#signingIn = undefined;
      }
    }
  }

  /** The reply's one message. */
  async call(path: string, body: string, signal: AbortSignal): Promise<unknown> {
    return onlyMessage(this.post(path, body, signal), this.endpoint);
  }

  async #newSession(): Promise<Session> {
    const nowMs = realClock.elapsedMs();
    if (this.#signingIn === undefined || nowMs - this.#signingIn.sinceMs > SIGN_IN_SHARED_MS) {
      this.#signingIn = { session: this.#signIn(), sinceMs: nowMs };
    }
    return (this.#session = await this.#signingIn.session);
  }

  async #signIn(): Promise<Session> {
    const deadline = AbortSignal.timeout(SIGN_IN_DEADLINE_MS);
    try {
      const reply = this.endpoint.post("auth/authenticate", JSON.stringify(this.#user), undefined, deadline);
      return (await onlyMessage(reply, this.endpoint)) as Session;
    } catch (error) {
      // As etcd's own client does, so that brokers can be given a user before authentication is turned on.
      if (error instanceof EtcdRefusal && error.code === Code.FAILED_PRECONDITION) return {};
      throw error;
    }
  }
}

/** Reads to the end, so that the connection can be used again. */
async function onlyMessage(reply: AsyncGenerator, { url }: Endpoint): Promise<unknown> {
  let last: unknown;
  for await (const message of reply) last = message;
  if (last === undefined) throw new KeyValueError(`${url} gave an empty answer`);
  return last;
}
