// Who asks: by a session's cookie, an Authorization header or a client certificate.
import { type Context, Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { deleteCookie, getCookie, setCookie } from "hono/cookie";
import { auth as basicCredentials } from "hono/utils/basic-auth";
import type { Services } from "../api/services.ts";
import { KIB } from "../base/bytes.ts";
import { isLoopback } from "../config/listener-syntax.ts";
import type { LiveConfig } from "../config/live-config.ts";
import { plainAddress } from "../host/socket.ts";
import type { Identity } from "../security/sasl/identity.ts";
import { ANONYMOUS } from "../transport/exchange.ts";
import type { Session } from "./api/types.ts";
import { failure, type HttpEnv } from "./context.ts";
import { certifiedPrincipal } from "./https.ts";
import { asksForLogin, tlsListenerOf } from "./policy.ts";
import { type Credentials, Sessions } from "./sessions.ts";

type Asked = Context<HttpEnv>;

const MAX_LOGIN_BYTES = 64 * KIB;

function isEncrypted(context: Asked): boolean {
  return "encrypted" in context.env.incoming.socket;
}

function remoteHostOf(context: Asked): string {
  return plainAddress(context.env.incoming.socket.remoteAddress);
}

/** Where there is a certificate to do better with, no password or record crosses the network in the clear. */
export const insistOnHttps: MiddlewareHandler<HttpEnv> = async (context, next) => {
  const { config } = context.var.services;
  const isSafe = isEncrypted(context) || isLoopback(remoteHostOf(context));
  if (isSafe || !asksForLogin(config) || tlsListenerOf(config) === undefined) return next();
  if (context.req.path === "/") return context.redirect(`https://${context.req.header("host")!}/`);
  return failure(context, 403, "HTTPS_REQUIRED", "Use https://, on this same port.");
};

export class Login {
  readonly #sessions: Sessions;
  readonly #config: LiveConfig;
  /** A browser sends a host's cookies to all its ports, where other brokers may be. */
  readonly #cookieName: string;

  constructor(services: Services) {
    this.#sessions = new Sessions(services);
    this.#config = services.config;
    this.#cookieName = `tailrace-${services.metadata.image.clusterId!}-${services.nodeId}`;
  }

  /** Sets `asker`, or refuses. */
  readonly required: MiddlewareHandler<HttpEnv> = async (context, next) => {
    const principal = asksForLogin(this.#config) ? await this.#principalOf(context) : ANONYMOUS;
    if (principal === undefined) return refuse(context, "LOGIN_REQUIRED", "This needs a login.");
    context.set("asker", { principal, remoteHost: remoteHostOf(context) });
    return next();
  };

  routes(): Hono<HttpEnv> {
    const tooLarge = (context: Context): Response => failure(context, 413, "TOO_LARGE", "The login is too long.");
    return new Hono<HttpEnv>()
      .get("/", this.required, async (context) => {
        const canLogOut = (await this.#principalOfSession(context)) !== undefined;
        return context.json(this.#describe(context.var.asker.principal, canLogOut));
      })
      .post("/", bodyLimit({ maxSize: MAX_LOGIN_BYTES, onError: tooLarge }), (context) => this.#logIn(context))
      .delete("/", (context) => {
        this.#sessions.end(deleteCookie(context, this.#cookieName) ?? "");
        return context.json({});
      });
  }

  #describe(principal: string, canLogOut: boolean): Session {
    if (asksForLogin(this.#config)) return { principal, login: "required", canLogOut };
    return { principal: null, login: "none", canLogOut: false };
  }

  async #logIn(context: Asked): Promise<Response> {
    const credentials = credentialsIn(await context.req.json().catch(() => undefined));
    if (credentials === undefined) {
      return failure(context, 400, "INVALID_ARGUMENT", "A login is JSON with user and password, or with token.");
    }
    const identity = await this.#verify(context, credentials);
    if (identity === undefined) return refuse(context, "LOGIN_FAILED", "The user, password or token is wrong.");
    this.#sessions.end(getCookie(context, this.#cookieName) ?? "");
    const options = { httpOnly: true, sameSite: "Strict", secure: isEncrypted(context) } as const;
    setCookie(context, this.#cookieName, this.#sessions.open(identity, credentials), options);
    return context.json(this.#describe(identity.principal, true));
  }

  async #principalOfSession(context: Asked): Promise<string | undefined> {
    const id = getCookie(context, this.#cookieName);
    return id === undefined ? undefined : this.#sessions.principalOf(id);
  }

  async #principalOf(context: Asked): Promise<string | undefined> {
    const ofSession = await this.#principalOfSession(context);
    if (ofSession !== undefined) return ofSession;
    const header = context.req.header("authorization");
    if (header === undefined) return certifiedPrincipal(context.env.incoming.socket);
    const basic = basicCredentials(context.req.raw);
    const credentials = credentialsIn({ ...basic, user: basic?.username, token: /^Bearer +(\S+)$/i.exec(header)?.[1] });
    return credentials && (await this.#verify(context, credentials))?.principal;
  }

  #verify(context: Asked, credentials: Credentials): Promise<Identity | undefined> {
    const { socket } = context.env.incoming;
    return this.#sessions.verify(credentials, () => !socket.writable);
  }
}

function credentialsIn(value: unknown): Credentials | undefined {
  const { user, password, token } = (value ?? {}) as Record<string, unknown>;
  if (typeof token === "string") return { token };
  return typeof user === "string" && typeof password === "string" ? { user, password } : undefined;
}

/** A Basic challenge would have the browser cover the page with a dialog of its own. */
function refuse(context: Asked, code: string, message: string): Response {
  context.header("WWW-Authenticate", context.req.path === "/metrics" ? 'Basic realm="tailrace"' : "Bearer");
  return failure(context, 401, code, message);
}
