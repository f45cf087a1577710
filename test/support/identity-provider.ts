// An OAuth server on loopback: a key set, and a token endpoint for the client credentials grant.
import { generateKeyPairSync, type KeyObject, sign } from "node:crypto";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

const ISSUER = "https://issuer.test";
const AUDIENCE = "brokers";
export const CLIENT_SECRET = "client-secret-5Qx";

export type IdentityProvider = Awaited<ReturnType<typeof startIdentityProvider>>;

export const base64Json = (value: object) => Buffer.from(JSON.stringify(value)).toString("base64url");

export const newKey = (kid: string) => ({ kid, ...generateKeyPairSync("ec", { namedCurve: "P-256" }) });

export async function startIdentityProvider(tls?: { key?: string; cert?: string }) {
  const serve: RequestListener = async (request, response) => {
    const body = await text(request);
    provider.requests.push(`${request.url} ${body}`.trim());
    if (provider.isDown) return void response.writeHead(503).end();
    response.setHeader("content-type", "application/json");
    if (request.url === "/keys") return void response.end(provider.keySet());
    const [sub, secret] = atob(request.headers.authorization?.slice("Basic ".length) ?? "").split(":");
    if (secret !== CLIENT_SECRET) return void response.writeHead(401).end('{"error":"invalid_client"}');
    response.end(JSON.stringify({ access_token: provider.token({ sub }), expires_in: provider.lifeSeconds }));
  };
  const server = tls ? createSecureServer(tls, serve) : createServer(serve);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `${tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const provider = {
    keysUrl: `${url}/keys`,
    tokenUrl: `${url}/token`,
    /** The first one signs. */
    keys: [newKey("first")],
    lifeSeconds: 600,
    isDown: false,
    requests: [] as string[],
    /** For a broker that trusts it. */
    settings: {
      "sasl.oauthbearer.jwks.endpoint.url": `${url}/keys`,
      "sasl.oauthbearer.expected.issuer": ISSUER,
      "sasl.oauthbearer.expected.audience": `other,${AUDIENCE}`,
    },
    keySet(): string {
      const keys = provider.keys.map(({ kid, publicKey }) => ({ ...publicKey.export({ format: "jwk" }), kid }));
      return JSON.stringify({ keys });
    },
    token(claims: object = {}, key: { kid: string; privateKey: KeyObject } = provider.keys[0]!): string {
      const iat = Math.floor(Date.now() / 1000);
      const payload = { iss: ISSUER, aud: AUDIENCE, sub: "olivia", iat, exp: iat + provider.lifeSeconds, ...claims };
      const signed = `${base64Json({ alg: "ES256", kid: key.kid })}.${base64Json(payload)}`;
      const signature = sign("sha256", Buffer.from(signed), { key: key.privateKey, dsaEncoding: "ieee-p1363" });
      return `${signed}.${signature.toString("base64url")}`;
    },
    stop: () => server.close().closeAllConnections(),
  };
  return provider;
}
