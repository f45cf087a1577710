import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { scramLogin } from "../../src/client/security/scram-login.ts";

test.each<[string, (nonce: string) => string, string]>([
  ["did not prove", (nonce) => `r=${nonce}x,s=c2FsdA==,i=4096`, `v=${Buffer.alloc(32).toString("base64")}`],
  ["did not prove", (nonce) => `r=${nonce}x,s=c2FsdA==,i=4096`, ""],
  ["does not answer ours", () => "r=other,s=c2FsdA==,i=4096", ""],
  ["1 iterations", (nonce) => `r=${nonce}x,s=c2FsdA==,i=1`, ""],
  ["2000000000 iterations", (nonce) => `r=${nonce}x,s=c2FsdA==,i=2000000000`, ""],
])("the client gives up on a broker: %s", async (reason, challengeFor, verdict) => {
  const converse = scramLogin({ randomBytes }, "SCRAM-SHA-256", "sam", "password");
  const broker = async (token: string) => (token.startsWith("n,") ? challengeFor(token.split(",r=")[1]!) : verdict);
  await expect(converse(broker)).rejects.toMatchObject({
    code: "SASL_AUTHENTICATION_FAILED",
    message: expect.stringContaining(reason),
  });
});
