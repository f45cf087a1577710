import type { TlsAccess } from "../../base/network.ts";
import type { SaslOptions } from "../../security/sasl/login-options.ts";
import { hasCode, invalidArgument } from "../errors.ts";
import { type Login, loginFor, type LoginHost } from "./login.ts";

export interface SecurityOptions {
  /** Encrypts. `true` trusts the authorities that Node trusts. */
  readonly tls?: boolean | TlsAccess;
  readonly sasl?: SaslOptions;
}

/** What connections are opened with. */
export interface Security {
  /** A function, so that printing a client shows no key, and so that a broker's follows its reloads. */
  readonly tls?: () => TlsAccess | undefined;
  readonly login?: Login;
}

const TLS_OPTIONS: readonly string[] = [
  "ca",
  "cert",
  "key",
  "passphrase",
  "keyStore",
  "trustStore",
  "protocols",
  "cipherSuites",
  "verifyHostname",
] satisfies (keyof TlsAccess)[];

export function securityOf(host: LoginHost, { tls = false, sasl }: SecurityOptions): Security {
  if (typeof tls !== "boolean" && (typeof tls !== "object" || tls === null)) {
    throw invalidArgument("tls must be true, false or an object.");
  }
  const unknown = Object.keys(tls).find((name) => !TLS_OPTIONS.includes(name));
  if (unknown !== undefined) throw invalidArgument(`tls has no option ${unknown}. It has ${TLS_OPTIONS.join(", ")}.`);
  const access = tls === true ? {} : tls || undefined;
  return { tls: () => access, login: sasl === undefined ? undefined : loginFor(host, sasl) };
}

/** Whether one broker's answer is enough: the others would say the same. */
export function isSecurityFailure(error: unknown): boolean {
  return hasCode(error, "SASL_AUTHENTICATION_FAILED", "UNSUPPORTED_SASL_MECHANISM", "TOKEN_UNAVAILABLE");
}
