import { chmodSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { startCluster } from "../../src/index.ts";
import { decodeRecords, encodeRecords } from "../../src/metadata/encoding.ts";
import { WritableImage } from "../../src/metadata/image.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { AlterUserScramCredentials } from "../../src/protocol/messages/alter-user-scram-credentials.ts";
import { ApiVersions } from "../../src/protocol/messages/api-versions.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { SaslHandshake } from "../../src/protocol/messages/sasl-handshake.ts";
import { temporaryFolder } from "../support/folder.ts";
import { CLIENT_SECRET } from "../support/identity-provider.ts";
import {
  initialUser,
  logIn,
  passwordOf,
  plainToken,
  SCRAM_MODULE,
  scramFinal,
  scramFirst,
  sendToken,
} from "../support/sasl.ts";
import { clientAs, siteSettings, startSite } from "./rig.ts";

const REFUSED = { code: "SASL_AUTHENTICATION_FAILED" };

test("a client that does not finish logging in is closed in time, however busy it keeps", async () => {
  const { open, log } = await startSite({ "sasl.server.authentication.timeout.ms": 2500 });
  const done = await open();
  await logIn(done, "PLAIN", plainToken("alice"));
  const [silent, chatty, halfway] = [await open(), await open(), await open()];
  await halfway.call(SaslHandshake, 1, { mechanism: "PLAIN" });
  while (await chatty.call(ApiVersions, 0, {}).catch(() => false)) await sleep(50);
  await Promise.all([silent.closed, halfway.closed]);
  expect(log.filter((line) => line.includes("did not authenticate in 2500 ms"))).toHaveLength(3);
  expect((await done.call(Metadata, 12, { topics: [] })).brokers).toHaveLength(1);
});

test("the size limit holds only until the login, also for a request that is pipelined behind it", async () => {
  const { open, log } = await startSite({ "sasl.server.max.receive.size": 100 });
  await expect(logIn(await open(), "PLAIN", plainToken("alice", "x".repeat(100)))).rejects.toThrow("closed");
  expect(log.join()).toContain("sasl.server.max.receive.size is 100");
  const client = await open();
  const [, , { topics }] = await Promise.all([
    client.call(SaslHandshake, 1, { mechanism: "PLAIN" }),
    sendToken(client, plainToken("alice")),
    client.call(Metadata, 12, { topics: [{ name: "t".repeat(200) }], allowAutoTopicCreation: false }),
  ]);
  expect(topics).toHaveLength(1);
});

test("a failure is held back, and says the same of a wrong password and an unknown user", async () => {
  const { open } = await startSite({ "connection.failed.authentication.delay.ms": 300 });
  const startMs = performance.now();
  const wrong = await logIn(await open(), "PLAIN", plainToken("alice", "x"));
  expect(performance.now() - startMs).toBeGreaterThan(290);
  expect(await logIn(await open(), "PLAIN", plainToken("mallory"))).toEqual(wrong);
});

test("SCRAM does not tell whether a user exists, not even across a restart", async () => {
  const attempt = async ({ open }, user: string) => {
    const client = await open();
    const challenge = String((await logIn(client, "SCRAM-SHA-256", scramFirst(user))).authBytes);
    const verdict = await sendToken(client, scramFinal(user, "wrong", challenge));
    return { recipe: challenge.replace(/^r=[^,]+,/, ""), verdict };
  };
  const dataDir = temporaryFolder();
  const site = await startSite(initialUser("sam"), dataDir);
  const [real, absent, other] = await Promise.all(["sam", "tom", "tim"].map((user) => attempt(site, user)));
  expect(absent.verdict).toEqual(real.verdict);
  expect(absent.verdict.error).toBe(Errors.SASL_AUTHENTICATION_FAILED);
  for (const { recipe } of [real, absent]) expect(recipe).toMatch(/^s=[\w+/]{32},i=4096$/);
  expect(other.recipe).not.toBe(absent.recipe);
  await site.broker.stop();
  expect(await attempt(await startSite({}, dataDir), "tom")).toEqual(absent);
  expect((await attempt(await startSite(), "tom")).recipe).not.toBe(absent.recipe);
});

test("a session with no end can be renewed too, and a failed renewal ends it", async () => {
  const client = await (await startSite()).open();
  for (let i = 0; i < 3; i++) expect(await logIn(client, "PLAIN", plainToken("alice"))).toMatchObject({ error: 0 });
  expect(await logIn(client, "PLAIN", plainToken("alice", "x"))).toMatchObject({
    error: Errors.SASL_AUTHENTICATION_FAILED,
  });
  await client.closed;
});

test("SCRAM takes old librdkafka's doubled nonce and no other, and no password that changed meanwhile", async () => {
  const { open, bootstrap } = await startSite(initialUser("sam"));
  const attempt = async (echo: (nonce: string) => string, meanwhile = async () => {}) => {
    const client = await open();
    const challenge = String((await logIn(client, "SCRAM-SHA-256", scramFirst("sam"))).authBytes);
    await meanwhile();
    return (await sendToken(client, scramFinal("sam", passwordOf("sam"), challenge, echo))).error === 0;
  };
  expect(await attempt((nonce) => `clientnonce${nonce}`)).toBe(true);
  expect(await attempt(() => "clientnonce")).toBe(false);
  expect(await attempt(String, () => clientAs(bootstrap, "PLAIN", "alice").admin.setPassword("sam", "new"))).toBe(
    false,
  );
});

test("a credential that no password could match is refused", async () => {
  const client = await (await startSite()).open();
  await logIn(client, "PLAIN", plainToken("alice"));
  const good = {
    name: "good",
    mechanism: 1,
    iterations: 4096,
    salt: Buffer.alloc(8),
    saltedPassword: Buffer.alloc(32),
  };
  const bad = [
    { name: "a", saltedPassword: Buffer.alloc(0) },
    { name: "b", salt: Buffer.alloc(0) },
    { name: "c".repeat(513) },
  ];
  const upsertions = [good, ...bad.map((it) => ({ ...good, ...it }))];
  const { results } = await client.call(AlterUserScramCredentials, 0, { deletions: [], upsertions });
  expect(results.map(({ error }) => error)).toEqual([0, ...bad.map(() => Errors.UNACCEPTABLE_CREDENTIAL)]);
});

test("the first users are made once, in a file that only its owner reads", async () => {
  const dataDir = temporaryFolder();
  const first = await startSite(initialUser("sam"), dataDir);
  await clientAs(first.bootstrap, "SCRAM-SHA-512", "sam").admin.setPassword("sam", "changed");
  const { metadata } = first.broker.inside.services;
  const restored = new WritableImage();
  restored.reset(decodeRecords(encodeRecords((metadata.image as WritableImage).snapshot())));
  expect(restored.scramUsers.of("sam")).toEqual(metadata.image.scramUsers.of("sam"));
  expect(restored.scramUsers.secret).toEqual(metadata.image.scramUsers.secret);
  await first.broker.stop();
  const file = join(dataDir, "metadata/metadata.log");
  expect(statSync(file).mode & 0o777).toBe(0o600);

  chmodSync(file, 0o644);
  const { bootstrap } = await startSite(initialUser("sam"), dataDir);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  await expect(clientAs(bootstrap, "SCRAM-SHA-256", "sam").admin.listTopics()).rejects.toMatchObject(REFUSED);
  expect(await clientAs(bootstrap, "SCRAM-SHA-256", "sam", "changed").admin.listTopics()).toEqual([]);
});

test("a password is checked by every mechanism that is on", async () => {
  const { authenticator } = (await startSite(initialUser("sam"))).broker.inside.services;
  for (const user of ["alice", "sam"]) {
    expect(await authenticator.checkPassword(user, passwordOf(user))).toEqual({ principal: `User:${user}` });
    expect(await authenticator.checkPassword(user, "")).toBeUndefined();
  }
  expect(await authenticator.checkPassword("nobody", "")).toBeUndefined();
});

test.each([
  ["PLAIN", "alice"],
  ["SCRAM-SHA-512", "sam"],
  ["OAUTHBEARER", "olivia"],
])("brokers that log in to each other by %s replicate across sessions", async (mechanism, user) => {
  const { provider, settings } = await siteSettings();
  const cluster = await startCluster({
    config: {
      ...settings,
      ...initialUser("sam"),
      "sasl.mechanism.inter.broker.protocol": mechanism,
      "listener.name.sasl_plaintext.scram-sha-512.sasl.jaas.config": `${SCRAM_MODULE} required username="sam" password="${passwordOf("sam")}";`,
      "sasl.oauthbearer.token.endpoint.url": provider.tokenUrl,
      "sasl.oauthbearer.client.credentials.client.id": "olivia",
      "sasl.oauthbearer.client.credentials.client.secret": CLIENT_SECRET,
      "connections.max.reauth.ms": 500,
      "transaction.state.log.num.partitions": 1,
      "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
      "super.users": `User:bob;User:${user}`,
    },
  });
  onTestFinished(() => cluster.stop());
  const client = clientAs(cluster.bootstrap, "PLAIN", "bob");
  await client.admin.createTopics([{ name: "t", partitions: 3, configs: { "min.insync.replicas": "3" } }]);
  const producer = client.producer({ transactionalId: "x" });
  for (let round = 0; round < 4; round++) {
    await producer.transaction(async (transaction) => {
      await Promise.all([0, 1, 2].map((partition) => transaction.send({ topic: "t", partition, value: "v" })));
    });
    await sleep(300);
  }
  let count = 0;
  for await (const _ of client.consumer({ topics: ["t"] })) if (++count === 12) break;
  const [topic] = await client.admin.describeTopics(["t"]);
  expect(topic!.partitions.map(({ isr }) => isr.length)).toEqual([3, 3, 3]);
});
