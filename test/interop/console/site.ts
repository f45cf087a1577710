// Brokers as processes on a real etcd, which can be killed and come back on the same ports.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { freePorts } from "../../../src/cli/free-ports.ts";
import { Client } from "../../../src/client.ts";
import { type BrokerProcess, spawnBroker } from "../../support/broker-process.ts";
import { type Etcd, startEtcd } from "../../support/etcd.ts";

export type Site = ReturnType<typeof useSite>;

interface SiteOptions {
  config?: (place: { folder: string }) => Record<string, string | number | boolean>;
  client?: object;
}

export function useSite({ config, client }: SiteOptions = {}) {
  const brokers = new Map<number, BrokerProcess>();
  const ids = [1, 2, 3];
  let etcd: Etcd;
  let folder: string;
  let ports: number[];
  const site = {
    client: undefined as unknown as Client,
    bootstrap: () => ids.map((id) => `127.0.0.1:${ports[id - 1]}`).join(),
    url: (place = "", nodeId = 1) => `http://127.0.0.1:${ports[2 + nodeId]}/#/${place}`,
    async start(nodeId: number) {
      const port = ports[nodeId - 1]!;
      const settings = {
        ...etcd.config,
        "node.id": nodeId,
        "broker.session.timeout.ms": 4000,
        "offsets.topic.num.partitions": 3,
        "transaction.state.log.num.partitions": 3,
        "group.initial.rebalance.delay.ms": 0,
        ...config?.({ folder }),
      };
      const args = [`--http-port=${ports[2 + nodeId]}`];
      brokers.set(
        nodeId,
        await spawnBroker({ port, dataDir: join(folder, `broker-${nodeId}`), config: settings, args }),
      );
    },
    kill: (nodeId: number) => brokers.get(nodeId)!.kill(),
  };
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "tailrace-console-"));
    etcd = await startEtcd();
    ports = await freePorts(6);
    await Promise.all(ids.map((id) => site.start(id)));
    site.client = new Client({ bootstrap: site.bootstrap(), ...client });
  });
  afterAll(async () => {
    await site.client?.close({ signal: AbortSignal.timeout(2000) }).catch(() => {});
    await Promise.all([...brokers.values()].map((broker) => broker.kill()));
    await etcd?.stop();
    rmSync(folder, { recursive: true, force: true });
  });
  return site;
}
