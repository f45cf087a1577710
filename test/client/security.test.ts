import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { Client, type ClientOptions, readClientProperties, string } from "../../src/client.ts";
import { certificatePath, tlsOptions } from "../support/certificates.ts";
import { CLIENT_SECRET } from "../support/identity-provider.ts";
import { OAUTH_LOGIN_HANDLER, OAUTH_MODULE, passwordOf, SCRAM_MODULE } from "../support/sasl.ts";
import { cells, commandsFor } from "./commands/tailrace.ts";
import { eventually, isKafka, unique } from "./rig/brokers.ts";
import { watch } from "./rig/diagnostics.ts";
import { testSaslExchanges } from "./rig/sasl-exchanges.ts";
import { SESSION_MS, useSecureSite } from "./rig/secure-site.ts";

const site = useSecureSite(isKafka);
const folder = mkdtempSync(join(tmpdir(), "tailrace-security-"));
afterAll(() => rmSync(folder, { recursive: true }));

function fileWith(text: string) {
  const path = join(folder, unique("file"));
  writeFileSync(path, text);
  return path;
}

function clientAt(bootstrap: string, options: Partial<ClientOptions> = {}) {
  const client = new Client({ ...options, bootstrap });
  onTestFinished(() => client.close());
  return client;
}

const as = (
  mechanism: "PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512",
  username: string,
  password = passwordOf(username),
) => ({
  sasl: { mechanism, username, password },
});
const byEndpoint = (clientSecret = CLIENT_SECRET) => ({
  sasl: {
    mechanism: "OAUTHBEARER",
    tokenEndpoint: site.provider.tokenUrl,
    clientId: "app",
    clientSecret,
    scope: "a b",
  } as const,
});
const byToken = (token: () => string) => ({ sasl: { mechanism: "OAUTHBEARER", token } as const });

async function roundTrip(client: Client) {
  const topic = unique("topic");
  await client.admin.createTopics([{ name: topic, partitions: 1 }]);
  await client.producer().send({ topic, value: "hello" });
  for await (const record of client.consumer({ topics: [topic], group: topic, value: string })) {
    return expect(record.value).toBe("hello");
  }
}

describe("logging in", () => {
  test.each<[string, () => Partial<ClientOptions>]>([
    ["PLAIN", () => as("PLAIN", "alice")],
    ["SCRAM-SHA-256", () => as("SCRAM-SHA-256", "sam")],
    ["SCRAM-SHA-512", () => as("SCRAM-SHA-512", "sam")],
    ["a token callback", () => byToken(() => site.provider.token())],
    ["client credentials", byEndpoint],
    [
      "a token file",
      () => ({
        sasl: {
          mechanism: "OAUTHBEARER",
          tokenEndpoint: String(pathToFileURL(fileWith(`${site.provider.token()}\r\n`))),
        },
      }),
    ],
  ])("by %s, with and without TLS", async (_, options) => {
    await roundTrip(clientAt(site.SASL, options()));
    await roundTrip(clientAt(site.BOTH, { ...options(), tls: tlsOptions() }));
  });

  test("by a client certificate", () => roundTrip(clientAt(site.SSL, { tls: tlsOptions("alice") })));

  test("one token serves all of a client's connections", async () => {
    site.provider.requests.length = 0;
    await roundTrip(clientAt(site.SASL, byEndpoint()));
    expect(site.provider.requests.filter((it) => it.startsWith("/token"))).toEqual([
      "/token grant_type=client_credentials&scope=a+b",
    ]);
  });

  test("sessions are renewed under pipelined load, with nothing lost, repeated or reordered", async () => {
    let logins = 0;
    const client = clientAt(
      site.BRIEF,
      byToken(() => (logins++, site.provider.token())),
    );
    const topic = unique("topic");
    await client.admin.createTopics([{ name: topic, partitions: 1 }]);
    const [opened, producer] = [watch("tailrace:connection:open"), client.producer()];
    const sends = [];
    while (logins < opened.length + 4) {
      sends.push(producer.send({ topic, value: String(sends.length) }));
      await sleep(2);
    }
    expect((await Promise.all(sends)).map(({ offset }) => offset)).toEqual(sends.map((_, at) => at));
  });

  test("an idle connection outlives its session", async () => {
    const { admin } = clientAt(site.BRIEF, as("SCRAM-SHA-256", "sam"));
    await admin.listTopics();
    const closed = watch("tailrace:connection:close");
    await sleep(SESSION_MS + 200);
    expect(await admin.listTopics()).toContain("events");
    expect(closed).toEqual([]);
  });
});

