import { messageOf, StartError, systemCode } from "../base/errors.ts";
import { formatAddress, type NamedAddress } from "../config/listener-syntax.ts";
import type { ListenerConfig, StaticConfig } from "../config/static-config.ts";
import type { Endpoint } from "../metadata/records.ts";
import type { Server } from "../transport/server.ts";

export interface BoundListener extends NamedAddress {
  readonly advertised: Endpoint;
}

export async function bindListeners(server: Server, { listeners, broker }: StaticConfig): Promise<BoundListener[]> {
  const options = {
    sendBufferBytes: broker["socket.send.buffer.bytes"],
    receiveBufferBytes: broker["socket.receive.buffer.bytes"],
    backlog: broker["socket.listen.backlog.size"],
    zeroCopy: broker["socket.sendfile.enable"],
  };
  const bound = [];
  for (const listener of listeners) {
    const { name, host, advertised } = listener;
    const port = await server.listen(name, host, listener.port, options).catch((cause: unknown) => {
      throw cannotListen(listener, cause);
    });
    bound.push({
      name,
      host,
      port,
      advertised: { name, host: advertised?.host || null, port: advertised?.port || port },
    });
  }
  return bound;
}

/** An address at which a client on this machine reaches the listener. */
export function localAddress({ host, port }: NamedAddress): string {
  return formatAddress({ host: ["", "0.0.0.0", "::"].includes(host) ? "127.0.0.1" : host, port });
}

function cannotListen(listener: ListenerConfig, cause: unknown): StartError {
  const message =
    systemCode(cause) === "EADDRINUSE"
      ? `Port ${listener.port} is already in use; stop what listens there, or choose another port.`
      : `Cannot listen on ${formatAddress(listener)} (${messageOf(cause)}).`;
  return new StartError("CANNOT_LISTEN", message, { cause });
}
