import { createHmac } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { Client } from "../../src/client.ts";
import { certificatePath, tlsOptions } from "../support/certificates.ts";
import { temporaryFolder } from "../support/folder.ts";
import { base64Json, CLIENT_SECRET, newKey, startIdentityProvider } from "../support/identity-provider.ts";
import { bearerToken, logIn, OAUTH_MODULE } from "../support/sasl.ts";
import { ConnectionClosedError } from "../support/wire-client.ts";
import { startSite } from "./rig.ts";

const KEYS_URL = "sasl.oauthbearer.jwks.endpoint.url";
const seconds = (fromNow: number) => Math.floor(Date.now() / 1000) + fromNow;

async function start(settings: object = {}) {
  const site = await startSite({ "connection.failed.authentication.delay.ms": 0, ...settings });
  const accepts = async (token: string, actsFor?: string) => {
    const { error, authBytes } = await logIn(await site.open(), "OAUTHBEARER", bearerToken(token, actsFor));
    return error === 0 && authBytes.length === 0;
  };
  return { ...site, accepts };
}

test("a token must be signed by a known key, for us, and in time", async () => {
  const { provider, accepts, log } = await start();
  const claims = provider.token().split(".")[1];
  const symmetric = `${base64Json({ alg: "HS256", kid: "first" })}.${claims}`;
  const publicKey = provider.keys[0]!.publicKey.export({ type: "spki", format: "pem" });
  const refusals = [
    [`${base64Json({ alg: "none" })}.${claims}.`, "not signed"],
    [`${symmetric}.${createHmac("sha256", publicKey).update(symmetric).digest("base64url")}`, "not signed"],
    [provider.token({}, newKey("first")), "signature is wrong"],
    [provider.token({}, newKey("other")), "unknown key"],
    [provider.token({ iss: "https://else.test" }), "iss claim"],
    [provider.token({ aud: ["else"] }), "aud claim"],
    [provider.token({ aud: undefined }), "aud claim"],
    [provider.token({ exp: seconds(-40) }), "expired"],
    [provider.token({ exp: undefined }), "exp claim"],
    [provider.token({ nbf: seconds(600) }), "nbf claim"],
    [provider.token({ sub: " " }), "sub claim"],
    [provider.token({ sub: 7 }), "sub claim"],
    ["opaque", "not a valid JWT"],
  ] as const;
  for (const [token, reason] of refusals) {
    expect(await accepts(token), reason).toBe(false);
    expect(log.findLast((line) => line.startsWith("Refusing"))).toContain(reason);
  }
  expect(await accepts(provider.token(), "a=bob")).toBe(false);
  expect(await accepts(provider.token(), "a=olivia")).toBe(true);
  expect(await accepts(provider.token({ exp: seconds(-1), nbf: seconds(20), aud: ["else", "other"] }))).toBe(true);
});

test("a new key is found at once, with one read for many who ask", async () => {
  const { provider, accepts } = await start();
  const old = provider.token();
  expect(await accepts(old)).toBe(true);
  provider.keys = [newKey("second")];
  expect(await Promise.all(Array.from({ length: 10 }, () => accepts(provider.token())))).not.toContain(false);
  expect(provider.requests.length).toBeLessThanOrEqual(4);
  expect(await accepts(old)).toBe(false);
});

test("a withdrawn key is refused after a refresh, and the last keys outlive the provider", async () => {
  const { provider, accepts, log } = await start({ "sasl.oauthbearer.jwks.endpoint.refresh.ms": 1 });
  const old = provider.token();
  expect(await accepts(old)).toBe(true);
  provider.isDown = true;
  await vi.waitFor(
    async () => expect([await accepts(old), log.join()]).toEqual([true, expect.stringContaining("status 503")]),
    20_000,
  );
  Object.assign(provider, { isDown: false, keys: [newKey("second")] });
  await vi.waitFor(async () => expect(await accepts(old)).toBe(false), 20_000);
});

