import { KIB } from "../base/bytes.ts";
import { isReadableUrl, READABLE_URL } from "../base/web.ts";
import { isKnownClass, KNOWN_CLASSES } from "../security/sasl/login-settings.ts";
import { honoured } from "./setting.ts";
import { anyText, bool, int, list, long, password, type ValueType, where } from "./value-types.ts";

const LISTENER = { perListener: true } as const;
const MECHANISM = { perMechanism: true } as const;

const word = { ...anyText, freeText: false };
const names = list("a list of names", (items) => !items.includes(""));
const secretText = { ...password, isVerbatim: true };
/** DescribeConfigs shows a URL, so it must not hold a password. */
const url = {
  ...where(
    anyText,
    `${READABLE_URL}, with no password in it`,
    (text) => isReadableUrl(text) && !new URL(text).password,
  ),
  isSecret: true,
};

function classFor(setting: string): ValueType<string> {
  const expected = `unset, or Kafka's own ${KNOWN_CLASSES[setting]!.join(" or ")}`;
  return where({ ...word, kind: "class" }, expected, (name) => name === "" || isKnownClass(setting, name));
}

const OAUTH_PACKAGE = "org.apache.kafka.common.security.oauthbearer";
const BUILT_IN = "Java classes cannot be loaded; the work of these is built in.";

export const SASL_TABLE = {
  "sasl.enabled.mechanisms": honoured(
    names,
    "GSSAPI",
    "What a SASL listener offers, among PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 and OAUTHBEARER. It must be set.",
    LISTENER,
  ),
  "sasl.jaas.config": honoured(
    secretText,
    null,
    "A login module's line: the users of PLAIN, and what this broker logs in to the others with.",
    MECHANISM,
  ),
  "sasl.mechanism.inter.broker.protocol": honoured(
    word,
    "GSSAPI",
    "How this broker logs in to the others. It must be set in a cluster whose listener between brokers has SASL.",
  ),
  "sasl.scram.initial.users": honoured(
    secretText,
    null,
    "Users to create at a start while the cluster has none, as SCRAM-SHA-256=[name=alice,password=secret], with commas between them.",
  ),
  "sasl.server.max.receive.size": honoured(
    int(1),
    512 * KIB,
    "The largest request from a client that has not authenticated.",
    LISTENER,
  ),
  "sasl.server.authentication.timeout.ms": honoured(
    int(1),
    10_000,
    "How long a client may take to authenticate.",
    LISTENER,
  ),
  "connection.failed.authentication.delay.ms": honoured(
    int(0),
    100,
    "How long the reply to a failed SASL authentication is held back.",
    LISTENER,
  ),
  "connections.max.reauth.ms": honoured(
    long(),
    0,
    "How long a SASL session lasts before the client must authenticate again; 0 sets no limit but a token's expiry.",
    MECHANISM,
  ),
  "sasl.oauthbearer.jwks.endpoint.url": honoured(url, null, "Where the keys that sign tokens are.", MECHANISM),
  "sasl.oauthbearer.jwks.endpoint.refresh.ms": honoured(
    long(0),
    3_600_000,
    "How old those keys may be before they are read again.",
    MECHANISM,
  ),
  "sasl.oauthbearer.jwks.endpoint.retry.backoff.ms": honoured(
    long(0),
    100,
    "The pause after a failure to read them. It doubles with each further one.",
    MECHANISM,
  ),
  "sasl.oauthbearer.jwks.endpoint.retry.backoff.max.ms": honoured(
    long(0),
    10_000,
    "The longest such pause.",
    MECHANISM,
  ),
  "sasl.oauthbearer.expected.issuer": honoured(anyText, null, "What a token's iss claim must be.", MECHANISM),
  "sasl.oauthbearer.expected.audience": honoured(names, "", "A token's aud claim must have one of these.", MECHANISM),
  "sasl.oauthbearer.allow.unverified.issuer": honoured(
    bool,
    false,
    "Whether the expected issuer may be unset, so that any is accepted.",
    MECHANISM,
  ),
  "sasl.oauthbearer.allow.unverified.audience": honoured(
    bool,
    false,
    "Whether the expected audience may be unset, so that any is accepted.",
    MECHANISM,
  ),
  "sasl.oauthbearer.clock.skew.seconds": honoured(
    int(0),
    30,
    "How far the identity provider's clock may be from this broker's.",
    MECHANISM,
  ),
  "sasl.oauthbearer.sub.claim.name": honoured(anyText, "sub", "The claim that names the user.", MECHANISM),
  "sasl.oauthbearer.token.endpoint.url": honoured(
    url,
    null,
    "Where this broker gets the token that it logs in to the others with.",
    MECHANISM,
  ),
  "sasl.oauthbearer.client.credentials.client.id": honoured(anyText, null, "Its client id there.", MECHANISM),
  "sasl.oauthbearer.client.credentials.client.secret": honoured(
    secretText,
    null,
    "Its client secret there.",
    MECHANISM,
  ),
  "sasl.oauthbearer.scope": honoured(anyText, null, "The scope that it asks for there.", MECHANISM),
  "sasl.client.callback.handler.class": honoured(
    classFor("sasl.client.callback.handler.class"),
    null,
    BUILT_IN,
    MECHANISM,
  ),
  "sasl.login.callback.handler.class": honoured(
    classFor("sasl.login.callback.handler.class"),
    null,
    BUILT_IN,
    MECHANISM,
  ),
  "sasl.login.class": honoured(classFor("sasl.login.class"), null, BUILT_IN, MECHANISM),
  "sasl.oauthbearer.jwt.retriever.class": honoured(
    classFor("sasl.oauthbearer.jwt.retriever.class"),
    `${OAUTH_PACKAGE}.DefaultJwtRetriever`,
    BUILT_IN,
    MECHANISM,
  ),
  "sasl.oauthbearer.jwt.validator.class": honoured(
    classFor("sasl.oauthbearer.jwt.validator.class"),
    `${OAUTH_PACKAGE}.DefaultJwtValidator`,
    BUILT_IN,
    MECHANISM,
  ),
  "sasl.server.callback.handler.class": honoured(
    classFor("sasl.server.callback.handler.class"),
    null,
    BUILT_IN,
    MECHANISM,
  ),
};
