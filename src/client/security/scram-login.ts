import type { Host } from "../../base/host.ts";
import { MAX_ITERATIONS, MIN_ITERATIONS, type ScramMechanism } from "../../security/sasl/mechanisms.ts";
import { escapeName, isSame, keysOf, mask, NONCE_BYTES, saltPassword, sign } from "../../security/sasl/scram.ts";
import { TailraceError } from "../errors.ts";
import type { Conversation } from "./conversation.ts";

/** RFC 5802. The key is derived once for each salt, not for each connection. */
export function scramLogin(
  host: Pick<Host, "randomBytes">,
  mechanism: ScramMechanism,
  username: string,
  password: string,
): Conversation {
  let last: { recipe: string; salted: Promise<Buffer> } | undefined;
  return async (send) => {
    const ownNonce = host.randomBytes(NONCE_BYTES).toString("hex");
    const bare = `n=${escapeName(username)},r=${ownNonce}`;
    const challenge = await send(`n,,${bare}`);
    const [, nonce, recipe = "", salt = "", count] = /^r=([^,]+),(s=([^,]*),i=(\d+))(?:,|$)/.exec(challenge) ?? [];
    if (!nonce?.startsWith(ownNonce)) throw distrust("sent a challenge that does not answer ours");
    const iterations = Number(count);
    if (iterations < MIN_ITERATIONS || iterations > MAX_ITERATIONS) {
      throw distrust(`asked for ${iterations} iterations, outside ${MIN_ITERATIONS} to ${MAX_ITERATIONS}`);
    }
    if (last?.recipe !== recipe) {
      last = { recipe, salted: saltPassword(mechanism, password, Buffer.from(salt, "base64"), iterations) };
    }
    const { clientKey, storedKey, serverKey } = keysOf(mechanism, await last.salted);
    const unproved = `c=biws,r=${nonce}`;
    const transcript = `${bare},${challenge},${unproved}`;
    const proof = Buffer.from(mask(clientKey, sign(mechanism, storedKey, transcript))).toString("base64");
    const [, signature = ""] = /^v=([^,]+)/.exec(await send(`${unproved},p=${proof}`)) ?? [];
    if (!isSame(Buffer.from(signature, "base64"), sign(mechanism, serverKey, transcript))) {
      throw distrust("did not prove that it knows the password");
    }
  };
}

function distrust(deed: string): TailraceError {
  return new TailraceError("SASL_AUTHENTICATION_FAILED", `SCRAM failed: the broker ${deed}.`);
}
