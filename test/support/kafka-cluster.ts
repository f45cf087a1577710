// Several Kafka nodes on loopback, each both a broker and a controller.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freeAddresses, type Kafka, type KafkaOptions, startKafka } from "./kafka.ts";

type Config = NonNullable<KafkaOptions["config"]>;

export interface KafkaClusterOptions {
  /** Three by default. Their ids count from 1. */
  brokers?: number;
  /** For every node, or for each by its id. */
  config?: Config | ((nodeId: number) => Config);
  /** In place of `QUICK_JVM`. */
  jvmOptions?: string[];
  /** Holds a folder for each node. A temporary folder by default, which goes on `stop`. */
  dataDir?: string;
}

export type KafkaCluster = Awaited<ReturnType<typeof startKafkaCluster>>;

export async function startKafkaCluster(options: KafkaClusterOptions = {}) {
  const { brokers: count = 3, config = {}, jvmOptions } = options;
  const home = options.dataDir ?? mkdtempSync(join(tmpdir(), "kafka-cluster-"));
  const addresses = await freeAddresses(2 * count);
  const nodeIds = Array.from({ length: count }, (_, index) => index + 1);
  const addressesOf = (nodeId: number) => [addresses[nodeId - 1]!, addresses[count + nodeId - 1]!] as const;
  const replicas = Math.min(count, 3);
  const running = new Map<number, Kafka>();

  /** Starts a node that is down, on its old ports and data. */
  const restart = async (nodeId: number): Promise<void> => {
    if (running.has(nodeId)) return;
    const node = await startKafka({
      addresses: addressesOf(nodeId),
      dataDir: join(home, String(nodeId)),
      jvmOptions,
      config: {
        "node.id": nodeId,
        "controller.quorum.voters": nodeIds.map((id) => `${id}@${addressesOf(id)[1]}`).join(","),
        "default.replication.factor": replicas,
        "min.insync.replicas": Math.max(1, replicas - 1),
        "offsets.topic.replication.factor": replicas,
        "transaction.state.log.replication.factor": replicas,
        "transaction.state.log.min.isr": Math.max(1, replicas - 1),
        ...(typeof config === "function" ? config(nodeId) : config),
      },
    });
    running.set(nodeId, node);
  };

  /** SIGKILL. */
  const kill = async (nodeId: number): Promise<void> => {
    await running.get(nodeId)?.kill();
    running.delete(nodeId);
  };

  /** Kills every node: the last ones would wait in vain for a quorum to stop cleanly. */
  const stop = async (): Promise<void> => {
    await Promise.all(nodeIds.map(kill));
    if (!options.dataDir) rmSync(home, { recursive: true, force: true });
  };

  const failed = (await Promise.allSettled(nodeIds.map(restart))).find((result) => result.status === "rejected");
  if (failed) {
    await stop();
    throw failed.reason;
  }
  return {
    /** Comma-separated. */
    bootstrap: addresses.slice(0, count).join(","),
    brokers: nodeIds.map((nodeId) => ({
      nodeId,
      bootstrap: addressesOf(nodeId)[0],
      /** Undefined while it is down. */
      get pid(): number | undefined {
        return running.get(nodeId)?.pid;
      },
    })),
    kill,
    restart,
    stop,
  };
}
