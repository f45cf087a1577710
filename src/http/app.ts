import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import type { RequestListener } from "node:http";
import { CLUSTER_NAME } from "../protocol/acls.ts";
import { apiRoutes } from "./api/routes.ts";
import { Clients } from "./clients.ts";
import { failure, type HttpEnv } from "./context.ts";
import { refuseForeigners } from "./hosts.ts";
import { insistOnHttps, Login } from "./login.ts";
import { pageRoutes } from "./page.ts";
import { servesConsole } from "./policy.ts";
import type { Inside, Status } from "./status.ts";

export interface HttpApp {
  readonly listener: RequestListener;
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

/** Health is answered from the start, to anybody. The rest waits for the broker. */
export function httpApp(status: Status): HttpApp {
  let running: { app: Hono<HttpEnv>; clients: Clients } | undefined;
  const app = new Hono<HttpEnv>()
    .get("/healthz", (context) => context.text("ok\n"))
    .get("/readyz", (context) => {
      if (status.isReady()) return context.text("ready\n");
      const recovery = status.recovery();
      return context.text(recovery === undefined ? "not ready\n" : `recovering: ${recovery}\n`, 503);
    })
    .all("*", (context) => {
      const inside = status.inside();
      if (inside === undefined) return failure(context, 503, "STARTING", "The broker is starting. See /readyz.");
      if (running === undefined) {
        const clients = new Clients(inside);
        running = { app: brokerApp(inside, clients), clients };
      }
      return running.app.fetch(context.req.raw, context.env);
    });
  // The adapter's stand-in for the global Response fails on HEAD requests.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  return {
    listener: (request, response) => void listener(request, response),
    close: async () => running?.clients.close(),
  };
}

function brokerApp({ services }: Inside, clients: Clients): Hono<HttpEnv> {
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

  // The metrics go here.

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
  return app;
}
