// The authorizer lets in only the expected principals, so each exchange also shows that the client got the right one.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Client } from "../../../src/client.ts";
import { startBroker } from "../../../src/index.ts";
import { SaslHandshake } from "../../../src/protocol/messages/sasl-handshake.ts";
import { SaslGate } from "../../../src/security/sasl/sasl-gate.ts";
import { SUBJECTS, tlsSettings } from "../../support/certificates.ts";
import { run } from "../../support/child.ts";
import { temporaryFolder } from "../../support/folder.ts";
import { type IdentityProvider, startIdentityProvider } from "../../support/identity-provider.ts";
import { freeAddresses, runKafkaTool } from "../../support/kafka.ts";
import { initialUser, passwordOf, saslSettings } from "../../support/sasl.ts";
import { javaSettings, LIBRARIES, librdkafkaSettings, type Security, startClients } from "./clients.ts";

const USERS = { PLAIN: "alice", "SCRAM-SHA-256": "sam", "SCRAM-SHA-512": "sam", OAUTHBEARER: "olivia" };
const login = (mechanism: keyof typeof USERS, password = passwordOf(USERS[mechanism])) => ({
  mechanism,
  username: USERS[mechanism],
  password,
});

let provider: IdentityProvider;
let broker: Awaited<ReturnType<typeof startBroker>>;
let clients: Awaited<ReturnType<typeof startClients>>;
let own: Client;
const at: Record<string, string> = {};
let topics = 0;

beforeAll(async () => {
  provider = await startIdentityProvider();
  [at.SASL_PLAINTEXT, at.SASL_SSL, at.SSL] = await freeAddresses(3);
  const config = {
    listeners: Object.entries(at)
      .map(([name, address]) => `${name}://${address}`)
      .join(),
    ...tlsSettings("broker"),
    ...saslSettings("SASL_PLAINTEXT"),
    ...saslSettings("SASL_SSL"),
    ...initialUser("sam"),
    ...provider.settings,
    "listener.name.ssl.ssl.client.auth": "required",
    "listener.name.sasl_plaintext.connections.max.reauth.ms": 3000,
    "offsets.topic.num.partitions": 1,
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": [...Object.values(USERS), SUBJECTS.alice].map((name) => `User:${name}`).join(";"),
  };
  broker = await startBroker({ config });
  own = new Client({ bootstrap: at.SASL_PLAINTEXT!, sasl: login("PLAIN") as any });
  clients = await startClients(provider);
});
afterAll(async () => {
  await Promise.all([clients?.stop(), own?.close()]);
  await broker?.stop();
  provider?.stop();
});

async function newTopic() {
  const name = `topic-${topics++}`;
  await own.admin.createTopics([{ name, partitions: 1 }]);
  return name;
}

describe.each(LIBRARIES)("%s", (library) => {
  const exchange = async (bootstrap: string, security: Security, count = 2, pauseMs = 0) =>
    clients.exchange(library, { bootstrap, topic: await newTopic(), count, pauseMs, ...security });

  test("is known by its certificate", async () => {
    expect(await exchange(at.SSL!, { tls: { holder: "alice" } })).toEqual({ values: ["0", "1"] });
  });

  test.each(Object.keys(USERS))("logs in by %s over TLS", async (mechanism: any) => {
    expect(await exchange(at.SASL_SSL!, { tls: {}, sasl: login(mechanism) })).toEqual({ values: ["0", "1"] });
  });

  test("is told of a wrong password", async () => {
    const outcome = await exchange(at.SASL_SSL!, { tls: {}, sasl: login("SCRAM-SHA-256", "wrong") });
    expect(outcome).toEqual({ error: expect.stringContaining("credentials are not valid") });
  });

  test("renews its session without TLS", async () => {
    const topic = await newTopic();
    const admit = vi.spyOn(SaslGate.prototype, "admit");
    onTestFinished(() => admit.mockRestore());
    const exchanged = { bootstrap: at.SASL_PLAINTEXT!, topic, count: 8, pauseMs: 500, sasl: login("SCRAM-SHA-512") };
    expect(await clients.exchange(library, exchanged)).toEqual({ values: "01234567".split("") });
    const shakers = admit.mock.contexts.filter((_, index) => admit.mock.calls[index]![0].api === SaslHandshake);
    expect(new Set(shakers).size).toBeLessThan(shakers.length);
  });
});

test("kcat, whose librdkafka may be an old one, logs in by SCRAM", async () => {
  const settings = librdkafkaSettings({ tls: {}, sasl: login("SCRAM-SHA-256") }, provider);
  const args = [
    "-b",
    at.SASL_SSL!,
    "-t",
    await newTopic(),
    ...Object.entries(settings).flatMap((it) => ["-X", it.join("=")]),
  ];
  await run("kcat", ["-P", ...args], { input: "hello\n" });
  expect((await run("kcat", ["-C", "-c1", ...args])).stdout).toBe("hello\n");
});

test("kafka-configs manages users", async () => {
  const file = join(temporaryFolder(), "client.properties");
  const settings = javaSettings({ tls: {}, sasl: login("SCRAM-SHA-512") }, provider);
  writeFileSync(
    file,
    Object.entries(settings)
      .map((it) => `${it.join("=")}\n`)
      .join(""),
  );
  const configs = async (...args: string[]) => {
    const common = ["--bootstrap-server", at.SASL_SSL!, "--command-config", file, "--entity-type", "users"];
    return (await runKafkaTool("org.apache.kafka.tools.ConfigCommand", [...common, ...args])).stdout;
  };
  const logIn = () => {
    const client = new Client({
      bootstrap: at.SASL_PLAINTEXT!,
      sasl: { mechanism: "SCRAM-SHA-256", username: "nina", password: "p" },
    });
    return client.admin.listTopics().finally(() => client.close());
  };
  await configs("--entity-name", "nina", "--alter", "--add-config", "SCRAM-SHA-256=[iterations=8192,password=p]");
  expect(await logIn()).toEqual([]);
  expect(await configs("--describe")).toContain("'nina' are SCRAM-SHA-256=iterations=8192");
  await configs("--entity-name", "nina", "--alter", "--delete-config", "SCRAM-SHA-256");
  await expect(logIn()).rejects.toMatchObject({ code: "SASL_AUTHENTICATION_FAILED" });
});
