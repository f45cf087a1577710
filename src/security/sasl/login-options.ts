import type { TlsAccess } from "../../base/tls.ts";
import type { ScramMechanism } from "./mechanisms.ts";

export interface PasswordLogin {
  readonly mechanism: "PLAIN" | ScramMechanism;
  readonly username: string;
  readonly password: string;
}

interface BearerLogin {
  readonly mechanism: "OAUTHBEARER";
  /** Sent beside the token (KIP-342). */
  readonly extensions?: Readonly<Record<string, string>>;
}

export interface TokenLogin extends BearerLogin {
  /** Called each time that a connection authenticates. */
  readonly token: () => string | Promise<string>;
}

/** OAuth's client credentials grant or, with a `file:` URL, a file that holds the token. */
export interface EndpointLogin extends BearerLogin {
  readonly tokenEndpoint: string;
  readonly clientId?: string;
  readonly clientSecret?: string;
  readonly scope?: string;
  /** For the endpoint, where Node's authorities will not do. */
  readonly tls?: TlsAccess;
}

/** How a client proves who it is. */
export type SaslOptions = PasswordLogin | TokenLogin | EndpointLogin;
