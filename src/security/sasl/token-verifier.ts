import type { JWTPayload, JWTVerifyGetKey, JWTVerifyOptions } from "jose";
import { KIB, NO_BYTES } from "../../base/bytes.ts";
import { Slots } from "../../base/concurrency.ts";
import { systemCode } from "../../base/errors.ts";
import { type Identity, principalOf } from "./identity.ts";
import type { KeySet, KeySetHost } from "./key-set.ts";
import { unescapeName } from "./scram.ts";
import { ACTS_FOR_ANOTHER, MALFORMED, refused, type Verifier } from "./verifier.ts";

export interface TokenRules {
  /** Undefined accepts any. */
  readonly issuer: string | undefined;
  readonly audiences: readonly string[] | undefined;
  readonly skewSeconds: number;
  readonly subjectClaim: string;
}

const MAX_TOKEN_BYTES = 128 * KIB;
const INVALID_TOKEN = '{"status":"invalid_token"}';
const NO_MATCHING_KEY = "ERR_JWKS_NO_MATCHING_KEY";
const UNSIGNED = "its token is not signed with a public-key algorithm";

/** By the library's codes, since its messages can quote the token. */
const REASONS: Record<string, string> = {
  ERR_JWT_EXPIRED: "its token has expired",
  ERR_JWS_SIGNATURE_VERIFICATION_FAILED: "its token's signature is wrong",
  ERR_JOSE_NOT_SUPPORTED: UNSIGNED,
  ERR_JWKS_MULTIPLE_MATCHING_KEYS: "its token does not say which key signed it",
  [NO_MATCHING_KEY]: "its token is signed with an unknown key",
};

/** Signatures are checked on the threads that also sync the disk, so they take only one. */
const checks = new Slots(1);

/** OAUTHBEARER (RFC 7628), for JSON Web Tokens that are signed with a key of the set. */
export function tokenVerifier({ clock }: KeySetHost, keys: KeySet, rules: TokenRules): Verifier {
  /** The claims, or the library's error. */
  async function verify(token: string, key: JWTVerifyGetKey): Promise<JWTPayload | Error> {
    const { jwtVerify } = await import("jose");
    const options: JWTVerifyOptions = {
      issuer: rules.issuer,
      audience: rules.audiences && [...rules.audiences],
      clockTolerance: rules.skewSeconds,
      currentDate: new Date(clock.nowMs()),
      requiredClaims: ["exp"],
    };
    return checks.run(() =>
      jwtVerify(token, key, options).then(
        ({ payload }) => payload,
        (error: Error) => error,
      ),
    );
  }

  /** The identity, or why the token is refused. */
  async function identify(token: string): Promise<Identity | string> {
    if (token.length > MAX_TOKEN_BYTES) return `its token is longer than ${MAX_TOKEN_BYTES} bytes`;
    let claims = await verify(token, await keys.current());
    if (claims instanceof Error && systemCode(claims) === NO_MATCHING_KEY) {
      claims = await verify(token, await keys.renewed());
    }
    if (claims instanceof Error) {
      const { claim } = claims as { claim?: string };
      return REASONS[systemCode(claims) ?? ""] ?? (claim ? badClaim(claim) : "its token is not a valid JWT");
    }
    const subject = claims[rules.subjectClaim];
    if (typeof subject !== "string" || subject.trim() === "") return badClaim(rules.subjectClaim);
    // A token that only the allowance for clocks lets in lasts as long as that does.
    const expiresAtMs = claims.exp! * 1000;
    const graceMs = expiresAtMs > clock.nowMs() ? 0 : rules.skewSeconds * 1000;
    return { principal: principalOf(subject.trim()), expiresAtMs: expiresAtMs + graceMs };
  }

  return {
    async checkToken(token) {
      const identity = await identify(token).catch(() => undefined);
      return typeof identity === "object" ? identity : undefined;
    },
    async examine(message) {
      const [header = "", ...pairs] = message.toString().split("\x01", 256);
      const [isHeader, actsFor] = /^n,(?:a=([^,]*))?,$/.exec(header) ?? [];
      const token = pairs.map((pair) => /^auth=bearer +(\S+)$/i.exec(pair)?.[1]).find(Boolean);
      if (isHeader === undefined || token === undefined) return refused("OAUTHBEARER", MALFORMED);
      const identity = await identify(token);
      if (typeof identity === "string") {
        return { kind: "refused", reason: identity, message: INVALID_TOKEN, challenge: Buffer.from(INVALID_TOKEN) };
      }
      if (actsFor && principalOf(unescapeName(actsFor) ?? "") !== identity.principal) {
        return refused("OAUTHBEARER", ACTS_FOR_ANOTHER);
      }
      return { kind: "accepted", token: NO_BYTES, identity };
    },
  };
}

function badClaim(claim: string): string {
  return `its token's ${claim} claim is missing or not accepted`;
}
