// The HTTP port also speaks HTTPS, with a Kafka listener's certificate. Health checks need not trust it.
import type { Server } from "node:http";
import type { Socket } from "node:net";
import tls from "node:tls";
import { entryOf } from "../base/maps.ts";
import type { ServerTls } from "../base/tls.ts";
import type { ListenerConfig } from "../config/static-config.ts";
import { principalOf, serverOptions } from "../host/tls/context.ts";
import { tlsListenerOf } from "./policy.ts";
import type { Status } from "./status.ts";

const TLS_HANDSHAKE = 0x16;
const GREETING_MS = 10_000;

const principals = new WeakMap<Socket, string>();

/** Whom the client's certificate names. */
export function certifiedPrincipal(socket: Socket): string | undefined {
  return principals.get(socket);
}

/** Returns what hands a new socket to the HTTP server, through TLS if that is how it begins. */
export function acceptor(http: Server, status: Status): (socket: Socket) => void {
  const servers = new WeakMap<ServerTls, tls.Server>();
  const serverFor = (serverTls: ServerTls, { protocol }: ListenerConfig): tls.Server =>
    tls
      .createServer({ ...serverOptions(serverTls), handshakeTimeout: GREETING_MS }, (socket) => {
        // With SASL, a certificate names nobody.
        const name = protocol === "SSL" ? principalOf(socket, serverTls) : undefined;
        if (name !== undefined) principals.set(socket, `User:${name}`);
        http.emit("connection", socket);
      })
      .on("tlsClientError", (_error, socket) => socket.destroy());

  return (socket) => {
    const config = status.inside()?.services.config;
    const listener = config && tlsListenerOf(config);
    if (config === undefined || listener === undefined) return void http.emit("connection", socket);
    const giveUp = (): void => void socket.destroy();
    socket.setTimeout(GREETING_MS, giveUp).once("end", giveUp);
    socket.once("data", (first: Buffer) => {
      socket.setTimeout(0, giveUp).off("end", giveUp).pause().unshift(first);
      if (first[0] === TLS_HANDSHAKE) {
        const serverTls = config.tlsOf(listener.name)!;
        entryOf(servers, serverTls, () => serverFor(serverTls, listener)).emit("connection", socket);
      } else {
        http.emit("connection", socket);
        socket.resume();
      }
    });
  };
}
