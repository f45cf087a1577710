import { once } from "node:events";
import net from "node:net";
import type { Network, SocketOptions } from "../base/network.ts";
import { TcpSocket } from "./socket.ts";

const OUTGOING: SocketOptions = { sendBufferBytes: -1, receiveBufferBytes: -1, backlog: 0, zeroCopy: false };

export const connect: Network["connect"] = async (host, port, signal, accept, tls) => {
  const secure = tls && (await (await import("./tls/dial.ts")).handshakerFor(tls));
  // Paused before it connects, a socket does not start to read.
  const socket = new net.Socket().pause();
  try {
    socket.connect({ host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: 60_000 });
    await once(socket, "connect", { signal });
  } catch (error) {
    socket.on("error", () => {}).destroy();
    throw error;
  }
  if (secure === undefined) new TcpSocket(socket, OUTGOING, accept, () => {});
  else await secure(socket, host, signal, accept);
};
