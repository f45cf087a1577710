import { hostname } from "node:os";
import { formatAddress } from "../base/address.ts";
import { messageOf, StartError, systemCode } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import type { ServerTls } from "../base/tls.ts";
import { type NamedAddress, usesTls } from "../config/listener-syntax.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { ListenerConfig, StaticConfig } from "../config/static-config.ts";
import type { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import type { Endpoint } from "../metadata/records.ts";
import { certificateOf, namesHost } from "../security/tls/certificate.ts";
import type { TlsKeeper } from "../security/tls/keeper.ts";
import type { Server } from "../transport/server.ts";

export interface BoundListener extends NamedAddress {
  readonly advertised: Endpoint;
}

/** Undefined if no listener has TLS. */
export async function startTls(host: Host, config: LiveConfig, isInCluster: boolean): Promise<TlsKeeper | undefined> {
  if (!config.listeners.some(({ protocol }) => usesTls(protocol))) return undefined;
  return (await import("../security/tls/keeper.ts")).TlsKeeper.start(host, config, isInCluster);
}

export async function bindListeners(
  server: Server,
  { listeners, broker, sharedStore }: StaticConfig,
  config: LiveConfig,
): Promise<BoundListener[]> {
  const options = {
    sendBufferBytes: broker["socket.send.buffer.bytes"],
    receiveBufferBytes: broker["socket.receive.buffer.bytes"],
    backlog: broker["socket.listen.backlog.size"],
    zeroCopy: broker["socket.sendfile.enable"],
  };
  const bound = [];
  for (const listener of listeners) {
    const { name, host, advertised } = listener;
    const tls = usesTls(listener.protocol) ? (): ServerTls => config.tlsOf(name)! : undefined;
    const port = await server.listen(name, host, listener.port, { ...options, tls }).catch((cause: unknown) => {
      throw cannotListen(listener, cause);
    });
    // Other brokers tell clients of this one, and cannot know which of its addresses a client would reach.
    const ownName = isWildcard(host) ? hostname() : host;
    const certificate = tls && certificateOf(tls());
    // With TLS, the address that a client reached is of use only if the certificate has it.
    const goesByName = sharedStore !== undefined || (certificate !== undefined && namesHost(certificate, ownName));
    const advertisedHost = advertised?.host || (goesByName ? ownName : null);
    if (certificate !== undefined && !namesHost(certificate, advertisedHost)) {
      server.logger.warn(
        `The listener ${name} advertises ${advertisedHost ?? "the address that a client reached"}, which its certificate does not name; clients that check names need advertised.listeners to have one that it does.`,
      );
    }
    bound.push({
      name,
      host,
      port,
      advertised: { name, host: advertisedHost, port: advertised?.port || port },
    });
  }
  return bound;
}

/** An address at which a client on this machine reaches the listener. */
export function localAddress({ host, port }: NamedAddress): string {
  return formatAddress({ host: isWildcard(host) ? "127.0.0.1" : host, port });
}

/** Brokers on different machines that all keep the default listener would each take itself for the others. */
export function checkAddressesAreOwn(metadata: ClusterMetadata, nodeId: number, endpoints: readonly Endpoint[]): void {
  for (const { nodeId: otherId } of metadata.leases.holders) {
    const theirs = otherId === nodeId ? [] : (metadata.image.brokers.get(otherId)?.endpoints ?? []);
    const shared = endpoints.find((own) => theirs.some(({ host, port }) => host === own.host && port === own.port));
    if (shared === undefined) continue;
    const address = formatAddress({ host: shared.host!, port: shared.port });
    throw new StartError(
      "INVALID_CONFIG",
      `Broker ${otherId} advertises ${address} too; set listeners or advertised.listeners to an address of this broker's own.`,
    );
  }
}

function isWildcard(host: string): boolean {
  return ["", "0.0.0.0", "::"].includes(host);
}

function cannotListen(listener: ListenerConfig, cause: unknown): StartError {
  const message =
    systemCode(cause) === "EADDRINUSE"
      ? `Port ${listener.port} is already in use; stop what listens there, or choose another port.`
      : `Cannot listen on ${formatAddress(listener)} (${messageOf(cause)}).`;
  return new StartError("CANNOT_LISTEN", message, { cause });
}
