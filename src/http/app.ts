import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import type { RequestListener } from "node:http";

/** What the HTTP routes may ask of the process. */
export interface Status {
  /** Whether Kafka clients are being served. */
  isReady(): boolean;
}

export function requestListener(status: Status): RequestListener {
  const app = new Hono()
    .get("/healthz", (context) => context.text("ok\n"))
    .get("/readyz", (context) => (status.isReady() ? context.text("ready\n") : context.text("not ready\n", 503)));
  // The adapter's stand-in for the global Response fails on HEAD requests.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  return (request, response) => void listener(request, response);
}
