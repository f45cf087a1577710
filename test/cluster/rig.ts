// A cluster in this process.
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { type ClusterOptions, type RunningCluster, startCluster } from "../../src/index.ts";
import type { Client, Settings } from "../simulation/workload/requests.ts";
import { WireClient } from "../support/wire-client.ts";
import { Requests } from "./requests.ts";

export { valuesIn } from "./requests.ts";

const QUICK = {
  "broker.session.timeout.ms": 1500,
  "replica.fetch.wait.max.ms": 100,
  "offsets.topic.num.partitions": 1,
  "transaction.state.log.num.partitions": 1,
  "group.initial.rebalance.delay.ms": 0,
};

export const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 30_000, interval: 20 });

export class Rig extends Requests {
  readonly dataDir: string;
  readonly #options: ClusterOptions;
  cluster!: RunningCluster;

  static async start(config: Settings | ((nodeId: number) => Settings) = {}, brokers = 3) {
    const rig = new Rig({
      brokers,
      config: (nodeId) => ({ ...QUICK, ...(typeof config === "function" ? config(nodeId) : config) }),
    });
    onTestFinished(async () => {
      await rig.cluster?.stop();
      rmSync(rig.dataDir, { recursive: true });
    });
    await rig.open();
    return rig;
  }

  private constructor(options: ClusterOptions) {
    super();
    this.dataDir = mkdtempSync(join(tmpdir(), "tailrace-cluster-"));
    this.#options = { ...options, dataDir: this.dataDir };
  }

  async open() {
    this.cluster = await startCluster(this.#options);
  }

  /** Each request goes on a connection of its own. */
  at(nodeId: number): Client {
    return {
      call: async (api, version, body) => {
        const client = await WireClient.connect(this.cluster.brokers[nodeId - 1]!.bootstrap);
        return client.call(api, version, body).finally(() => client.close());
      },
    };
  }

  /** Waits until that broker sees this ISR, and returns the leader. */
  untilIsr(name: string, isr: number[], nodeId = isr[0]!) {
    return eventually(async () => {
      const { isrNodes, leaderId } = await this.stateOf(name, nodeId);
      expect(isrNodes.toSorted((a, b) => a - b)).toEqual(isr);
      expect((await this.stateOf(name, leaderId)).leaderId).toBe(leaderId);
      return leaderId;
    });
  }

  folderOf(nodeId: number, ...names: string[]) {
    return join(this.dataDir, `broker-${nodeId}`, ...names);
  }

  /** The segments' bytes, end to end. Stop the cluster first. */
  stored(nodeId: number, name: string) {
    const folder = this.folderOf(nodeId, `${name}-0`);
    const segments = readdirSync(folder).filter((file) => file.endsWith(".log"));
    return Buffer.concat(segments.sort().map((file) => readFileSync(join(folder, file))));
  }
}
