// Node reads PKCS#12 only as a whole identity: not a trust store, and not in the ciphers of Java 8 and OpenSSL 1.
import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import { createRequire } from "node:module";
import type * as Forge from "node-forge";
import { messageOf, TlsError } from "../../base/errors.ts";

/** The attribute with which keytool marks a trusted certificate. */
const TRUSTED_USAGE = "2.16.840.1.113894.746875.1.1";
/** An ASN.1 tag. */
const SEQUENCE = 16;

export interface Pkcs12Content {
  readonly keys: KeyObject[];
  readonly certificates: X509Certificate[];
  readonly markedAsTrusted: X509Certificate[];
}

export function readPkcs12(bytes: Uint8Array, password: string | undefined, source: string): Pkcs12Content {
  const forge = createRequire(import.meta.url)("node-forge") as typeof Forge;
  const { asn1, pki } = forge;
  // Only attributes that have a name are kept.
  pki.oids[TRUSTED_USAGE] = "trustedUsage";
  const der = (value: Forge.asn1.Asn1): Buffer => Buffer.from(asn1.toDer(value).getBytes(), "latin1");
  const content: Pkcs12Content = { keys: [], certificates: [], markedAsTrusted: [] };
  try {
    const store = forge.pkcs12.pkcs12FromAsn1(asn1.fromDer(Buffer.from(bytes).toString("latin1")), password ?? "");
    // What is not RSA is left undecoded, in `asn1`.
    for (const bag of store.safeContents.flatMap(({ safeBags }) => safeBags)) {
      if (bag.type === pki.oids.certBag) {
        const certificate = new X509Certificate(der(bag.cert ? asIssued(pki.certificateToAsn1(bag.cert)) : bag.asn1));
        content.certificates.push(certificate);
        if ("trustedUsage" in bag.attributes) content.markedAsTrusted.push(certificate);
      } else if (bag.key) content.keys.push(createPrivateKey(pki.privateKeyToPem(bag.key)));
      else content.keys.push(createPrivateKey({ key: der(bag.asn1), format: "der", type: "pkcs8" }));
    }
  } catch (cause) {
    throw new TlsError(`${source} ${problemOf(messageOf(cause), password)}`, { cause });
  }
  return content;
}

/** The library keeps the signed part as it was, but spells the algorithm beside it anew, and the two must be equal. */
function asIssued(certificate: Forge.asn1.Asn1): Forge.asn1.Asn1 {
  const parts = certificate.value as Forge.asn1.Asn1[];
  parts[1] = (parts[0]!.value as Forge.asn1.Asn1[]).find(({ type }) => Number(type) === SEQUENCE)!;
  return certificate;
}

function problemOf(reason: string, password: string | undefined): string {
  const isLocked = /MAC could not be verified/.test(reason);
  if (isLocked) return password ? "does not open with the password that is given" : "needs a password";
  if (/[^\p{ASCII}]/u.test(password ?? ""))
    return "has a password that is not ASCII, which keytool too refuses; change it";
  if (/decrypt/i.test(reason))
    return "has an entry that the store's own password does not open; give them all that one";
  return `is not a PKCS#12 store that can be read (${reason.replace(/\.$/, "")})`;
}