describe("failures", () => {
  test.each<[string, string, () => [string, Partial<ClientOptions>]]>([
    ["a wrong PLAIN password", "SASL_AUTHENTICATION_FAILED", () => [site.SASL, as("PLAIN", "alice", "wrong")]],
    ["a wrong SCRAM password", "SASL_AUTHENTICATION_FAILED", () => [site.SASL, as("SCRAM-SHA-512", "sam", "wrong")]],
    [
      "an expired token",
      "SASL_AUTHENTICATION_FAILED",
      () => [site.SASL, byToken(() => site.provider.token({ exp: 1 }))],
    ],
    ["a mechanism that is off", "UNSUPPORTED_SASL_MECHANISM", () => [site.BRIEF, as("SCRAM-SHA-512", "sam")]],
    ["a listener without SASL", "ILLEGAL_SASL_STATE", () => [site.PLAINTEXT, as("PLAIN", "alice")]],
    ["a wrong client secret", "TOKEN_UNAVAILABLE", () => [site.SASL, byEndpoint("wrong")]],
    ["an untrusted broker", "TLS_FAILED", () => [site.BOTH, { ...as("PLAIN", "alice"), tls: true }]],
    ["no client certificate", "TLS_FAILED", () => [site.SSL, { tls: tlsOptions() }]],
  ])("%s gives %s, and is not retried", async (_, code, setUp) => {
    const client = clientAt(...setUp());
    const retries = watch("tailrace:retry");
    const failure = { code, retriable: false };
    await expect(client.admin.listTopics()).rejects.toMatchObject(failure);
    await expect(client.producer().send({ topic: "events", value: "x" })).rejects.toMatchObject(failure);
    for (const group of [undefined, "group"]) {
      const records = client.consumer({ topics: ["events"], group })[Symbol.asyncIterator]();
      await expect(records.next()).rejects.toMatchObject(failure);
    }
    expect(retries).toEqual([]);
  });

  test("a client without SASL or TLS is told what may be missing", async () => {
    await expect(clientAt(site.SASL, { retryTimeoutMs: 200 }).admin.listTopics()).rejects.toThrow("needs SASL");
    if (!isKafka) await expect(clientAt(site.BOTH).admin.listTopics()).rejects.toThrow("speaks TLS");
  });

  test("a token callback that throws is tried again", async () => {
    let calls = 0;
    const token = () => {
      if (++calls < 3) throw new Error("away");
      return site.provider.token();
    };
    expect(await clientAt(site.SASL, byToken(token)).admin.listTopics()).toContain("events");
  });

  test("printing a client or its error shows no secret", async () => {
    const client = clientAt(site.BOTH, { ...as("PLAIN", "alice", "planted"), tls: tlsOptions("alice") });
    const error = await client.admin.listTopics().catch((error) => error);
    expect(inspect([client, error], { depth: 20, showHidden: true })).not.toMatch(/planted|PRIVATE KEY/);
  });
});

