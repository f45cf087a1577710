import { createServer } from "node:http";
import type { Socket } from "node:net";
import { type HttpApp, httpApp } from "./app.ts";
import { oneAtATime } from "./fairness.ts";
import { acceptor } from "./https.ts";
import type { Status } from "./status.ts";

const IDLE_TIMEOUT_MS = 30_000;

export interface Protocol {
  readonly accept: (socket: Socket) => void;
  readonly app: HttpApp;
}

/** Speaks HTTP on sockets that have already been accepted. */
export function openProtocol(status: Status): Protocol {
  const app = httpApp(status);
  const server = createServer(oneAtATime(app.listener)).setTimeout(IDLE_TIMEOUT_MS);
  // This server is handed its sockets and never listens. Node enforces its request deadlines only after this event.
  server.emit("listening");
  return { accept: acceptor(server, status), app };
}
