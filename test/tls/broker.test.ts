import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import net from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Client } from "../../src/client.ts";
import { startBroker } from "../../src/index.ts";
import { Operation, ResourceType } from "../../src/protocol/config-codes.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { IncrementalAlterConfigs } from "../../src/protocol/messages/incremental-alter-configs.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { certificatePath, certificateText as text, tlsOptions } from "../support/certificates.ts";
import { temporaryFolder } from "../support/folder.ts";
import { splitAddress } from "../support/wire-client.ts";
import { connect, isServed, place, SSL, start } from "./rig.ts";

const SOON = { timeout: 20_000 };
const serialOf = (name: string) => new X509Certificate(text(`${name}.pem`)).serialNumber;
const identity = (name: string) => text(`${name}.key`) + text(`${name}.pem`);

async function shownSerial(bootstrap: string) {
  const client = await connect(bootstrap, { ...tlsOptions("alice"), checkServerIdentity: () => undefined });
  const { serialNumber } = client.tls.getPeerCertificate();
  await client.close();
  return serialNumber;
}

test("each listener has its own protocol and keys, and a client of the wrong kind is told", async () => {
  const broker = await startBroker({
    config: {
      ...SSL,
      listeners: "SSL://localhost:0,MUTUAL://127.0.0.1:0,PLAINTEXT://127.0.0.1:0",
      "listener.security.protocol.map": "SSL:SSL,MUTUAL:SSL,PLAINTEXT:PLAINTEXT",
      "listener.name.mutual.ssl.client.auth": "required",
    },
  });
  onTestFinished(broker.stop);
  const { SSL: open, MUTUAL: mutual, PLAINTEXT: plain } = broker.listeners as Record<string, string>;
  expect(broker.bootstrap).toBe(open);
  const { brokers } = await (await connect(open!)).call(Metadata, 12, { topics: [] });
  expect(brokers).toMatchObject([{ host: "localhost" }]);
  expect([await isServed(mutual!), await isServed(mutual!, tlsOptions("bob"))]).toEqual([false, true]);

  const failure = async (bootstrap: string, tls: object | false) => {
    const client = new Client({ bootstrap, tls, retryTimeoutMs: 300 });
    onTestFinished(() => client.close());
    return client.admin.listTopics().then(
      () => "none",
      (error) => error.message,
    );
  };
  expect(await failure(open!, false)).toMatch(/TLS/);
  expect(await failure(plain!, tlsOptions())).toMatch(/speak TLS/);
  expect(await failure(mutual!, tlsOptions())).toMatch(/requires a client certificate/);
  expect(await failure(open!, {})).toMatch(/not trusted/);
});

test("connections count towards the limit before their handshake", async () => {
  const { bootstrap } = await start({ ...SSL, "max.connections.per.ip": 1 });
  const silent = net.connect(splitAddress(bootstrap));
  await once(silent, "connect");
  expect(await isServed(bootstrap)).toBe(false);
  silent.destroy();
  await expect.poll(() => isServed(bootstrap), SOON).toBe(true);
});

test.each([
  [{ "ssl.keystore.location": "" }, /listener SSL cannot use TLS: it has no key/],
  [{ "ssl.keystore.location": "/no/such.p12" }, /no such file/],
  [{ "ssl.truststore.location": certificatePath("") }, /not a file/],
  [{ "ssl.truststore.location": certificatePath("real.jks") }, /keytool -importkeystore/],
  [{ "ssl.enabled.protocols": "TLSv1.2", "ssl.cipher.suites": "TLS_AES_128_GCM_SHA256" }, /no cipher suite/],
])("%j stops the start", (settings, message) => expect(start({ ...SSL, ...settings })).rejects.toThrow(message));

test("a start warns of what will make clients fail, or let too many in", async () => {
  const path = join(temporaryFolder(), "key.pem");
  const pem = { listeners: SSL.listeners, "ssl.keystore.location": path, "ssl.client.auth": "required" };
  writeFileSync(path, identity("expired"));
  expect((await start(pem)).logged()).toMatch(/certificate expired[^]*any public authority/);
  writeFileSync(path, identity("elsewhere"));
  expect((await start(pem)).logged()).toMatch(/which its certificate does not name/);
});