describe("users", () => {
  test("are created, described, changed and deleted", async () => {
    const { admin } = clientAt(site.SASL, as("PLAIN", "alice"));
    const name = unique('é,="user');
    const logIn = (password: string) => clientAt(site.SASL, as("SCRAM-SHA-256", name, password)).admin.listTopics();
    await admin.setPassword(name, "first ☃");
    await admin.setPassword(name, "second ☃", { mechanism: "SCRAM-SHA-256", iterations: 5000 });
    const credentials = [
      { mechanism: "SCRAM-SHA-256", iterations: 5000 },
      { mechanism: "SCRAM-SHA-512", iterations: 4096 },
    ];
    await eventually(async () => expect(await admin.describeUsers()).toContainEqual({ name, credentials }));
    await expect(logIn("first ☃")).rejects.toMatchObject({ code: "SASL_AUTHENTICATION_FAILED" });
    // Kafka takes only ASCII names at a login.
    if (!isKafka) await logIn("second ☃");
    await admin.deleteUser(name);
    await eventually(() => expect(admin.describeUsers([name])).rejects.toMatchObject({ code: "RESOURCE_NOT_FOUND" }));
    await expect(admin.deleteUser(name)).rejects.toMatchObject({ code: "RESOURCE_NOT_FOUND" });
    await expect(logIn("second ☃")).rejects.toMatchObject({ code: "SASL_AUTHENTICATION_FAILED" });
  });
});

describe("client.properties", () => {
  const scramFile = (user: string, password: string) =>
    fileWith(
      [
        `\uFEFFbootstrap.servers=${site.BOTH} `,
        "security.protocol = SASL_SSL\t",
        "# A comment",
        "sasl.mechanism=SCRAM-SHA-512",
        `sasl.jaas.config=${SCRAM_MODULE} required \\`,
        `\tusername="${user}" \\`,
        `\tpassword='${password}';`,
        "ssl.truststore.type=PEM",
        `ssl.truststore.location=${certificatePath("ca.pem")}`,
        "linger.ms=5",
      ].join("\r\n"),
    );

  test("gives a client's options", async () => {
    const { options, ignored } = readClientProperties(scramFile("sam", passwordOf("sam")));
    expect(ignored).toEqual(["linger.ms"]);
    await roundTrip(clientAt(options.bootstrap as string, options));
  });

  test("gives client credentials in either of Kafka's forms", async () => {
    const common = `security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url=${site.provider.tokenUrl}
      sasl.login.callback.handler.class=${OAUTH_LOGIN_HANDLER}\n`;
    for (const form of [
      `sasl.jaas.config=${OAUTH_MODULE} required clientId="app" clientSecret="${CLIENT_SECRET}" extension_tenant="a";`,
      `sasl.oauthbearer.client.credentials.client.id=app\nsasl.oauthbearer.client.credentials.client.secret=${CLIENT_SECRET}`,
    ]) {
      const { options } = readClientProperties(fileWith(common + form));
      expect(await clientAt(site.SASL, options).admin.listTopics()).toContain("events");
    }
  });

  test("lets the command line manage users", async () => {
    const { ok, attempt } = commandsFor({ bootstrap: site.BOTH });
    const asSam = `--command-config ${scramFile("sam", passwordOf("sam"))}`;
    const asNew = `--command-config ${scramFile("a=b,c", 'new #"é ')}`;
    expect(await ok(`users set a=b,c ${asSam}`, '\uFEFFnew #"é \r\n')).toContain("Set the password");
    expect(cells(await eventually(() => ok(`users list a=b,c ${asNew}`)))).toEqual([
      ["USER", "MECHANISM", "ITERATIONS"],
      ["a=b,c", "SCRAM-SHA-256", "4096"],
      ["a=b,c", "SCRAM-SHA-512", "4096"],
    ]);
    expect(await attempt(`users set x ${asSam}`, "\n")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("empty"),
    });
    await ok(`users delete a=b,c ${asSam}`);
    await eventually(async () =>
      expect(await attempt(`topics list ${asNew}`)).toMatchObject({
        code: 1,
        stderr: expect.stringContaining("refused the login"),
      }),
    );
  });
});

describe("on the wire", () => testSaslExchanges(site));
