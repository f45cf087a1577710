// Secrets are planted wherever one can be given, and looked for wherever anything comes out.
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { BROKER_SETTINGS } from "../../src/config/broker-settings.ts";
import { loadConfig } from "../../src/config/load.ts";
import { ResourceType } from "../../src/protocol/config-codes.ts";
import { DescribeConfigs } from "../../src/protocol/messages/describe-configs.ts";
import { CLI } from "../client/commands/tailrace.ts";
import { certificateText, STORE_PASSWORD, tlsSettings } from "../support/certificates.ts";
import { Child, run } from "../support/child.ts";
import { temporaryFolder } from "../support/folder.ts";
import { CLIENT_SECRET } from "../support/identity-provider.ts";
import { bearerToken, initialUser, logIn, passwordOf, PLAIN_MODULE, plainToken } from "../support/sasl.ts";
import { WireClient } from "../support/wire-client.ts";
import { clientAs, siteSettings } from "./rig.ts";

const PLANTED = "planted-4f9c";
const KEY = certificateText("broker.key");
const SECRETS = [
  PLANTED,
  STORE_PASSWORD,
  CLIENT_SECRET,
  KEY.split("\n")[1]!,
  ...["alice", "bob", "sam"].map(passwordOf),
];

const secretsIn = (text: string, more: string[] = []) =>
  [...SECRETS, ...more].filter((secret) => text.includes(secret));
const asFile = (settings: object) =>
  Object.entries(settings)
    .map(([name, value]) => `${name}=${String(value).replaceAll("\n", "\\n")}\n`)
    .join("");

test("every setting that looks like a secret is typed as one", () => {
  const names = [...BROKER_SETTINGS.keys()].filter((name) => /password|secret|jaas|\.key$|initial\.users/.test(name));
  expect(names.length).toBeGreaterThan(6);
  expect(names.filter((name) => BROKER_SETTINGS.get(name)!.type.kind !== "password")).toEqual([]);
});

test("no complaint about a setting quotes its secret", () => {
  const names = [...BROKER_SETTINGS].flatMap(([name, { type }]) =>
    type.kind === "password"
      ? [name, `listener.name.a.${name}`, `listener.name.sasl_ssl.plain.${name}`, `${name}x`]
      : [],
  );
  const values = [
    PLANTED,
    `"${PLANTED}`,
    `${PLANTED} # c`,
    `\${file:${PLANTED}}`,
    `a\\t${PLANTED}`,
    PLANTED.repeat(3000),
  ];
  const said = [...names, "delegation.token.secret.key"].flatMap((name) =>
    values.map((value) => {
      const text = `listeners=SASL_SSL://:0\nsasl.enabled.mechanisms=SCRAM-SHA-256\n${name}=other\n${name}=${value}\n`;
      try {
        return loadConfig({ file: { name: "f", bytes: Buffer.from(text) } }).notices.join();
      } catch (error) {
        return inspect(error);
      }
    }),
  );
  expect(said.filter(Boolean)).toHaveLength(said.length);
  expect(said.filter((text) => text.includes(PLANTED))).toEqual([]);
});

