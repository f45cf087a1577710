import type { TlsAccess } from "../base/tls.ts";
import { Connection } from "../client/connection.ts";
import { loginFor } from "../client/security/login.ts";
import type { Security } from "../client/security/security.ts";
import type { ReplicationWorld } from "./world.ts";

const CONNECT_TIMEOUT_MS = 5000;

export type PeerWorld = Pick<ReplicationWorld, "host" | "config" | "metadata" | "nodeId">;

/** One for each broker, so that its connections share a token or a derived key. */
const securities = new WeakMap<PeerWorld["config"], Security>();

/** What this broker opens connections to the listener between brokers with. */
export function peerSecurity({ host, config }: Pick<PeerWorld, "host" | "config">): Security {
  if (!securities.has(config)) {
    const options = config.sasl?.peerLogin;
    const tls = (): TlsAccess | undefined => config.tlsOf(config.interBrokerListener.name)?.access;
    securities.set(config, { tls, login: options && loginFor(host, options) });
  }
  return securities.get(config)!;
}

/** Connects to another broker, at the address that it last registered for the listener between brokers. */
export async function connectToPeer(
  { host, config, metadata, nodeId }: PeerWorld,
  peerId: number,
  signal: AbortSignal,
  frameFor?: (sizeBytes: number) => Buffer,
): Promise<Connection> {
  const { brokers } = metadata.image;
  const listener = config.interBrokerListener.name;
  const endpoint = brokers.get(peerId)?.endpoints.find(({ name }) => name === listener);
  if (endpoint === undefined || endpoint.host === null) throw new Error(`it advertises no listener named ${listener}`);
  const security = peerSecurity({ host, config });
  const options = { clientId: `broker-${nodeId}`, connectTimeoutMs: CONNECT_TIMEOUT_MS, security, signal, frameFor };
  return Connection.open(host, { host: endpoint.host, port: endpoint.port }, options);
}
