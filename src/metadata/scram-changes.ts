import type { RequestOf } from "../protocol/api.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import type { AlterUserScramCredentials } from "../protocol/messages/alter-user-scram-credentials.ts";
import { MAX_ITERATIONS, MIN_ITERATIONS, scramMechanismOf } from "../security/sasl/mechanisms.ts";
import { credentialOf, KEY_BYTES } from "../security/sasl/scram.ts";
import type { MetadataImage } from "./image.ts";
import type { Decision } from "./records.ts";
import type { ScramRecord } from "./scram-users.ts";

type Request = RequestOf<typeof AlterUserScramCredentials>;
export type ScramChange = Request["deletions"][number] | Request["upsertions"][number];

/** With the two limits below, one request's records fit in one append. */
export const MAX_SCRAM_CHANGES = 1000;
const MAX_NAME_BYTES = 512;
const MAX_SALT_BYTES = 256;

const TWICE = new Refusal(Errors.DUPLICATE_RESOURCE, "The request changes this user more than once.");
const NOT_FOUND = new Refusal(Errors.RESOURCE_NOT_FOUND, "The user has no credential for that mechanism.");

function unacceptable(problem: string): Refusal {
  return new Refusal(Errors.UNACCEPTABLE_CREDENTIAL, problem);
}

/** The record that a change asks for, as far as can be told without the image. */
export function scramRecordOf(change: ScramChange): ScramRecord | Refusal {
  const { name: user } = change;
  if (user === "" || Buffer.byteLength(user) > MAX_NAME_BYTES) {
    return unacceptable(`A user's name must have 1 to ${MAX_NAME_BYTES} bytes.`);
  }
  const mechanism = scramMechanismOf(change.mechanism);
  if (mechanism === undefined)
    return new Refusal(Errors.UNSUPPORTED_SASL_MECHANISM, "There is no such SCRAM mechanism.");
  if (!("salt" in change)) return { type: "scram-credential", user, mechanism, credential: null };
  if (change.iterations < MIN_ITERATIONS || change.iterations > MAX_ITERATIONS) {
    return unacceptable(`The iterations must be from ${MIN_ITERATIONS} to ${MAX_ITERATIONS}.`);
  }
  if (change.salt.length === 0 || change.salt.length > MAX_SALT_BYTES) {
    return unacceptable(`The salt must have 1 to ${MAX_SALT_BYTES} bytes.`);
  }
  // No password would match any other, and an empty one would give keys that anybody can compute.
  if (change.saltedPassword.length !== KEY_BYTES[mechanism]) {
    return unacceptable(`The salted password must have ${KEY_BYTES[mechanism]} bytes.`);
  }
  return { type: "scram-credential", user, mechanism, credential: credentialOf(mechanism, change) };
}

/** Each user's outcome. As in Kafka, a request may change a user once, whatever the mechanisms. */
export function alterScramUsers(
  image: MetadataImage,
  asked: readonly (readonly [user: string, record: ScramRecord | Refusal])[],
): Decision<Map<string, ScramRecord | Refusal>> {
  const outcomes = new Map<string, ScramRecord | Refusal>();
  for (const [user, record] of asked) {
    const earlier = outcomes.get(user);
    if (earlier instanceof Refusal) continue;
    const isRemoval = !(record instanceof Refusal) && record.credential === null;
    const isMissing = isRemoval && !image.scramUsers.of(user)?.has(record.mechanism);
    outcomes.set(user, earlier !== undefined ? TWICE : isMissing ? NOT_FOUND : record);
  }
  return { records: [...outcomes.values()].flatMap((it) => (it instanceof Refusal ? [] : it)), result: outcomes };
}
