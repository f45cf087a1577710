import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type Address, formatAddress } from "../base/address.ts";
import { messageOf, StartError, systemCode } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import { leastDeserving } from "./fairness.ts";
import type { Protocol } from "./protocol.ts";
import type { Status } from "./status.ts";

export interface HttpServer {
  readonly address: Address;
  /** Closes open connections too. */
  close(): Promise<void>;
}

/** HTTP must not use up the descriptors that Kafka clients and log files need. */
const MAX_CONNECTIONS = 256;

/**
 * Binds the port at once, and loads the HTTP stack when the first client connects: a broker that is never asked
 * saves the time and memory. Throws `StartError`, whose `cause` is the system's error.
 */
export async function serveHttp({ host, port }: Address, status: Status, logger: Logger): Promise<HttpServer> {
  const sockets = new Set<Socket>();
  let protocol: Promise<Protocol> | undefined;
  // A request and a half-close that were both read during the loading would reach Node together, and get no answer.
  const server = createServer({ allowHalfOpen: true, noDelay: true, pauseOnConnect: true }, (socket) => {
    sockets.add(socket);
    // To refuse the newcomer would let idle connections fail the health checks.
    if (sockets.size > MAX_CONNECTIONS) sockets.delete(leastDeserving(sockets).destroy());
    socket.on("error", () => socket.destroy()).on("close", () => sockets.delete(socket));
    (protocol ??= loadProtocol(status)).then(
      ({ accept }) => socket.destroyed || accept(socket.resume()),
      (error: unknown) => {
        logger.error(`HTTP cannot be served: ${messageOf(error)}`);
        socket.destroy();
      },
    );
  });

  try {
    await once(server.listen({ host: host === "" ? undefined : host, port }), "listening");
  } catch (cause) {
    const reason = systemCode(cause) === "EADDRINUSE" ? "the port is in use" : messageOf(cause);
    const advice = "choose another with --http-port, or -1 for none";
    const message = `Cannot serve HTTP on ${formatAddress({ host, port })}: ${reason}; ${advice}.`;
    throw new StartError("CANNOT_LISTEN", message, { cause });
  }
  server.on("error", (error) => logger.warn(`An HTTP connection could not be accepted: ${error.message}`));

  const bound = server.address() as AddressInfo;
  return {
    address: { host: bound.address, port: bound.port },
    async close() {
      for (const socket of sockets) socket.destroy();
      await once(server.close(), "close");
      await protocol?.then(({ app }) => app.close()).catch(() => {});
    },
  };
}

/** In three parts of about 10 ms, with turns for the broker between. The first two are Node's, which the last needs. */
async function loadProtocol(status: Status): Promise<Protocol> {
  for (const name of ["node:http", "node:http2"]) process.getBuiltinModule(name);
  await sleep(1).then(() => globalThis.Request);
  await sleep(1);
  const { openProtocol } = await import("./protocol.ts");
  return openProtocol(status);
}
