import { TlsError } from "../base/errors.ts";
import type { TlsAccess } from "../base/tls.ts";
import { valueProblem } from "./setting.ts";
import { spokenProtocols, TLS_TABLE, type TlsSettings } from "./tls-settings.ts";

/** From Kafka's `ssl.*` names, as a client's properties have them. Throws `TlsError`. */
export function tlsAccessFrom(textOf: (name: string) => string | undefined): TlsAccess {
  const values = Object.entries(TLS_TABLE).map(([name, { type, defaultText }]) => {
    const text = textOf(name) ?? defaultText;
    const problem = text === null ? undefined : valueProblem(name, type, text);
    if (problem !== undefined) throw new TlsError(problem.slice(0, -1));
    return [name, text === null ? null : type.parse(text)];
  });
  return tlsAccessOf(Object.fromEntries(values) as TlsSettings);
}

export function tlsAccessOf(settings: TlsSettings): TlsAccess {
  const store = (kind: "keystore" | "truststore"): TlsAccess["keyStore"] => {
    const path = settings[`ssl.${kind}.location`];
    return path ? { path, password: settings[`ssl.${kind}.password`] ?? undefined } : undefined;
  };
  const isCapped = settings["ssl.protocol"] === "TLSv1.2";
  return {
    keyStore: store("keystore"),
    key: settings["ssl.keystore.key"] || undefined,
    cert: settings["ssl.keystore.certificate.chain"] || undefined,
    passphrase: settings["ssl.key.password"] || undefined,
    trustStore: store("truststore"),
    ca: settings["ssl.truststore.certificates"] || undefined,
    protocols: spokenProtocols(settings).filter((_, index) => !isCapped || index === 0),
    cipherSuites: settings["ssl.cipher.suites"],
    verifyHostname: settings["ssl.endpoint.identification.algorithm"] !== "",
  };
}
