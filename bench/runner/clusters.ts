// Three brokers of either kind, with three voters for their metadata: etcd members, or Kafka's own controllers.
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { type BrokerProcess, spawnBroker } from "../../test/support/broker-process.ts";
import { startEtcd } from "../../test/support/etcd.ts";
import { startKafkaCluster } from "../../test/support/kafka-cluster.ts";
import { freeAddresses } from "../../test/support/kafka.ts";
import { splitAddress } from "../../test/support/wire-client.ts";
import { ask, kafkaOptions, type Server, type Servers } from "./servers.ts";
import type { Settings, Setup } from "./setups.ts";

export const NODE_IDS = [1, 2, 3];

/** Its `pid` is that of its latest start. */
export interface ClusterNode extends Server {
  readonly nodeId: number;
}

export interface Cluster {
  readonly nodes: readonly ClusterNode[];
  /** Of all its processes. */
  pids(): number[];
  controllerId(): Promise<number>;
  /** Waits for a node that was sent a signal to end, and starts it again. */
  restart(nodeId: number): Promise<void>;
  stop(): Promise<void>;
}

/** The cluster that serves this set-up, started on first use. */
export async function sharedCluster(servers: Servers, { broker, brokerSettings = {} }: Setup): Promise<Cluster> {
  const key = JSON.stringify([broker, brokerSettings]);
  if (!servers.clusters.has(key)) {
    const { override, nodeOption } = servers.options;
    const dataDir = mkdtempSync(join(servers.directory, `${broker}-cluster-`));
    const starting =
      broker === "kafka"
        ? kafkaCluster(dataDir, brokerSettings)
        : tailraceCluster(dataDir, { ...override, ...brokerSettings }, nodeOption);
    servers.clusters.set(key, await starting);
  }
  return servers.clusters.get(key)!;
}

async function kafkaCluster(dataDir: string, settings: Settings): Promise<Cluster> {
  const cluster = await startKafkaCluster({ dataDir, ...kafkaOptions(settings) });
  const nodes = cluster.brokers.map((broker) => ({
    nodeId: broker.nodeId,
    bootstrap: broker.bootstrap,
    logDir: join(dataDir, String(broker.nodeId), "data"),
    get pid() {
      return broker.pid!;
    },
  }));
  return {
    nodes,
    pids: () => nodes.map(({ pid }) => pid),
    // Metadata names a broker at random.
    controllerId: async () =>
      JSON.parse(readFileSync(join(nodes[0]!.logDir, "__cluster_metadata-0/quorum-state"), "utf8")).leaderId,
    restart: (nodeId) => cluster.kill(nodeId).then(() => cluster.restart(nodeId)),
    stop: cluster.stop,
  };
}

async function tailraceCluster(dataDir: string, settings: Settings, nodeOptions?: string[]): Promise<Cluster> {
  const etcd = await startEtcd({ members: 3 });
  const addresses = await freeAddresses(NODE_IDS.length);
  const running = new Map<number, BrokerProcess>();
  const nodes = NODE_IDS.map((nodeId, i) => ({
    nodeId,
    bootstrap: addresses[i]!,
    logDir: join(dataDir, String(nodeId)),
    get pid() {
      return running.get(nodeId)!.pid;
    },
  }));
  const start = async ({ nodeId, bootstrap, logDir }: ClusterNode): Promise<void> => {
    const config = { "node.id": nodeId, "etcd.endpoints": etcd.endpoints, ...settings };
    running.set(
      nodeId,
      await spawnBroker({ dataDir: logDir, port: splitAddress(bootstrap).port, config, nodeOptions }),
    );
  };
  await Promise.all(nodes.map(start));
  return {
    nodes,
    pids: () => [...nodes, ...etcd.members].map(({ pid }) => pid!),
    controllerId: async () => (await ask(nodes[0]!, Metadata, { topics: [] })).controllerId,
    async restart(nodeId) {
      await running.get(nodeId)!.exited;
      await start(nodes[nodeId - 1]!);
    },
    async stop() {
      await Promise.all(Array.from(running.values(), (broker) => broker.stop()));
      await etcd.stop();
    },
  };
}
