import type { KeyObject, X509Certificate } from "node:crypto";
import { TlsError } from "../../base/errors.ts";
import type { Job } from "../../base/jobs.ts";
import type { OpenTlsAccess, TlsAccess, TlsHost, TlsStore } from "../../base/tls.ts";
import { certificatesInPem, keysInPem } from "./pem.ts";
import { readPkcs12 } from "./pkcs12.ts";

const JAVA_MAGIC = new Map([
  ["feedfeed", "JKS"],
  ["cececece", "JCEKS"],
]);
const DER_SEQUENCE = 0x30;

/** An access, and what its files held when they were read. */
export interface StoreFiles {
  readonly access: TlsAccess;
  readonly keyStore: Uint8Array | undefined;
  readonly trustStore: Uint8Array | undefined;
}

export async function readStoreFiles(access: TlsAccess, read: TlsHost["readStore"]): Promise<StoreFiles> {
  for (const store of [access.keyStore, access.trustStore]) {
    if (store !== undefined && typeof store?.path !== "string") throw new TlsError("a store is { path, password }");
  }
  const keyStore = access.keyStore && (await read(access.keyStore.path));
  return { access, keyStore, trustStore: access.trustStore && (await read(access.trustStore.path)) };
}

/** Throws `TlsError`. A PKCS#12 store is made to take a while to open. */
export function openStores(files: StoreFiles): OpenTlsAccess {
  const { protocols, cipherSuites, verifyHostname } = files.access;
  return { ...identityIn(files), ca: authoritiesIn(files)?.join(""), protocols, cipherSuites, verifyHostname };
}

export const openStoresJob: Job<StoreFiles, OpenTlsAccess> = { name: "open-stores", run: openStores };

function identityIn({ access, keyStore: bytes }: StoreFiles): Pick<OpenTlsAccess, "key" | "cert"> {
  const { keyStore, key, cert, passphrase } = access;
  if (keyStore === undefined) {
    if (key === undefined && cert === undefined) return {};
    if (key === undefined || cert === undefined) throw new TlsError("a key and its certificate chain go together");
    const source = "the given PEM text";
    return identity(keysInPem(textOf(key), passphrase, source), certificatesInPem(textOf(cert), source), source);
  }
  if (key !== undefined || cert !== undefined) throw new TlsError("there is a key store and PEM text too; give one");
  const source = `the key store ${keyStore.path}`;
  if (isPkcs12(bytes!, keyStore, source)) {
    const { keys, certificates } = readPkcs12(bytes!, keyStore.password ?? passphrase, source);
    return identity(keys, certificates, source);
  }
  const pem = textOf(bytes!);
  return identity(keysInPem(pem, passphrase ?? keyStore.password, source), certificatesInPem(pem, source), source);
}

function identity(keys: KeyObject[], certificates: X509Certificate[], source: string): { key: string; cert: string } {
  const [key] = keys;
  if (key === undefined) throw new TlsError(`${source} has no private key`);
  if (keys.length > 1) throw new TlsError(`${source} has ${keys.length} private keys; keep only the one to use`);
  const chain: X509Certificate[] = [];
  let next = certificates.find((certificate) => certificate.checkPrivateKey(key));
  if (next === undefined) throw new TlsError(`${source} has no certificate for its private key`);
  // A store has no order, and may hold authorities that are not of this chain.
  while (next !== undefined) {
    const last: X509Certificate = next;
    chain.push(last);
    next = certificates.find((other) => last.checkIssued(other) && !chain.some(({ raw }) => raw.equals(other.raw)));
  }
  return { key: key.export({ type: "pkcs8", format: "pem" }) as string, cert: chain.join("") };
}

function authoritiesIn({ access: { trustStore, ca }, trustStore: bytes }: StoreFiles): X509Certificate[] | undefined {
  if (trustStore === undefined && ca === undefined) return undefined;
  if (trustStore !== undefined && ca !== undefined) {
    throw new TlsError("there is a trust store and PEM text too; give one");
  }
  const source = trustStore === undefined ? "the PEM text of the authorities" : `the trust store ${trustStore.path}`;
  const authorities =
    trustStore !== undefined && isPkcs12(bytes!, trustStore, source)
      ? trustedInPkcs12(bytes!, trustStore, source)
      : [ca ?? bytes!].flat().flatMap((pem) => certificatesInPem(textOf(pem), source));
  if (authorities.length === 0) throw new TlsError(`${source} has no certificate`);
  return authorities;
}

/** As in Java, a key's chain is not trusted merely because its store is the trust store too. */
function trustedInPkcs12(bytes: Uint8Array, { password }: TlsStore, source: string): X509Certificate[] {
  const { keys, certificates, markedAsTrusted } = readPkcs12(bytes, password, source);
  if (keys.length === 0) return certificates;
  return [...markedAsTrusted, ...certificates.filter((each) => keys.some((key) => each.checkPrivateKey(key)))];
}

/** By content: Kafka's default type is JKS, and keytool writes PKCS#12 whatever a file is called. */
function isPkcs12(bytes: Uint8Array, { path }: TlsStore, source: string): boolean {
  const type = JAVA_MAGIC.get(Buffer.from(bytes.subarray(0, 4)).toString("hex"));
  if (type !== undefined) {
    const quoted = (name: string): string => (/^[\w./-]+$/.test(name) ? name : `"${name}"`);
    const converted = `${path.replace(/\.(jks|jceks)$/i, "")}.p12`;
    throw new TlsError(
      `${source} is in Java's ${type} format; convert it with \`keytool -importkeystore -srckeystore ${quoted(path)} -srcstoretype ${type} -destkeystore ${quoted(converted)} -deststoretype PKCS12\``,
    );
  }
  if (textOf(bytes).includes("-----BEGIN ")) return false;
  if (bytes[0] === DER_SEQUENCE) return true;
  throw new TlsError(`${source} ${bytes.length === 0 ? "is empty" : "is neither PKCS#12 nor PEM in UTF-8"}`);
}

function textOf(pem: string | Uint8Array): string {
  return typeof pem === "string" ? pem : new TextDecoder().decode(pem);
}
