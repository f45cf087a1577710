import type { Clock } from "../../base/clock.ts";
import { messageOf } from "../../base/errors.ts";
import type { Host } from "../../base/host.ts";
import { placeOf } from "../../base/web.ts";
import type { EndpointLogin, TokenLogin } from "../../security/sasl/login-options.ts";
import { TailraceError } from "../errors.ts";
import type { Conversation } from "./conversation.ts";

type TokenHost = Pick<Host, "readUrl"> & { readonly clock: Clock };

interface TokenSource {
  get(timeoutMs: number): Promise<string>;
  /** The next `get` must not give a token that it has kept. */
  forget?(): void;
}

/** Below the share of a session at which a connection authenticates again, so that it then has a new token. */
const USED_SHARE = 0.8;

/** OAUTHBEARER (RFC 7628). */
export function tokenLogin(
  host: TokenHost,
  options: TokenLogin | EndpointLogin,
): (timeoutMs: number) => Promise<Conversation> {
  const source: TokenSource =
    "token" in options ? { get: fromCallback(host, options.token) } : fromEndpoint(host, options);
  const extensions = Object.entries(options.extensions ?? {}).map(([name, value]) => `${name}=${value}\x01`);
  return async (timeoutMs) => {
    const token: unknown = await source.get(timeoutMs);
    if (typeof token !== "string" || !/^[!-~]+$/.test(token.trim()))
      throw unavailable("what came is not a token", false);
    return async (send) => {
      const challenge = await send(`n,,\x01auth=Bearer ${token.trim()}\x01${extensions.join("")}\x01`);
      if (challenge === "") return;
      source.forget?.();
      await send("\x01");
      throw new TailraceError("SASL_AUTHENTICATION_FAILED", "The broker refused the token.");
    };
  };
}

function fromCallback({ clock }: TokenHost, callback: TokenLogin["token"]): TokenSource["get"] {
  return (timeoutMs) =>
    new Promise((resolve, reject) => {
      const timer = clock.after(timeoutMs, () => reject(unavailable(`sasl.token gave none in ${timeoutMs} ms`, true)));
      void Promise.resolve()
        .then(callback)
        .then(resolve, (cause: unknown) => reject(unavailable("sasl.token threw", true, cause)))
        .finally(() => timer.cancel());
    });
}

/** One token serves all connections until most of its life is over. A file is read each time. */
function fromEndpoint(host: TokenHost, options: EndpointLogin): TokenSource {
  let held: Promise<string> | undefined;
  let renewAtMs = 0;
  const get = (timeoutMs: number): Promise<string> => {
    if (held !== undefined && host.clock.nowMs() < renewAtMs) return held;
    renewAtMs = Infinity;
    held = requestToken(host, options, timeoutMs).then(
      ({ token, lifeMs }) => {
        renewAtMs = host.clock.nowMs() + lifeMs * USED_SHARE;
        return token;
      },
      (error: unknown) => {
        renewAtMs = 0;
        throw error;
      },
    );
    return held;
  };
  return { get, forget: () => (renewAtMs = 0) };
}

async function requestToken(
  host: TokenHost,
  { tokenEndpoint, clientId, clientSecret, scope, tls }: EndpointLogin,
  timeoutMs: number,
): Promise<{ token: string; lifeMs: number }> {
  const place = placeOf(tokenEndpoint);
  const isFile = place.startsWith("file:");
  const headers = {
    // As in Kafka's client, the two are not form-encoded first.
    authorization: `Basic ${Buffer.from(`${clientId}:${clientSecret}`).toString("base64")}`,
    "content-type": "application/x-www-form-urlencoded",
    accept: "application/json",
  };
  const body = String(new URLSearchParams({ grant_type: "client_credentials", ...(scope && { scope }) }));
  const { status, text } = await host
    .readUrl(tokenEndpoint, { timeoutMs, headers, body, tls })
    .catch((cause: unknown) => {
      throw unavailable(`${place} cannot be read (${messageOf(cause)})`, !isFile, cause);
    });
  if (isFile) return { token: text, lifeMs: 0 };
  if (status !== 200) throw unavailable(`${place} answered with status ${status}`, status >= 500 || status === 429);
  const { access_token: token, expires_in: lifeSeconds } = fieldsOf(text);
  if (typeof token !== "string") throw unavailable(`the answer of ${place} has no access_token`, false);
  // The broker goes by the token's own expiry, where it is a JWT.
  const { exp } = fieldsOf(Buffer.from(token.split(".")[1] ?? "", "base64url").toString());
  const lifeMs = typeof exp === "number" ? exp * 1000 - host.clock.nowMs() : Number(lifeSeconds) * 1000;
  return { token, lifeMs: lifeMs || 0 };
}

/** The parser's own error would quote the text. */
function fieldsOf(json: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(json)) as Record<string, unknown>;
  } catch {
    return {};
  }
}

function unavailable(why: string, retriable: boolean, cause?: unknown): TailraceError {
  return new TailraceError("TOKEN_UNAVAILABLE", `There is no token to log in with: ${why}.`, { retriable, cause });
}
