// Settings for SASL listeners, which Kafka takes too, and logins over a WireClient.
import { createHash, createHmac, pbkdf2Sync } from "node:crypto";
import { SaslAuthenticate } from "../../src/protocol/messages/sasl-authenticate.ts";
import { SaslHandshake } from "../../src/protocol/messages/sasl-handshake.ts";
import type { WireClient } from "./wire-client.ts";

const SECURITY = "org.apache.kafka.common.security";
export const PLAIN_MODULE = `${SECURITY}.plain.PlainLoginModule`;
export const SCRAM_MODULE = `${SECURITY}.scram.ScramLoginModule`;
export const OAUTH_MODULE = `${SECURITY}.oauthbearer.OAuthBearerLoginModule`;
export const OAUTH_LOGIN_HANDLER = `${SECURITY}.oauthbearer.OAuthBearerLoginCallbackHandler`;

/** The users of PLAIN are alice and bob. */
export const passwordOf = (user: string) => `${user}-pass-7Zk`;

/** Every mechanism. OAUTHBEARER needs an identity provider's settings too. */
export function saslSettings(listener: string) {
  const prefix = `listener.name.${listener.toLowerCase()}`;
  const users = ["alice", "bob"].map((user) => `user_${user}="${passwordOf(user)}"`).join(" ");
  return {
    [`${prefix}.sasl.enabled.mechanisms`]: "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
    [`${prefix}.plain.sasl.jaas.config`]: `${PLAIN_MODULE} required username="alice" password="${passwordOf("alice")}" ${users};`,
    [`${prefix}.scram-sha-256.sasl.jaas.config`]: `${SCRAM_MODULE} required;`,
    [`${prefix}.scram-sha-512.sasl.jaas.config`]: `${SCRAM_MODULE} required;`,
    [`${prefix}.oauthbearer.sasl.jaas.config`]: `${OAUTH_MODULE} required;`,
    [`${prefix}.oauthbearer.sasl.server.callback.handler.class`]: `${SECURITY}.oauthbearer.OAuthBearerValidatorCallbackHandler`,
  };
}

export const initialUser = (user: string) => ({
  "sasl.scram.initial.users": [256, 512]
    .map((bits) => `SCRAM-SHA-${bits}=[name=${user},password=${passwordOf(user)}]`)
    .join(),
});

export const sendToken = (client: WireClient, token: string, version = 2) =>
  client.call(SaslAuthenticate, version, { authBytes: Buffer.from(token) });

export const plainToken = (user: string, password = passwordOf(user)) => `\0${user}\0${password}`;
export const bearerToken = (jwt: string, actsFor = "") => `n,${actsFor},\x01auth=Bearer ${jwt}\x01\x01`;

/** A handshake and one token. */
export async function logIn(client: WireClient, mechanism: string, token: string, version = 2) {
  await client.call(SaslHandshake, 1, { mechanism });
  return sendToken(client, token, version);
}

export const scramFirst = (user: string) => `n,,n=${user},r=clientnonce`;

/** The answer to a SCRAM-SHA-256 challenge. */
export function scramFinal(user: string, password: string, challenge: string, echo = (nonce: string) => nonce) {
  const [, nonce, salt, iterations] = /^r=(.+),s=(.+),i=(\d+)$/.exec(challenge)!;
  const salted = pbkdf2Sync(password, Buffer.from(salt!, "base64"), Number(iterations), 32, "sha256");
  const clientKey = createHmac("sha256", salted).update("Client Key").digest();
  const unproved = `c=biws,r=${echo(nonce!)}`;
  const signature = createHmac("sha256", createHash("sha256").update(clientKey).digest())
    .update(`${scramFirst(user).slice(3)},${challenge},${unproved}`)
    .digest();
  return `${unproved},p=${Buffer.from(clientKey.map((byte, at) => byte ^ signature[at]!)).toString("base64")}`;
}
