import type { MaybePromise } from "../../base/maybe-promise.ts";
import type { Identity } from "./identity.ts";
import type { Mechanism } from "./mechanisms.ts";

export interface Refused {
  readonly kind: "refused";
  /** For the log. It quotes nothing that the client sent, but for the name of a user who exists. */
  readonly reason: string;
  /** For the client, which is not told whether the user exists. */
  readonly message: string;
  /** Sent first, as if all were well. The client's answer gets the failure (RFC 7628). */
  readonly challenge?: Buffer;
}

export type Step =
  | { readonly kind: "challenge"; readonly token: Buffer; readonly next: Examine }
  | { readonly kind: "accepted"; readonly token: Buffer; readonly identity: Identity }
  | Refused;

/** Takes the client's next token. It throws if it cannot tell just now. */
export type Examine = (token: Buffer) => MaybePromise<Step>;

/** The broker's side of one mechanism on one listener. */
export interface Verifier {
  readonly examine: Examine;
  checkPassword?(user: string, password: string): MaybePromise<Identity | undefined>;
  checkToken?(token: string): Promise<Identity | undefined>;
}

export function refused(mechanism: Mechanism, reason: string): Refused {
  return { kind: "refused", reason, message: `Authentication failed: the ${mechanism} credentials are not valid.` };
}

export const ACTS_FOR_ANOTHER = "it asked to act for another user";
export const MALFORMED = "its message is malformed";
export const UNKNOWN_USER = "there is no such user";

export function wrongPassword(user: string): string {
  return `the password of ${JSON.stringify(user)} is wrong`;
}
