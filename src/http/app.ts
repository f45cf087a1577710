import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import type { RequestListener } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { BrokerApp } from "./broker-app.ts";
import { failure, type HttpEnv } from "./context.ts";
import type { Inside, Status } from "./status.ts";

export interface HttpApp {
  readonly listener: RequestListener;
  close(): Promise<void>;
}

/** Health is answered from the start, to anybody. The rest waits for the broker, and loads at first use. */
export function httpApp(status: Status): HttpApp {
  let running: Promise<BrokerApp> | undefined;
  const app = new Hono<HttpEnv>()
    .get("/healthz", (context) => context.text("ok\n"))
    .get("/readyz", (context) => {
      if (status.isReady()) return context.text("ready\n");
      if (status.inside()?.services.replicas.isIsolated) return context.text("cut off from the cluster\n", 503);
      const recovery = status.recovery();
      return context.text(recovery === undefined ? "not ready\n" : `recovering: ${recovery}\n`, 503);
    })
    .all("*", async (context) => {
      const inside = status.inside();
      if (inside === undefined) return failure(context, 503, "STARTING", "The broker is starting. See /readyz.");
      running ??= loadBrokerApp(inside);
      return (await running).app.fetch(context.req.raw, context.env);
    });
  // The adapter replaces the global Response with one that needs no stream. Node's own detaches an ArrayBuffer, after
  // which V8 checks every access to any typed array, for the life of the process: produce is then slower.
  // A health check in HTTP/1.0 may name no host.
  const listener = getRequestListener(app.fetch, { hostname: "localhost" });
  return {
    listener(request, response) {
      // That Response fails on HEAD. Node has noted the method by now, and leaves the body out.
      if (request.method === "HEAD") request.method = "GET";
      void listener(request, response);
    },
    close: async () => (await running)?.close(),
  };
}

/** Reading its code is enough for one turn of the broker's event loop. */
async function loadBrokerApp(inside: Inside): Promise<BrokerApp> {
  await sleep(1);
  const { brokerApp } = await import("./broker-app.ts");
  await sleep(1);
  return brokerApp(inside);
}
