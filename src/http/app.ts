import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import type { RequestListener } from "node:http";

/** What the HTTP routes may ask of the process. */
export interface Status {
  /** Whether Kafka clients are being served. */
  isReady(): boolean;
  /** How far recovery has come, while it runs. */
  recovery(): string | undefined;
}

export function requestListener(status: Status): RequestListener {
  const app = new Hono()
    .get("/healthz", (context) => context.text("ok\n"))
    .get("/readyz", (context) => {
      if (status.isReady()) return context.text("ready\n");
      const recovery = status.recovery();
      return context.text(recovery === undefined ? "not ready\n" : `recovering: ${recovery}\n`, 503);
    });
  // The adapter's stand-in for the global Response fails on HEAD requests.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  return (request, response) => void listener(request, response);
}
