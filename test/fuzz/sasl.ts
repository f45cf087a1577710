// The parsers of SASL's messages, on both sides, and of the settings that hold users.
import assert from "node:assert/strict";
import { generateKeyPairSync, sign } from "node:crypto";
import { TailraceError } from "../../src/client/errors.ts";
import { scramLogin } from "../../src/client/security/scram-login.ts";
import { parseInitialUsers } from "../../src/security/sasl/initial-users.ts";
import { parseJaas } from "../../src/security/sasl/jaas.ts";
import { KeySet } from "../../src/security/sasl/key-set.ts";
import { plainVerifier } from "../../src/security/sasl/plain-verifier.ts";
import { scramVerifier } from "../../src/security/sasl/scram-verifier.ts";
import { credentialOf, saltPassword } from "../../src/security/sasl/scram.ts";
import { tokenVerifier } from "../../src/security/sasl/token-verifier.ts";
import type { Examine, Step } from "../../src/security/sasl/verifier.ts";
import type { Random } from "../simulation/world/random.ts";
import { withinCpuLimit } from "./cpu-limit.ts";
import { damaged, garbled } from "./damage.ts";

const SCRAM = "SCRAM-SHA-256";
const NOW_MS = 1_800_000_000_000;

export function spoilt(random: Random, text: string): Buffer {
  return random.chance(0.7) ? Buffer.from(garbled(random, text)) : damaged(random, Buffer.from(text));
}

async function inLinearTime(count: number, attempt: () => unknown): Promise<number> {
  for (let index = 0; index < count; index++) await withinCpuLimit(`Input ${index}`, attempt);
  return count;
}

export function fuzzJaas(random: Random): Promise<number> {
  const lines = [
    'org.apache.kafka.common.security.plain.PlainLoginModule required username="a" password="b\\"c" user_a=b;',
    "ScramLoginModule /* one */ required \\\n username='a' // two\n password='\\101';",
  ];
  const users = 'SCRAM-SHA-256=[name=a,password="b,]"],SCRAM-SHA-512=[name=c,password=d,iterations=8192]';
  return inLinearTime(2000, () =>
    random.chance(0.7) ? parseJaas(garbled(random, random.pick(lines))) : parseInitialUsers(garbled(random, users)),
  );
}

/** A verifier never throws, and accepts nobody but Ada, and her only with her secret. */
export async function fuzzSasl(random: Random): Promise<number> {
  const host = { randomBytes: (sizeBytes: number) => random.bytes(sizeBytes) };
  const [salt, iterations] = [random.bytes(16), 4096];
  const saltedPassword = await saltPassword(SCRAM, "secret", salt, iterations);
  const credential = credentialOf(SCRAM, { salt, iterations, saltedPassword });
  const scram = scramVerifier(host, SCRAM, {
    find: (user) => (user === "ada" ? credential : undefined),
    secret: () => salt,
  });
  const logins = ["secret", "wrong"].map((password) => scramLogin(host, SCRAM, "ada", password));
  const plain = plainVerifier(new Map([["ada", "secret"]]));
  const { verifier: bearer, token, signed } = bearerOf();
  const check = (step: Step, knowsSecret: boolean) =>
    assert.ok(step.kind !== "accepted" || (knowsSecret && step.identity.principal === "User:ada"), "It was let in");

  const attempts = [
    async () => {
      const message = spoilt(random, "\0ada\0secret");
      check(await plain.examine(message), message.toString().endsWith("\0ada\0secret"));
    },
    async () => {
      const message = spoilt(random, `n,a=ada,\x01auth=Bearer ${token}\x01k=v\x01\x01`);
      check(await bearer.examine(message), message.includes(signed));
    },
    async () => {
      const which = random.integer(0, 1);
      const maybeSpoilt = (text: string) => (random.chance(0.3) ? spoilt(random, text) : Buffer.from(text));
      let examine: Examine = scram.examine;
      await logins[which]!(async (text) => {
        const step = await examine(maybeSpoilt(text));
        check(step, which === 0);
        if (step.kind === "challenge") examine = step.next;
        return step.kind === "refused" ? "" : maybeSpoilt(step.token.toString()).toString();
      }).catch((error) => assert.ok(error instanceof TailraceError, error));
    },
  ];
  return inLinearTime(1000, () => random.pick(attempts)());
}

/** The key differs from run to run, and no outcome depends on it. */
function bearerOf() {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const parts = [{ alg: "EdDSA" }, { sub: "ada", exp: NOW_MS / 1000 + 60 }];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  let elapsedMs = 0;
  const host = {
    clock: { nowMs: () => NOW_MS, elapsedMs: () => (elapsedMs += 1000), after: (_, task) => task() },
    readUrl: async () => ({ status: 200, text: JSON.stringify({ keys: [publicKey.export({ format: "jwk" })] }) }),
  };
  const keys = new KeySet(host, { url: "file:///keys", refreshMs: 1e9, retryBackoffMs: 1, maxRetryBackoffMs: 1 });
  return {
    verifier: tokenVerifier(host, keys, { skewSeconds: 0, subjectClaim: "sub" }),
    signed,
    token: `${signed}.${sign(null, Buffer.from(signed), privateKey).toString("base64url")}`,
  };
}
