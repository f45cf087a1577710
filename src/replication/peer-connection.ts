import { Connection } from "../client/connection.ts";
import type { ReplicationWorld } from "./world.ts";

const CONNECT_TIMEOUT_MS = 5000;

export type PeerWorld = Pick<ReplicationWorld, "host" | "config" | "metadata" | "nodeId">;

/** Connects to another broker, at the address that it last registered for the listener between brokers. */
export async function connectToPeer(
  { host, config, metadata, nodeId }: PeerWorld,
  peerId: number,
  signal: AbortSignal,
  frameFor?: (sizeBytes: number) => Buffer,
): Promise<Connection> {
  const { brokers } = metadata.image;
  const listener =
    config.broker["inter.broker.listener.name"]?.toUpperCase() ?? brokers.get(nodeId)?.endpoints[0]?.name;
  const endpoint = brokers.get(peerId)?.endpoints.find(({ name }) => name === listener);
  if (endpoint === undefined || endpoint.host === null) throw new Error(`it advertises no listener named ${listener}`);
  const options = { clientId: `broker-${nodeId}`, connectTimeoutMs: CONNECT_TIMEOUT_MS, signal, frameFor };
  return Connection.open(host, { host: endpoint.host, port: endpoint.port }, options);
}
