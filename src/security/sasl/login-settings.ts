// Kafka's settings for logging in, which a client and a broker that calls its peers share.
import { TlsError } from "../../base/errors.ts";
import type { TlsAccess } from "../../base/tls.ts";
import { isReadableUrl, READABLE_URL } from "../../base/web.ts";
import { tlsAccessFrom } from "../../config/tls-access.ts";
import { type JaasEntry, parseJaas } from "./jaas.ts";
import type { SaslOptions } from "./login-options.ts";
import type { Mechanism } from "./mechanisms.ts";

export interface SettingSource {
  /** Undefined if it is unset or empty. */
  get(name: string): string | undefined;
  /** `problem` is the rest of a sentence that begins with the name. */
  refuse(name: string, problem: string): never;
}

export const JAAS = "sasl.jaas.config";
const ENDPOINT = "sasl.oauthbearer.token.endpoint.url";
const EXTENSION = "extension_";

export const LOGIN_MODULES: Record<Mechanism, string> = {
  PLAIN: "PlainLoginModule",
  "SCRAM-SHA-256": "ScramLoginModule",
  "SCRAM-SHA-512": "ScramLoginModule",
  OAUTHBEARER: "OAuthBearerLoginModule",
};

/** Settings that name a Java class, and those of Kafka's own classes whose work is built in. */
export const KNOWN_CLASSES: Readonly<Record<string, readonly string[]>> = {
  "sasl.client.callback.handler.class": ["SaslClientCallbackHandler", "OAuthBearerSaslClientCallbackHandler"],
  "sasl.login.callback.handler.class": ["OAuthBearerLoginCallbackHandler"],
  "sasl.login.class": ["DefaultLogin", "OAuthBearerRefreshingLogin"],
  "sasl.oauthbearer.jwt.retriever.class": ["DefaultJwtRetriever", "ClientCredentialsJwtRetriever", "FileJwtRetriever"],
  "sasl.oauthbearer.jwt.validator.class": ["DefaultJwtValidator", "BrokerJwtValidator", "ClientJwtValidator"],
  "sasl.server.callback.handler.class": [
    "PlainServerCallbackHandler",
    "ScramServerCallbackHandler",
    "OAuthBearerValidatorCallbackHandler",
  ],
};

export function isKnownClass(setting: string, name: string): boolean {
  const simpleName = name.slice(name.lastIndexOf(".") + 1);
  return name.startsWith("org.apache.kafka.") && KNOWN_CLASSES[setting]!.includes(simpleName);
}

export function jaasOf(source: SettingSource): JaasEntry | undefined {
  const text = source.get(JAAS);
  const entry = text === undefined ? undefined : parseJaas(text);
  if (typeof entry === "string") return source.refuse(JAAS, entry);
  if (entry !== undefined && !Object.values(LOGIN_MODULES).includes(entry.module)) {
    source.refuse(JAAS, "names a login module other than PlainLoginModule, ScramLoginModule or OAuthBearerLoginModule");
  }
  return entry;
}

/** As in Kafka, the JAAS line's own `ssl.*` options are those for the identity provider. */
export function providerTlsOf(source: SettingSource): TlsAccess | undefined {
  const options = jaasOf(source)?.options ?? new Map<string, string>();
  if (![...options.keys()].some((name) => name.startsWith("ssl."))) return undefined;
  try {
    return tlsAccessFrom((name) => options.get(name));
  } catch (error) {
    if (error instanceof TlsError) source.refuse(JAAS, `has a bad option: ${error.message}`);
    throw error;
  }
}

export function loginOf(source: SettingSource, mechanism: Mechanism): SaslOptions {
  for (const setting of Object.keys(KNOWN_CLASSES)) {
    const name = source.get(setting);
    if (name !== undefined && !isKnownClass(setting, name)) source.refuse(setting, "names a class that cannot be run");
  }
  const options = jaasOf(source)?.options ?? new Map<string, string>();
  if (mechanism !== "OAUTHBEARER") {
    const [username, password] = [options.get("username"), options.get("password")];
    if (!username || !password) return source.refuse(JAAS, `must give a username and a password for ${mechanism}`);
    if (options.get("tokenauth") === "true") source.refuse(JAAS, "asks for a delegation token, which is not supported");
    return { mechanism, username, password };
  }
  for (const name of ["sasl.oauthbearer.assertion.file", "sasl.oauthbearer.assertion.private.key.file"]) {
    if (source.get(name) !== undefined) source.refuse(name, "is not supported; use a client secret, or a token file");
  }
  const tokenEndpoint = source.get(ENDPOINT);
  if (tokenEndpoint === undefined || !isReadableUrl(tokenEndpoint)) {
    return source.refuse(ENDPOINT, `must be ${READABLE_URL}, to log in by OAUTHBEARER`);
  }
  const [clientId, clientSecret] = (["id", "secret"] as const).map((part) => {
    const name = `sasl.oauthbearer.client.credentials.client.${part}`;
    const value = source.get(name) ?? options.get(part === "id" ? "clientId" : "clientSecret");
    return value || new URL(tokenEndpoint).protocol === "file:" ? value : source.refuse(name, "must be set");
  });
  const extensions = Object.fromEntries(
    [...options].flatMap(([name, value]) =>
      name.startsWith(EXTENSION) ? [[name.slice(EXTENSION.length), value]] : [],
    ),
  );
  const scope = source.get("sasl.oauthbearer.scope") ?? options.get("scope");
  return { mechanism, tokenEndpoint, clientId, clientSecret, scope, extensions, tls: providerTlsOf(source) };
}
