// Keeps other sites' pages out: by their own name pointed at us (DNS rebinding), or by a request across origins.
import type { MiddlewareHandler } from "hono";
import { isIP } from "node:net";
import { hostname } from "node:os";
import type { Services } from "../api/services.ts";
import { failure, type HttpEnv } from "./context.ts";

export const refuseForeigners: MiddlewareHandler<HttpEnv> = async (context, next) => {
  const { services } = context.var;
  const allowed = (services.config.broker["http.allowed.hosts"] ?? []).map((name) => name.toLowerCase());
  // The header, and not the request's URL, which a proxy's form of the request line would decide.
  const target = URL.parse(`http://${context.req.header("host") ?? ""}`);
  if (target === null || !(isOwnName(target.hostname, services) || allowed.includes(target.hostname))) {
    return failure(context, 403, "FOREIGN_HOST", "This broker has no such name. Add it to http.allowed.hosts.");
  }
  const origin = context.req.header("origin");
  const site = context.req.header("sec-fetch-site");
  const isOurs =
    origin === undefined
      ? site === undefined || site === "same-origin" || site === "none" || !context.req.path.startsWith("/api/")
      : isSameOrigin(URL.parse(origin), context.req.header("host")!.toLowerCase(), site, allowed);
  return isOurs ? next() : failure(context, 403, "FOREIGN_ORIGIN", "Requests from other sites' pages are refused.");
};

/** An address cannot be pointed elsewhere, so any will do. */
function isOwnName(name: string, { config, metadata, nodeId }: Services): boolean {
  if (name === "localhost" || name.startsWith("[") || isIP(name) !== 0) return true;
  const advertised = metadata.image.brokers.get(nodeId)?.endpoints.map(({ host }) => host) ?? [];
  return [hostname(), config.broker["http.host"], ...advertised].some((own) => own?.toLowerCase() === name);
}

/** Behind a proxy that rewrites Host, the page's name is an allowed one, and the browser knows whether the port is. */
function isSameOrigin(origin: URL | null, host: string, site: string | undefined, allowed: readonly string[]): boolean {
  if (origin === null || (site !== undefined && site !== "same-origin")) return false;
  return origin.host === host || (site === "same-origin" && allowed.includes(origin.hostname));
}
