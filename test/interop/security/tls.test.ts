import { X509Certificate } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Client } from "../../../src/client.ts";
import { startBroker } from "../../../src/index.ts";
import { certificateText, tlsOptions, tlsSettings } from "../../support/certificates.ts";
import { run } from "../../support/child.ts";
import { temporaryFolder } from "../../support/folder.ts";
import { type IdentityProvider, startIdentityProvider } from "../../support/identity-provider.ts";
import { runKafkaTool } from "../../support/kafka.ts";
import { connect } from "../../tls/rig.ts";
import { javaSettings, LIBRARIES, librdkafkaSettings, startClients } from "./clients.ts";

let provider: IdentityProvider;
let broker: Awaited<ReturnType<typeof startBroker>>;
let clients: Awaited<ReturnType<typeof startClients>>;
let own: Client;
let topics = 0;

beforeAll(async () => {
  provider = await startIdentityProvider();
  broker = await startBroker({
    config: {
      listeners: "SSL://127.0.0.1:0,MUTUAL://127.0.0.1:0,OLDER://127.0.0.1:0",
      "listener.security.protocol.map": "SSL:SSL,MUTUAL:SSL,OLDER:SSL",
      ...tlsSettings("broker"),
      "listener.name.mutual.ssl.client.auth": "required",
      "listener.name.older.ssl.client.auth": "required",
      "listener.name.older.ssl.enabled.protocols": "TLSv1.2",
      "offsets.topic.num.partitions": 1,
    },
  });
  own = new Client({ bootstrap: broker.bootstrap, tls: tlsOptions() });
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

const exchange = async (library: (typeof LIBRARIES)[number], listener: string, holder?: "alice") =>
  clients.exchange(library, {
    bootstrap: broker.listeners[listener]!,
    topic: await newTopic(),
    count: 2,
    pauseMs: 0,
    tls: { holder },
  });

test.each(LIBRARIES)("%s needs no certificate where none is asked for, and shows one in TLS 1.2", async (library) => {
  expect(await exchange(library, "SSL")).toEqual({ values: ["0", "1"] });
  expect(await exchange(library, "OLDER", "alice")).toEqual({ values: ["0", "1"] });
});

test("Java is told that it needs a certificate", async () => {
  expect(await exchange("Java", "MUTUAL")).toEqual({ error: expect.stringContaining("SslAuthenticationException") });
});

test("kcat carries large records with a certificate, and without TLS gets the alert that Kafka sends", async () => {
  const settings = Object.entries(librdkafkaSettings({ tls: { holder: "bob" } }, provider));
  const args = [
    "-b",
    broker.listeners.MUTUAL!,
    "-t",
    await newTopic(),
    ...settings.flatMap((it) => ["-X", it.join("=")]),
  ];
  const input = Array.from({ length: 20 }, (_, index) => `${`${index} `.repeat(200_000)}\n`).join("");
  await run("kcat", ["-P", ...args], { input });
  expect((await run("kcat", ["-C", "-e", "-q", ...args])).stdout === input).toBe(true);
  await expect(run("kcat", ["-L", "-m2", "-b", broker.bootstrap])).rejects.toThrow(`response size ${0x15030300}`);
});

test("kafka-configs replaces a listener's certificate", async () => {
  const [properties, keyStore] = ["client.properties", "renewed.pem"].map((name) => join(temporaryFolder(), name)) as [
    string,
    string,
  ];
  writeFileSync(
    properties,
    Object.entries(javaSettings({ tls: {} }, provider))
      .map((it) => `${it.join("=")}\n`)
      .join(""),
  );
  writeFileSync(keyStore, certificateText("renewed.key") + certificateText("renewed.pem"));
  await runKafkaTool("org.apache.kafka.tools.ConfigCommand", [
    `--bootstrap-server=${broker.bootstrap}`,
    `--command-config=${properties}`,
    "--alter",
    "--entity-type=brokers",
    "--entity-name=1",
    `--add-config=listener.name.ssl.ssl.keystore.location=${keyStore},listener.name.ssl.ssl.keystore.type=PEM`,
  ]);
  const shown = (await connect(broker.bootstrap)).tls.getPeerCertificate().serialNumber;
  expect(shown).toBe(new X509Certificate(certificateText("renewed.pem")).serialNumber);
});
