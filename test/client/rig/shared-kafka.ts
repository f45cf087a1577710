// Keeps one lone Kafka and one cluster for all the files of a run, and starts each when a file first asks for it.
// Test files run in other processes, and ask over HTTP: /lone, /cluster, /kill/<node id> and /restart/<node id>.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestProject } from "vitest/node";
import { type KafkaCluster, startKafkaCluster } from "../../support/kafka-cluster.ts";
import { type Kafka, startKafka } from "../../support/kafka.ts";
import { clusterSettings, LONE_SETTINGS } from "./settings.ts";

declare module "vitest" {
  interface ProvidedContext {
    sharedKafkaUrl?: string;
  }
}

const QUICK_FENCING = { "broker.heartbeat.interval.ms": 500, "broker.session.timeout.ms": 4000 };

export default async function setup(project: TestProject) {
  let lone: Promise<Kafka> | undefined;
  let cluster: Promise<KafkaCluster> | undefined;
  const theCluster = () =>
    (cluster ??= startKafkaCluster({ config: (nodeId) => ({ ...clusterSettings(nodeId), ...QUICK_FENCING }) }));
  const actions: Record<string, (nodeId: number) => Promise<unknown>> = {
    lone: () => (lone ??= startKafka({ config: LONE_SETTINGS })),
    cluster: theCluster,
    kill: async (nodeId) => (await theCluster()).kill(nodeId),
    restart: async (nodeId) => (await theCluster()).restart(nodeId),
  };
  const server = createServer((request, response) => {
    const [, action = "", nodeId] = request.url!.split("/");
    if (!Object.hasOwn(actions, action)) return void response.writeHead(404).end();
    actions[action]!(Number(nodeId)).then(
      (result) => response.end(JSON.stringify(result ?? null)),
      (error) => response.writeHead(500).end(String(error)),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  project.provide("sharedKafkaUrl", `http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  return async () => {
    server.close().closeAllConnections();
    await Promise.allSettled([lone, cluster].map(async (started) => (await started)?.stop()));
  };
}
