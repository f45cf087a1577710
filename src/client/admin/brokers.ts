import { type Address, formatAddress } from "../../base/address.ts";
import { DescribeCluster } from "../../protocol/messages/describe-cluster.ts";
import { UnregisterBroker } from "../../protocol/messages/unregister-broker.ts";
import type { Cluster } from "../cluster.ts";
import { type CallOptions, demand } from "./asking.ts";
import { wholeNumber } from "./partitions.ts";

export interface BrokerDescription {
  readonly nodeId: number;
  /** As advertised, `host:port`. */
  readonly address: string;
  readonly rack: string | null;
  /** Registered, and not serving. Kafka before 4.0 leaves such brokers out. */
  readonly isFenced: boolean;
}

export interface ClusterDescription {
  readonly clusterId: string;
  /** Kafka hides its controllers, and names any broker here. */
  readonly controllerId: number | null;
  readonly brokers: readonly BrokerDescription[];
}

/** The first version of DescribeCluster that says more than Metadata does (KIP-1073). */
const WITH_FENCED = 2;

export function describeCluster(cluster: Cluster, options: CallOptions): Promise<ClusterDescription> {
  return cluster.retry(async () => {
    if (((await cluster.connectionTo("any")).versionOf(DescribeCluster) ?? 0) < WITH_FENCED) {
      return descriptionOf(await cluster.describe([]));
    }
    const body = { includeClusterAuthorizedOperations: false, includeFencedBrokers: true };
    const response = await cluster.call("any", DescribeCluster, body);
    demand(response, "The cluster cannot be described");
    return descriptionOf({ ...response, brokers: response.brokers.map((it) => ({ ...it, nodeId: it.brokerId })) });
  }, options);
}

function descriptionOf(found: {
  clusterId: string | null;
  controllerId: number;
  brokers: (Address & { nodeId: number; rack: string | null; isFenced?: boolean })[];
}): ClusterDescription {
  return {
    clusterId: found.clusterId ?? "",
    controllerId: found.controllerId < 0 ? null : found.controllerId,
    brokers: found.brokers
      .map((it) => ({ nodeId: it.nodeId, address: formatAddress(it), rack: it.rack, isFenced: it.isFenced ?? false }))
      .sort((a, b) => a.nodeId - b.nodeId),
  };
}

export function removeBroker(cluster: Cluster, nodeId: number, options: CallOptions): Promise<void> {
  return cluster.retry(async () => {
    const response = await cluster.call("any", UnregisterBroker, { brokerId: wholeNumber("nodeId", nodeId) });
    demand(response, `Broker ${nodeId} was not removed`);
  }, options);
}