describe("a reload", () => {
  test("follows the files, keeps the old keys through bad ones, and leaves connections open", async () => {
    const path = join(temporaryFolder(), "broker.p12");
    place("broker.p12", path);
    const { bootstrap, logged } = await start({ ...SSL, "ssl.keystore.location": path });
    const early = await connect(bootstrap);
    rmSync(path);
    await expect.poll(logged, SOON).toMatch(/keeps its old TLS keys: .*no such file/);
    writeFileSync(path, identity("expired"));
    await expect.poll(logged, SOON).toMatch(/keeps its old TLS keys: the certificate expired/);
    expect(await shownSerial(bootstrap)).toBe(serialOf("broker"));
    writeFileSync(path, identity("renewed"));
    await expect.poll(() => shownSerial(bootstrap), SOON).toBe(serialOf("renewed"));
    expect((await early.call(Metadata, 12, { topics: [] })).brokers).toHaveLength(1);
  }, 60_000);

  test("is asked for by altering a listener's settings, which are tried first and then kept", async () => {
    const dataDir = temporaryFolder();
    const settings = { ...SSL, "ssl.client.auth": "required" };
    const { broker, bootstrap } = await start(settings, dataDir);
    const admin = await connect(bootstrap, tlsOptions("alice"));
    const alter = async (name: string, value: string | null, resourceName = "1") => {
      const configs = [{ name, value, configOperation: value === null ? Operation.DELETE : Operation.SET }];
      const resources = [{ resourceType: ResourceType.BROKER, resourceName, configs }];
      const [response] = (await admin.call(IncrementalAlterConfigs, 1, { resources, validateOnly: false })).responses;
      return response!.error === Errors.INVALID_REQUEST ? response!.errorMessage : response!.error;
    };
    const location = "listener.name.ssl.ssl.keystore.location";
    const path = join(temporaryFolder(), "key.pem");
    const offer = (name: string) => (writeFileSync(path, identity(name)), alter(location, path));

    expect(await offer("bob")).toMatch(/from CN=broker to CN=bob, and ssl.allow.dn.changes/);
    expect(await offer("elsewhere")).toMatch(/lacks DNS:localhost, .*ssl.allow.san.changes/);
    expect(await alter("listener.name.ssl.ssl.keystore.password", "wrong")).toMatch(/does not open/);
    expect(await alter("ssl.keystore.location", path)).toMatch(/only as listener.name/);
    expect(await alter(location, path, "")).toMatch(/one broker at a time/);
    expect(await alter("listener.name.other.ssl.keystore.location", path)).toMatch(/no listener named OTHER/);
    expect(await shownSerial(bootstrap)).toBe(serialOf("broker"));

    expect(await offer("server-only")).toBe(Errors.NONE);
    expect(await offer("renewed")).toBe(Errors.NONE);
    expect(await shownSerial(bootstrap)).toBe(serialOf("renewed"));

    const trust = "listener.name.ssl.ssl.truststore.location";
    const served = async () => [
      await isServed(bootstrap, tlsOptions("bob")),
      await isServed(bootstrap, tlsOptions("stranger")),
    ];
    expect(await alter(trust, certificatePath("other-ca.pem"))).toBe(Errors.NONE);
    expect(await served()).toEqual([false, true]);
    expect(await alter(trust, null)).toBe(Errors.NONE);
    expect(await served()).toEqual([true, false]);

    await broker.stop();
    rmSync(path);
    await expect(start(settings, dataDir)).rejects.toThrow(`stored at run time for ${location} wins`);
    writeFileSync(path, identity("renewed"));
    expect(await shownSerial((await start(settings, dataDir)).bootstrap)).toBe(serialOf("renewed"));
  }, 60_000);
});
