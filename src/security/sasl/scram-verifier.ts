import type { Host } from "../../base/host.ts";
import { principalOf } from "./identity.ts";
import { MIN_ITERATIONS, type ScramMechanism } from "./mechanisms.ts";
import {
  hash,
  isSame,
  keysOf,
  mask,
  NONCE_BYTES,
  SALT_BYTES,
  saltPassword,
  type ScramCredential,
  sign,
  unescapeName,
} from "./scram.ts";
import {
  ACTS_FOR_ANOTHER,
  MALFORMED,
  refused,
  type Step,
  UNKNOWN_USER,
  type Verifier,
  wrongPassword,
} from "./verifier.ts";

export interface ScramBook {
  readonly find: (user: string, mechanism: ScramMechanism) => ScramCredential | undefined;
  /** The same on every broker and after every restart, and unknown to clients. */
  readonly secret: () => Buffer;
}

/** Far more than names and nonces need. It bounds what an exchange under way holds. */
const MAX_MESSAGE_BYTES = 8192;
const CLIENT_FIRST = /^[ny],(?:a=([^,]*))?,(n=([^,]+),r=([!-+\--~]+)(,.*)?)$/s;
const CLIENT_FINAL = /^(c=[^,]+,r=([^,]+)(?:,.*)?),p=([^,]+)$/s;

function parse(pattern: RegExp, token: Buffer): (string | undefined)[] {
  return (token.length <= MAX_MESSAGE_BYTES && pattern.exec(token.toString())) || [];
}

/** RFC 5802, without channel binding. An exchange derives no key: that is the client's work. */
export function scramVerifier(
  host: Pick<Host, "randomBytes">,
  mechanism: ScramMechanism,
  { find, secret }: ScramBook,
): Verifier {
  /** A user who does not exist gets a steady salt too, and the same steps, so that a stranger learns no names. */
  function credentialOrDecoy(user: string): ScramCredential & { readonly isDecoy?: true } {
    const made = sign(mechanism, secret(), user);
    const salt = made.subarray(0, SALT_BYTES);
    return (
      find(user, mechanism) ?? { salt, iterations: MIN_ITERATIONS, storedKey: made, serverKey: made, isDecoy: true }
    );
  }

  function examine(token: Buffer): Step {
    const [, actsFor, bare, name, clientNonce, extensions] = parse(CLIENT_FIRST, token);
    const user = name && unescapeName(name);
    if (!user) return refused(mechanism, MALFORMED);
    if (actsFor && actsFor !== name) return refused(mechanism, ACTS_FOR_ANOTHER);
    if (/,tokenauth=true(,|$)/i.test(extensions ?? "")) return refused(mechanism, "it offered a delegation token");
    const credential = credentialOrDecoy(user);
    const nonce = clientNonce + host.randomBytes(NONCE_BYTES).toString("hex");
    const challenge = `r=${nonce},s=${credential.salt.toString("base64")},i=${credential.iterations}`;

    const next = (final: Buffer): Step => {
      const [, unproved, echoed, proof] = parse(CLIENT_FINAL, final);
      // Before 2.6.1, librdkafka puts its own part of the nonce in twice.
      if (proof === undefined || (echoed !== nonce && echoed !== clientNonce + nonce)) {
        return refused(mechanism, MALFORMED);
      }
      // The password may have been changed or removed since the challenge.
      const current = credentialOrDecoy(user);
      const transcript = `${bare},${challenge},${unproved}`;
      const clientKey = mask(Buffer.from(proof, "base64"), sign(mechanism, current.storedKey, transcript));
      if (!isSame(hash(mechanism, clientKey), current.storedKey) || current.isDecoy) {
        return refused(mechanism, current.isDecoy ? UNKNOWN_USER : wrongPassword(user));
      }
      const signature = sign(mechanism, current.serverKey, transcript).toString("base64");
      return { kind: "accepted", token: Buffer.from(`v=${signature}`), identity: { principal: principalOf(user) } };
    };
    return { kind: "challenge", token: Buffer.from(challenge), next };
  }

  return {
    examine,
    async checkPassword(user, password) {
      const { salt, iterations, storedKey, isDecoy } = credentialOrDecoy(user);
      const keys = keysOf(mechanism, await saltPassword(mechanism, password, salt, iterations));
      return isSame(keys.storedKey, storedKey) && !isDecoy ? { principal: principalOf(user) } : undefined;
    },
  };
}