test("with no keys yet, a client is dropped without a verdict, and so tries again", async () => {
  const { provider, accepts } = await start();
  provider.isDown = true;
  await expect(accepts(provider.token())).rejects.toThrow(ConnectionClosedError);
  provider.isDown = false;
  await vi.waitFor(async () => expect(await accepts(provider.token())).toBe(true), 20_000);
});

test("keys come from a file, and the user from any claim", async () => {
  const path = join(temporaryFolder(), "key set.json");
  const settings = { [KEYS_URL]: String(pathToFileURL(path)), "sasl.oauthbearer.sub.claim.name": "email" };
  await expect(start(settings)).rejects.toThrow("ENOENT");
  writeFileSync(path, "[]");
  await expect(start(settings)).rejects.toThrow("not a JSON Web Key Set");
  const key = newKey("filed");
  writeFileSync(
    path,
    `\uFEFF${JSON.stringify({ keys: [{ ...key.publicKey.export({ format: "jwk" }), kid: key.kid }] })}`,
  );
  const { broker, provider } = await start(settings);
  const { authenticator } = broker.inside.services;
  const exp = seconds(100);
  expect(await authenticator.checkToken(provider.token({ email: "o@x", exp }, key))).toEqual({
    principal: "User:o@x",
    expiresAtMs: exp * 1000,
  });
  expect(await authenticator.checkToken(provider.token({}, key))).toBeUndefined();
});

test("a provider on https is trusted only by the authority that is named", async () => {
  const provider = await startIdentityProvider(tlsOptions("broker"));
  onTestFinished(() => void provider.stop());
  const distrusting = await start(provider.settings);
  await expect(distrusting.accepts(provider.token())).rejects.toThrow(ConnectionClosedError);
  expect(distrusting.log.join()).toContain("certificate");

  const jaas = `${OAUTH_MODULE} required ssl.truststore.location="${certificatePath("ca.pem")}";`;
  const { bootstrap } = await start({
    ...provider.settings,
    "listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config": jaas,
  });
  const listTopics = (tls?: object) => {
    const sasl = {
      mechanism: "OAUTHBEARER",
      tokenEndpoint: provider.tokenUrl,
      clientId: "a",
      clientSecret: CLIENT_SECRET,
      tls,
    } as const;
    const client = new Client({ bootstrap, sasl, retryTimeoutMs: 0 });
    return client.admin.listTopics().finally(() => client.close());
  };
  await expect(listTopics()).rejects.toMatchObject({ code: "TOKEN_UNAVAILABLE" });
  expect(await listTopics(tlsOptions())).toEqual([]);
});

test("a client gets a new token for the session that follows its old one's", async () => {
  const { bootstrap, provider } = await start();
  provider.lifeSeconds = 2;
  const sasl = {
    mechanism: "OAUTHBEARER",
    tokenEndpoint: provider.tokenUrl,
    clientId: "a",
    clientSecret: CLIENT_SECRET,
  } as const;
  const client = new Client({ bootstrap, sasl });
  onTestFinished(() => client.close());
  while (provider.requests.filter((it) => it.startsWith("/token")).length < 3) {
    expect(await client.admin.listTopics()).toEqual([]);
    await sleep(50);
  }
});

test("a client does not keep a token that was refused", async () => {
  const { bootstrap, provider } = await start();
  const sasl = {
    mechanism: "OAUTHBEARER",
    tokenEndpoint: provider.tokenUrl,
    clientId: "a",
    clientSecret: CLIENT_SECRET,
  } as const;
  const client = new Client({ bootstrap, sasl });
  onTestFinished(() => client.close());
  vi.spyOn(provider, "token").mockReturnValueOnce(provider.token({}, newKey("first")));
  await expect(client.admin.listTopics()).rejects.toMatchObject({ code: "SASL_AUTHENTICATION_FAILED" });
  await vi.waitFor(() => client.admin.listTopics(), 20_000);
});
