import { AccessError, type EtcdAccess, KeyValueError } from "../../base/key-value.ts";
import { Code, type Endpoint, EtcdRefusal } from "./endpoint.ts";

/** Checking a password is slow on purpose. */
const SIGN_IN_DEADLINE_MS = 5000;
/** The second comes when users or roles have changed since the token was made. */
const STALE_TOKEN = /invalid auth token|revision of auth store is old|user name is empty/;
const DENIED = /permission denied|authentication failed|user name is empty/;

/** An endpoint, and our standing with it. */
export class Member {
  readonly endpoint: Endpoint;
  readonly #user: EtcdAccess["user"];
  #token: Promise<string | undefined> | undefined;

  constructor(endpoint: Endpoint, user: EtcdAccess["user"]) {
    this.endpoint = endpoint;
    this.#user = user;
  }

  /** As the endpoint's, signed in. A token that has run out is replaced. */
  async *post(path: string, body: string, signal: AbortSignal): AsyncGenerator {
    for (let mayRenew = this.#user !== undefined; ; mayRenew = false) {
      const token = (this.#token ??= this.#signIn());
      try {
        return yield* this.endpoint.post(path, body, await token, signal);
      } catch (error) {
        if (!(error instanceof EtcdRefusal)) throw error;
        const isStale = STALE_TOKEN.test(error.message);
        if (isStale && this.#token === token) this.#token = undefined;
        if (!isStale || !mayRenew) throw DENIED.test(error.message) ? new AccessError(error.message) : error;
      }
    }
  }

  /** The reply's one message. */
  async call(path: string, body: string, signal: AbortSignal): Promise<unknown> {
    return onlyMessage(this.post(path, body, signal), this.endpoint);
  }

  async #signIn(): Promise<string | undefined> {
    if (this.#user === undefined) return undefined;
    const deadline = AbortSignal.timeout(SIGN_IN_DEADLINE_MS);
    try {
      const reply = this.endpoint.post("auth/authenticate", JSON.stringify(this.#user), undefined, deadline);
      return ((await onlyMessage(reply, this.endpoint)) as { token: string }).token;
    } catch (error) {
      // As etcd's own client does, so that brokers can be given a user before authentication is turned on.
      if (error instanceof EtcdRefusal && error.code === Code.FAILED_PRECONDITION) return undefined;
      this.#token = undefined;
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
