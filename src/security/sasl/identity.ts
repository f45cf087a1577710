/** Whom a password or a token proved somebody to be. */
export interface Identity {
  /** Such as `User:alice`. */
  readonly principal: string;
  /** Wall-clock time. */
  readonly expiresAtMs?: number;
}

/** Checks credentials that come by another way than a Kafka connection, by the mechanisms that any listener has on. */
export interface Authenticator {
  checkPassword(user: string, password: string): Promise<Identity | undefined>;
  checkToken(token: string): Promise<Identity | undefined>;
}

/** That of a broker with no SASL listener. */
export const NO_AUTHENTICATOR: Authenticator = {
  checkPassword: () => Promise.resolve(undefined),
  checkToken: () => Promise.resolve(undefined),
};

export function principalOf(user: string): string {
  return `User:${user}`;
}
