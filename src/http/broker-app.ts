import { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { CLUSTER_NAME } from "../protocol/acls.ts";
import { apiRoutes } from "./api/routes.ts";
import { Clients } from "./clients.ts";
import { failure, type HttpEnv } from "./context.ts";
import { refuseForeigners } from "./hosts.ts";
import { insistOnHttps, Login } from "./login.ts";
import { serveMetrics } from "./metrics/metrics.ts";
import { pageRoutes } from "./page.ts";
import { servesConsole } from "./policy.ts";
import type { Inside } from "./status.ts";

export interface BrokerApp {
  readonly app: Hono<HttpEnv>;
  close(): Promise<void>;
}

const NONE = ["'none'"];
const HEADERS = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'self'"],
    imgSrc: ["'self'", "data:"],
    baseUri: NONE,
    objectSrc: NONE,
    frameAncestors: NONE,
    formAction: ["'self'"],
  },
  xFrameOptions: "DENY",
  // It would bind every other port of this host name.
  strictTransportSecurity: false,
  // With "no-referrer", a browser hides the Origin of the page's own requests.
  referrerPolicy: "same-origin",
});

/** The metrics, the API and the console, each behind its guards. */
export function brokerApp(inside: Inside): BrokerApp {
  const { services } = inside;
  const clients = new Clients(inside);
  const app = new Hono<HttpEnv>();
  const login = new Login(services);
  app.use((context, next) => {
    context.set("services", services);
    return next();
  });
  app.use(HEADERS, refuseForeigners, insistOnHttps);

  app.use("/metrics", login.required, async (context, next) => {
    if (services.authorizer.allows(context.var.asker, "describe", "cluster", CLUSTER_NAME)) return next();
    return failure(context, 403, "CLUSTER_AUTHORIZATION_FAILED", "The metrics need the right to describe the cluster.");
  });
  app.get("/metrics", serveMetrics);

  app.use(async (context, next) => {
    if (servesConsole(services.config)) return next();
    const message = "Beyond loopback, the console is served only if a listener asks for authentication.";
    return failure(context, 403, "CONSOLE_OFF", message);
  });
  app.use("/api/*", (context, next) => {
    context.header("Cache-Control", "no-store");
    return next();
  });
  app.route("/api/session", login.routes());
  app.use("/api/*", login.required, (context, next) => {
    const { client, giveBack } = clients.borrow(context.var.asker);
    const { outgoing } = context.env;
    // A reply that streams outlasts its handler.
    if (outgoing.closed) giveBack();
    else outgoing.once("close", giveBack);
    context.set("client", client);
    return next();
  });

  app.route("/api", apiRoutes());
  app.route("/", pageRoutes());

  app.notFound((context) => failure(context, 404, "NOT_FOUND", "There is nothing at this path."));
  app.onError((error, context) => {
    services.host.logger.error(`An HTTP request failed: ${String(error.stack)}`);
    return failure(context, 500, "INTERNAL_ERROR", "The request failed. The broker's log says why.");
  });
  return { app, close: () => clients.close() };
}
