import { once } from "node:events";
import net from "node:net";
import type { Logger } from "../base/logger.ts";
import type { Network } from "../base/network.ts";
import { connect } from "./connect.ts";
import { TcpSocket } from "./socket.ts";

export function realNetwork(logger: Logger): Network {
  return {
    connect,
    async listen(host, port, options, accept) {
      let openCount = 0;
      let onAllClosed: (() => void) | undefined;
      const onClose = (): void => {
        if (--openCount === 0) onAllClosed?.();
      };
      const acceptTls = options.tls && (await import("./tls/accept.ts")).tlsAcceptor(options, accept, logger);
      const server = net.createServer({ pauseOnConnect: true, noDelay: true, keepAlive: true }, (accepted) => {
        openCount++;
        if (acceptTls === undefined) new TcpSocket(accepted, options, accept, onClose);
        else acceptTls(accepted.once("close", onClose));
      });
      server.listen({ host: host === "" ? undefined : host, port, backlog: options.backlog, exclusive: true });
      await once(server, "listening");
      server.on("error", (error) => logger.warn(`A connection could not be accepted (${error.message}).`));
      return {
        port: (server.address() as net.AddressInfo).port,
        async close() {
          await once(server.close(), "close");
          if (openCount > 0) await new Promise<void>((resolve) => (onAllClosed = resolve));
        },
      };
    },
  };
}
