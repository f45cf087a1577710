import { NO_BYTES } from "../../base/bytes.ts";
import { type Identity, principalOf } from "./identity.ts";
import { hash, isSame } from "./scram.ts";
import { ACTS_FOR_ANOTHER, MALFORMED, refused, UNKNOWN_USER, type Verifier, wrongPassword } from "./verifier.ts";

/** Digests are compared, so that the time tells neither a password's length nor whether its user exists. */
const digestOf = (password: string): Buffer => hash("SCRAM-SHA-256", password);

/** RFC 4616. */
export function plainVerifier(passwords: ReadonlyMap<string, string>): Verifier {
  const digests = new Map([...passwords].map(([user, password]) => [user, digestOf(password)]));
  const nobody = Buffer.alloc(digestOf("").length);
  const checkPassword = (user: string, password: string): Identity | undefined =>
    isSame(digestOf(password), digests.get(user) ?? nobody) ? { principal: principalOf(user) } : undefined;
  return {
    checkPassword,
    examine(token) {
      const [actsFor, user, password, extra] = token.toString().split("\0", 4);
      if (!user || !password || extra !== undefined) return refused("PLAIN", MALFORMED);
      const identity = checkPassword(user, password);
      if (identity === undefined) return refused("PLAIN", digests.has(user) ? wrongPassword(user) : UNKNOWN_USER);
      if (actsFor !== "" && actsFor !== user) return refused("PLAIN", ACTS_FOR_ANOTHER);
      return { kind: "accepted", token: NO_BYTES, identity };
    },
  };
}
