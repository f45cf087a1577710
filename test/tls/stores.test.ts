import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { createSecureContext } from "node:tls";
import { describe, expect, test } from "vitest";
import type { TlsAccess } from "../../src/base/tls.ts";
import { tlsAccessFrom } from "../../src/config/tls-access.ts";
import { loadConfig } from "../../src/config/load.ts";
import { DEFAULT_CIPHER_SUITES, openSslName } from "../../src/security/tls/cipher-suites.ts";
import { openStores } from "../../src/security/tls/stores.ts";
import { certificatePath, certificateText as text, STORE_PASSWORD } from "../support/certificates.ts";

const bytes = (file: string) => readFileSync(certificatePath(file));
const keyStore = (content: Uint8Array, password?: string, more?: TlsAccess) =>
  openStores({ access: { keyStore: { path: "k.jks", password }, ...more }, keyStore: content, trustStore: undefined });
const trustStore = (content: Uint8Array, password?: string) =>
  openStores({ access: { trustStore: { path: "t.jks", password } }, keyStore: undefined, trustStore: content }).ca;
const inline = (access: TlsAccess) => openStores({ access, keyStore: undefined, trustStore: undefined });

const BROKER = { key: text("broker.key"), cert: text("broker.pem") + text("ca.pem") };

describe("PKCS#12", () => {
  test.each(["broker.p12", "legacy.p12", "keytool.jks"])("%s gives the key and its chain alone", (file) => {
    expect(keyStore(bytes(file), STORE_PASSWORD)).toMatchObject(BROKER);
  });

  test("so does one with an elliptic key", () => {
    expect(keyStore(bytes("bob.p12"), STORE_PASSWORD)).toMatchObject({
      key: text("bob.key"),
      cert: text("bob.pem") + text("ca.pem"),
    });
  });

  test("a certificate with an RSA-PSS signature comes out as it went in", () => {
    expect(keyStore(bytes("pss.p12"), STORE_PASSWORD).cert).toBe(text("pss.pem"));
  });

  test.each(["trust.p12", "legacy-trust.p12", "openssl-trust.p12"])("%s gives the authority", (file) => {
    expect(trustStore(bytes(file), STORE_PASSWORD)).toBe(text("ca.pem"));
  });

  test("a key store as a trust store gives what Java would trust", () => {
    expect(trustStore(bytes("keytool.jks"), STORE_PASSWORD)).toBe(text("other-ca.pem") + text("broker.pem"));
  });
});

describe("PEM", () => {
  test.each<[string, (pem: string) => string]>([
    ["as it is", (pem) => pem],
    ["with a BOM and CRLF", (pem) => `\uFEFF${pem.replaceAll("\n", "\r\n")}`],
    ["with blanks for line ends", (pem) => pem.replaceAll("\n", " ")],
    ["with \\n for line ends", (pem) => pem.replaceAll("\n", "\\n")],
    ["indented, among notes", (pem) => `0 notes\n${pem.replaceAll(/^/gm, "  ")}\nBag Attributes`],
  ])("%s", (_, resave) => {
    for (const key of ["broker.key", "encrypted.key", "traditional.key"]) {
      const file = Buffer.from(resave(text("ca.pem") + text(key) + text("broker.pem")));
      expect(keyStore(file, undefined, { passphrase: STORE_PASSWORD })).toMatchObject(BROKER);
    }
    expect(trustStore(Buffer.from(resave(text("ca.pem") + text("middle.pem"))))).toBe(
      text("ca.pem") + text("middle.pem"),
    );
  });

  test("authorities may come in an array", () => {
    expect(inline({ ca: [text("ca.pem"), bytes("middle.pem")] }).ca).toBe(text("ca.pem") + text("middle.pem"));
  });

  test.each(["\\\n  ", " \\\r\n", "\\n\\\n"])("in a properties file whose lines end in %j", (end) => {
    const file = [
      `ssl.keystore.key=${text("encrypted.key").trim().replaceAll("\n", end)}`,
      `ssl.keystore.certificate.chain=${BROKER.cert.trim().replaceAll("\n", end)}`,
      `ssl.key.password=${STORE_PASSWORD}`,
    ].join("\n");
    const { given } = loadConfig({ file: { name: "s.properties", bytes: Buffer.from(file) } });
    expect(inline(tlsAccessFrom((name) => given.get(name)))).toMatchObject(BROKER);
  });
});

test.each<[RegExp, () => unknown]>([
  [
    /JKS format; .*keytool -importkeystore -srckeystore t.jks .* t.p12 -deststoretype PKCS12/,
    () => trustStore(bytes("real.jks")),
  ],
  [/k.jks does not open with the password/, () => keyStore(bytes("broker.p12"), "wrong")],
  [/t.jks needs a password/, () => trustStore(bytes("trust.p12"))],
  [/not a PKCS#12 store/, () => keyStore(bytes("broker.p12").subarray(0, 900), STORE_PASSWORD)],
  [/not a PKCS#12 store/, () => trustStore(new X509Certificate(text("ca.pem")).raw)],
  [/has no private key/, () => keyStore(bytes("trust.p12"), STORE_PASSWORD)],
  [/2 private keys/, () => inline({ ...BROKER, key: BROKER.key + text("bob.key") })],
  [/no certificate for its private key/, () => inline({ ...BROKER, key: text("bob.key") })],
  [/encrypted, and no password/, () => inline({ ...BROKER, key: text("encrypted.key") })],
  [/password is wrong/, () => inline({ ...BROKER, key: text("encrypted.key"), passphrase: "wrong" })],
  [/go together/, () => inline({ key: BROKER.key })],
  [/give one/, () => keyStore(bytes("broker.p12"), STORE_PASSWORD, BROKER)],
  [/cut short/, () => inline({ ca: BROKER.cert.slice(0, -100) })],
  [/certificate 1 .* is damaged/, () => inline({ ca: text("ca.pem").replace("MII", "AAA") })],
  [/has no certificate/, () => inline({ ca: "/etc/ca.pem" })],
  [/has no certificate/, () => inline({ ca: "" })],
  [/is empty/, () => trustStore(Buffer.alloc(0))],
  [/neither PKCS#12 nor PEM in UTF-8/, () => trustStore(Buffer.from(`\uFEFF${text("ca.pem")}`, "utf16le"))],
])("a fault is named: %s", (message, open) => expect(open).toThrow(message));

test("OpenSSL knows the suites under the names that it is given", () => {
  const older = [
    "TLS_RSA_WITH_AES_128_CBC_SHA",
    "TLS_DHE_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA384",
  ];
  for (const suite of [...DEFAULT_CIPHER_SUITES, ...older]) {
    expect(() => createSecureContext({ ciphers: openSslName(suite) })).not.toThrow();
  }
});
