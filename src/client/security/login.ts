import type { Clock } from "../../base/clock.ts";
import type { Host } from "../../base/host.ts";
import { isReadableUrl, READABLE_URL } from "../../base/web.ts";
import type { SaslOptions } from "../../security/sasl/login-options.ts";
import { isMechanism, type Mechanism, MECHANISMS } from "../../security/sasl/mechanisms.ts";
import { invalidArgument } from "../errors.ts";
import type { Conversation } from "./conversation.ts";
import { scramLogin } from "./scram-login.ts";
import { tokenLogin } from "./token-login.ts";

export type LoginHost = Pick<Host, "randomBytes" | "readUrl"> & { readonly clock: Clock };

/** Shared by a client's connections. The secrets are in closures, so that printing a client shows none. */
export interface Login {
  readonly mechanism: Mechanism;
  /** Gets what one authentication needs. */
  begin(timeoutMs: number): Promise<Conversation>;
}

/** Throws INVALID_ARGUMENT, and never quotes a value. */
export function loginFor(host: LoginHost, options: SaslOptions): Login {
  check(options);
  const { mechanism } = options;
  if (options.mechanism === "OAUTHBEARER") return { mechanism, begin: tokenLogin(host, options) };
  const { username, password } = options;
  const conversation: Conversation =
    options.mechanism === "PLAIN"
      ? (send) => send(`\0${username}\0${password}`)
      : scramLogin(host, options.mechanism, username, password);
  return { mechanism, begin: () => Promise.resolve(conversation) };
}

function check(options: SaslOptions): void {
  if (!isMechanism(options?.mechanism))
    throw invalidArgument(`sasl.mechanism must be one of ${MECHANISMS.join(", ")}.`);
  const allow = (...names: string[]): void => {
    const unknown = Object.keys(options).find((name) => name !== "mechanism" && !names.includes(name));
    if (unknown !== undefined) throw invalidArgument(`sasl has no option ${unknown} here. It has ${names.join(", ")}.`);
  };
  const needText = (name: string, value: unknown): void => {
    if (typeof value === "string" && value !== "" && !value.includes("\0")) return;
    throw invalidArgument(`sasl.${name} must be a string that is not empty and has no NUL.`);
  };
  if (options.mechanism !== "OAUTHBEARER") {
    allow("username", "password");
    needText("username", options.username);
    return needText("password", options.password);
  }
  for (const [name, value] of Object.entries(options.extensions ?? {})) {
    if (/^[a-z]+$/i.test(name) && name !== "auth" && /^[ -~\t\r\n]+$/.test(value)) continue;
    throw invalidArgument("Each of sasl.extensions needs a name of letters, other than auth, and a value in ASCII.");
  }
  if ("token" in options) {
    if (typeof options.token !== "function") throw invalidArgument("sasl.token must be a function that gives a token.");
    return allow("token", "extensions");
  }
  allow("token", "tokenEndpoint", "clientId", "clientSecret", "scope", "tls", "extensions");
  if (!isReadableUrl(options.tokenEndpoint)) {
    throw invalidArgument(`OAUTHBEARER needs sasl.token, or sasl.tokenEndpoint with ${READABLE_URL}.`);
  }
  if (new URL(options.tokenEndpoint).protocol === "file:") return;
  needText("clientId", options.clientId);
  needText("clientSecret", options.clientSecret);
}
