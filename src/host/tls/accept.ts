import type net from "node:net";
import type { Logger } from "../../base/logger.ts";
import type { Receiver, Socket, SocketOptions } from "../../base/network.ts";
import { setBufferSizes } from "../socket.ts";
import { reasonOf } from "./context.ts";
import { answer, isNotTls, verifiedPrincipal } from "./handshake.ts";
import { TlsSocket } from "./socket.ts";

const HANDSHAKE_MS = 10_000;
/** The alerts unexpected_message and close_notify. Kafka's clients know by these bytes that the port speaks TLS. */
const NOT_TLS_ALERTS = Buffer.from("1503030002020a15030300020100", "hex");
const REPORTS_PER_SECOND = 10;

/** Returns what takes each of a listener's connections, which must be paused, with nothing read. */
export function tlsAcceptor(
  options: SocketOptions,
  accept: (socket: Socket) => Receiver,
  logger: Logger,
): (wire: net.Socket) => void {
  const report = sparingly(logger);
  return (wire) => {
    setBufferSizes(wire, options);
    const socket = new TlsSocket(wire, accept);
    if (wire.destroyed) return;
    const fail = (problem: string): void => {
      report(`The TLS handshake with ${socket.remoteHost} failed: ${problem}.`);
      socket.close();
    };
    const deadline = setTimeout(() => fail(`it was not done in ${HANDSHAKE_MS} ms`), HANDSHAKE_MS);
    wire.once("close", () => clearTimeout(deadline));

    // With nothing read ahead of it, Node's TLS reads 64 KiB at a time, and otherwise 1 and 16 KiB in turn.
    const serverTls = options.tls!();
    const stream = answer(wire, serverTls);
    const onError = (error: Error): void => {
      if (!isNotTls(error)) return fail(reasonOf(error));
      // Node keeps the connection open until this error has been handled.
      wire.write(NOT_TLS_ALERTS);
      fail("it speaks plain text, and this listener TLS");
    };
    stream.on("error", onError).on("end", () => socket.close());
    stream.once("secure", () => {
      try {
        socket.peerPrincipal = verifiedPrincipal(stream, serverTls);
      } catch (error) {
        return fail(reasonOf(error));
      }
      clearTimeout(deadline);
      socket.open(stream.off("error", onError));
    });
  };
}

/** Anybody can fail a handshake, as often as they like. */
function sparingly(logger: Logger): (line: string) => void {
  let second = 0;
  let count = 0;
  return (line) => {
    const now = Math.floor(performance.now() / 1000);
    count = now === second ? count + 1 : 1;
    second = now;
    if (count <= REPORTS_PER_SECOND) logger.info(line);
  };
}
