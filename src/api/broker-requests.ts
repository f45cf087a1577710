// Tells the requests that brokers make of each other, which no quota may hold up, from those that only claim to be.
import { CLUSTER_NAME } from "../protocol/acls.ts";
import { AddPartitionsToTxn } from "../protocol/messages/add-partitions-to-txn.ts";
import { ApiVersions } from "../protocol/messages/api-versions.ts";
import { Fetch } from "../protocol/messages/fetch.ts";
import { WriteTxnMarkers } from "../protocol/messages/write-txn-markers.ts";
import { LocateOffsets } from "../protocol/private/reports.ts";
import { type FetchRequest, followerIdOf } from "../replication/fetch-session.ts";
import type { Throttled } from "../transport/throttler.ts";
import type { Services } from "./services.ts";

const PEER_CLIENT_ID = /^broker-(\d+)$/;
const FIRST_ADDITION_BY_BROKER = 4;

/** It must be of a kind that brokers send, name another registered broker, and come as that broker's would. */
export function isFromBroker(
  { nodeId, config, metadata, authorizer }: Pick<Services, "nodeId" | "config" | "metadata" | "authorizer">,
  request: object,
  { api, version, clientId, origin }: Throttled,
): boolean {
  const isCall =
    api === ApiVersions ||
    api === WriteTxnMarkers ||
    api === LocateOffsets ||
    (api === AddPartitionsToTxn && version >= FIRST_ADDITION_BY_BROKER);
  if (api !== Fetch && !isCall) return false;
  const peerId = isCall ? Number(PEER_CLIENT_ID.exec(clientId ?? "")?.[1]) : followerIdOf(request as FetchRequest);
  const peer = metadata.image.brokers.get(peerId);
  return (
    peer !== undefined &&
    peerId !== nodeId &&
    (isCall || (request as FetchRequest).replicaState.replicaEpoch === peer.epoch) &&
    origin.listenerName === config.interBrokerListener.name &&
    authorizer.allows(origin, "cluster-action", "cluster", CLUSTER_NAME)
  );
}