test("a running broker shows none in its log, its replies, its HTTP port or a file that others can read", async () => {
  const { provider, settings } = await siteSettings();
  const [folder, dataDir] = [temporaryFolder(), temporaryFolder()];
  const [serverFile, clientFile] = [join(folder, "server.properties"), join(folder, "client.properties")];
  const inline = { "ssl.keystore.key": KEY, "ssl.keystore.certificate.chain": certificateText("broker.pem") };
  writeFileSync(
    serverFile,
    asFile({
      ...settings,
      ...initialUser("sam"),
      ...tlsSettings(),
      ...inline,
      listeners: `${settings.listeners},SSL://127.0.0.1:0`,
      "listener.name.ssl.ssl.truststore.password": STORE_PASSWORD,
      "logger.level": "debug",
    }),
  );
  const env = { ...process.env, TAILRACE_SASL_OAUTHBEARER_CLIENT_CREDENTIALS_CLIENT_SECRET: CLIENT_SECRET };
  const start = [CLI, "start", `--config=${serverFile}`, `--data-dir=${dataDir}`, "--http-port=0"];
  const broker = new Child(process.execPath, start, { env });
  onTestFinished(() => broker.end("SIGKILL").then(() => {}));
  const [, bootstrap = ""] = await broker.printed(/listening on (\S+:\d+) \(SASL/);
  const [, http] = await broker.printed(/(http:\S+)\/healthz/);
  const seen: unknown[] = [];

  const token = provider.token({ aud: PLANTED, sub: PLANTED });
  for (const [mechanism, message] of [
    ["PLAIN", plainToken("alice", PLANTED)],
    ["PLAIN", plainToken(PLANTED)],
    ["PLAIN", PLANTED],
    ["SCRAM-SHA-256", `n,,n=${PLANTED},r=a`],
    ["OAUTHBEARER", bearerToken(token)],
    ["OAUTHBEARER", bearerToken(PLANTED)],
    [PLANTED, ""],
  ] as const) {
    const wire = await WireClient.connect(bootstrap);
    seen.push(await logIn(wire, mechanism, message).catch(String));
    await wire.close();
  }

  const { admin } = clientAs(bootstrap, "PLAIN", "alice");
  await admin.setPassword("nina", PLANTED);
  const alter = (set: Record<string, string>) => admin.alterConfigs([{ type: "broker", nodeId: 1, set }]);
  await alter({
    "listener.name.ssl.ssl.keystore.key": KEY,
    "listener.name.ssl.ssl.truststore.password": STORE_PASSWORD,
  });
  for (const name of ["ssl.truststore.password", "ssl.keystore.key", "plain.sasl.jaas.config", "ssl.key.passwrd"]) {
    seen.push(
      await alter({ [`listener.name.ssl.${name}`]: PLANTED }).then(
        () => expect.fail(name),
        (error) => error,
      ),
    );
  }
  const wire = await WireClient.connect(bootstrap);
  onTestFinished(() => wire.close());
  await logIn(wire, "PLAIN", plainToken("alice"));
  const resources = ["1", ""].map((resourceName) => ({
    resourceType: ResourceType.BROKER,
    resourceName,
    configurationKeys: null,
  }));
  const described = await wire.call(DescribeConfigs, 4, {
    resources,
    includeSynonyms: true,
    includeDocumentation: true,
  });
  for (const name of ["listener.name.sasl_plaintext.plain.sasl.jaas.config", "listener.name.ssl.ssl.keystore.key"]) {
    expect(described.results[0]!.configs).toContainEqual(
      expect.objectContaining({ name, value: null, isSensitive: true }),
    );
  }
  seen.push(described);

  const authorization = `Basic ${btoa(`alice:${passwordOf("alice")}`)}`;
  for (const path of ["/metrics", "/api/cluster"]) {
    const response = await fetch(http + path, { headers: { authorization } });
    expect(response.status, path).toBe(200);
    seen.push(await response.text());
  }

  const jaas = `${PLAIN_MODULE} required username="alice" password="${passwordOf("alice")}";`;
  const login = { "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN", "sasl.jaas.config": jaas };
  writeFileSync(clientFile, `${asFile(login)}${PLANTED}\n`);
  const describe = [
    CLI,
    "configs",
    "describe",
    "--broker=1",
    "--all",
    "-b",
    bootstrap,
    `--command-config=${clientFile}`,
  ];
  for (const args of [describe, [...describe, "--json"], [...start, "--help"]])
    seen.push(await run(process.execPath, args, { env }));

  await broker.end("SIGTERM");
  expect(broker.output).toContain('the password of \\"alice\\" is wrong');
  expect(broker.output).toContain("aud claim");
  const everything = inspect([seen, broker.output], { depth: null, maxArrayLength: null, maxStringLength: null });
  expect(secretsIn(everything, token.split(".").slice(1))).toEqual([]);

  const holders = readdirSync(dataDir, { recursive: true, encoding: "utf8" }).filter((name) => {
    const path = join(dataDir, name);
    return statSync(path).isFile() && secretsIn(readFileSync(path, "latin1")).length > 0;
  });
  expect(holders).toEqual(["metadata/metadata.log"]);
  expect(statSync(join(dataDir, holders[0]!)).mode & 0o077).toBe(0);
  expect(secretsIn(readFileSync(join(dataDir, holders[0]!), "latin1")).sort()).toEqual(
    [STORE_PASSWORD, SECRETS[3]].sort(),
  );
});
