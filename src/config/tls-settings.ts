import { isCipherSuite } from "../security/tls/cipher-suites.ts";
import { parseMappingRules } from "../security/tls/mapping-rules.ts";
import { honoured, type ValuesOf } from "./setting.ts";
import { anyCase, anyText, bool, list, password, where } from "./value-types.ts";

const SPOKEN = ["TLSv1.2", "TLSv1.3"];
/** Old settings list these, which Java too no longer speaks. */
const RETIRED = ["TLSv1", "TLSv1.1", "SSLv3", "SSLv2Hello"];

const secret = { ...password, isVerbatim: true };
const storeType = anyCase("JKS", "PKCS12", "PEM");
const protocols = list(
  "a list with TLSv1.2, TLSv1.3 or both",
  (items) =>
    items.every((item) => SPOKEN.includes(item) || RETIRED.includes(item)) &&
    (items.length === 0 || items.some((item) => SPOKEN.includes(item))),
);
const cipherSuites = list(
  "a list of cipher suites under their standard names, such as TLS_AES_256_GCM_SHA384 or TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
  (items) => items.every(isCipherSuite),
);
const mappingRules = where(
  { ...anyText, isVerbatim: true },
  "a list of DEFAULT and RULE:pattern/replacement/[L or U], with patterns in RE2's syntax",
  (text) => text === "DEFAULT" || parseMappingRules(text) !== undefined,
);

const FIXED = { perListener: true };
const RELOADED = { perListener: true, dynamic: true };

/** The rows of the broker's table that concern TLS. A client's properties use the same names. */
export const TLS_TABLE = {
  "ssl.keystore.location": honoured(
    anyText,
    null,
    "A PKCS#12 or PEM file with the broker's key and certificate chain. It is read again when it changes.",
    RELOADED,
  ),
  "ssl.keystore.password": honoured(secret, null, "The password of a PKCS#12 key store.", RELOADED),
  "ssl.keystore.type": honoured(
    storeType,
    "JKS",
    "Any of these will do: a store is read as what it holds, and a real JKS file must be converted.",
    RELOADED,
  ),
  "ssl.keystore.key": honoured(secret, null, "The broker's key as PEM text, in place of a file.", RELOADED),
  "ssl.keystore.certificate.chain": honoured(secret, null, "That key's certificate chain as PEM text.", RELOADED),
  "ssl.key.password": honoured(secret, null, "The password of an encrypted PEM key.", RELOADED),
  "ssl.truststore.location": honoured(
    anyText,
    null,
    "A PKCS#12 or PEM file of the authorities that vouch for clients and other brokers. It is read again when it changes.",
    RELOADED,
  ),
  "ssl.truststore.password": honoured(secret, null, "The password of a PKCS#12 trust store.", RELOADED),
  "ssl.truststore.type": honoured(storeType, "JKS", "As ssl.keystore.type.", RELOADED),
  "ssl.truststore.certificates": honoured(secret, null, "Those authorities as PEM text, in place of a file.", RELOADED),
  "ssl.client.auth": honoured(
    anyCase("required", "requested", "none"),
    "none",
    "Whether clients show a certificate. A SASL_SSL listener heeds it only under its own prefix.",
    RELOADED,
  ),
  "ssl.enabled.protocols": honoured(protocols, "TLSv1.2,TLSv1.3", "The versions of TLS that are spoken.", RELOADED),
  "ssl.protocol": honoured(
    anyCase("TLSv1.3", "TLSv1.2", "TLS"),
    "TLSv1.3",
    "The highest version that is offered to other brokers.",
    RELOADED,
  ),
  "ssl.cipher.suites": honoured(
    cipherSuites,
    "",
    "The cipher suites, the preferred first. Unset, those with forward secrecy and AES-GCM or ChaCha20.",
    RELOADED,
  ),
  "ssl.endpoint.identification.algorithm": honoured(
    { ...anyCase("https", ""), expected: "https, or empty" },
    "https",
    "Whether another broker's certificate must name the host that it advertises; empty is no.",
    RELOADED,
  ),
  "ssl.principal.mapping.rules": honoured(
    mappingRules,
    "DEFAULT",
    "How a client certificate's subject becomes a principal.",
    FIXED,
  ),
  "ssl.allow.dn.changes": honoured(bool, false, "Whether a reloaded certificate may have another subject.", FIXED),
  "ssl.allow.san.changes": honoured(bool, false, "Whether a reloaded certificate may lack names of the old.", FIXED),
};

export type TlsSettings = ValuesOf<typeof TLS_TABLE>;

/** The versions among the enabled ones that can be spoken. */
export function spokenProtocols(settings: TlsSettings): string[] {
  const enabled = settings["ssl.enabled.protocols"];
  return SPOKEN.filter((protocol) => enabled.length === 0 || enabled.includes(protocol));
}
