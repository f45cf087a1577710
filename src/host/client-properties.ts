import { readFileSync } from "node:fs";
import { messageOf, systemCode, TlsError } from "../base/errors.ts";
import { NOT_UTF8, propertiesOf, PROVIDER_PLACEHOLDER } from "../config/properties.ts";
import { SECURITY_PROTOCOLS, usesSasl, usesTls } from "../config/listener-syntax.ts";
import { tlsAccessFrom } from "../config/tls-access.ts";
import { loginOf, type SettingSource } from "../security/sasl/login-settings.ts";
import { isMechanism, MECHANISMS } from "../security/sasl/mechanisms.ts";
import { invalidArgument } from "../client/errors.ts";
import type { SecurityOptions } from "../client/security/security.ts";
import type { ClientOptions } from "../client/settings.ts";

export interface ClientProperties {
  /** Without `bootstrap.servers`, the bootstrap is `localhost:9092`. */
  readonly options: ClientOptions;
  /** The names in the file that have no effect on those. */
  readonly ignored: readonly string[];
}

/** Reads the connection's settings from a Kafka `client.properties`. Throws INVALID_ARGUMENT. */
export function readClientProperties(path: string): ClientProperties {
  let bytes;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw invalidArgument(`${path} cannot be read (${systemCode(error) ?? messageOf(error)}).`);
  }
  return parseClientProperties({ name: path, bytes });
}

/** Its errors never quote a secret. */
export function parseClientProperties(file: { name: string; bytes: Uint8Array }): ClientProperties {
  const properties = propertiesOf(file);
  if (properties === undefined) throw invalidArgument(`${file.name}: ${NOT_UTF8}`);
  const byName = new Map(properties.map((property) => [property.name, property]));
  const unread = new Set(byName.keys());
  const refuse = (name: string, problem: string): never => {
    throw invalidArgument(`${byName.get(name)?.origin ?? file.name}: ${name} ${problem}.`);
  };
  const textOf = (name: string): string | undefined => {
    const text = byName.get(name)?.text;
    unread.delete(name);
    if (text?.includes("\uFFFD")) refuse(name, "is not UTF-8; save the file as UTF-8");
    return text && PROVIDER_PLACEHOLDER.test(text) ? refuse(name, "has a placeholder, which is not expanded") : text;
  };
  const source: SettingSource = { get: (name) => textOf(name) || undefined, refuse };
  try {
    const bootstrap = source.get("bootstrap.servers") ?? "localhost:9092";
    const clientId = source.get("client.id");
    const options = { bootstrap, ...(clientId && { clientId }), ...securityFrom(source, textOf) };
    // A line of a key or a password that lost its continuation mark is read as a name.
    return {
      options,
      ignored: [...unread].map((name) => (/^[a-z\d]+(\.[\w-]+)+$/.test(name) ? name : byName.get(name)!.origin)),
    };
  } catch (error) {
    throw error instanceof TlsError ? invalidArgument(`${file.name}: ${error.message}.`) : error;
  }
}

function securityFrom(source: SettingSource, textOf: (name: string) => string | undefined): SecurityOptions {
  const given = source.get("security.protocol")?.toUpperCase() ?? "PLAINTEXT";
  const protocol =
    SECURITY_PROTOCOLS.find((each) => each === given) ??
    source.refuse("security.protocol", `must be one of ${SECURITY_PROTOCOLS.join(", ")}, and nothing else on its line`);
  const tls = usesTls(protocol) && tlsAccessFrom(textOf);
  if (!usesSasl(protocol)) return { tls };
  const mechanism = source.get("sasl.mechanism")?.toUpperCase() ?? "GSSAPI";
  if (!isMechanism(mechanism)) return source.refuse("sasl.mechanism", `must be one of ${MECHANISMS.join(", ")}`);
  return { tls, sasl: loginOf(source, mechanism) };
}
