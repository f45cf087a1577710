// Three broker processes and three etcd members, and what can be done to them.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePorts } from "../../../src/cli/free-ports.ts";
import type { Client } from "../../simulation/workload/requests.ts";
import { type BrokerProcess, type BrokerProcessOptions, spawnBroker } from "../../support/broker-process.ts";
import { type Child, REPO_ROOT } from "../../support/child.ts";
import { type Etcd, startEtcd } from "../../support/etcd.ts";
import { WireClient } from "../../support/wire-client.ts";
import { BROKER_PLACES, CLIENTS_PLACE, ETCD_PLACES, type Network, spawnAt } from "./network.ts";

/** The default, which the test leaves alone. */
export const LEASE_MS = 3000;

const SETTINGS = {
  "replica.lag.time.max.ms": 5000,
  "replica.socket.timeout.ms": 2000,
  "offsets.topic.num.partitions": 3,
  "transaction.state.log.num.partitions": 3,
  "group.initial.rebalance.delay.ms": 0,
  "auto.create.topics.enable": false,
};

export class Broker {
  readonly nodeId: number;
  readonly place: string;
  readonly dataDir: string;
  readonly route: { path: string; host: string; port: number };
  readonly #site: Site;
  readonly #starts: BrokerProcess[] = [];
  #running: BrokerProcess | undefined;

  constructor(site: Site, nodeId: number, port: number) {
    this.#site = site;
    this.nodeId = nodeId;
    this.place = BROKER_PLACES[nodeId - 1]!;
    this.dataDir = join(site.folder, this.place);
    this.route = { path: `${this.dataDir}.socket`, host: site.network.addressOf(this.place), port };
  }

  get address(): string {
    return `${this.route.host}:${this.route.port}`;
  }

  get running(): BrokerProcess | undefined {
    return this.#running;
  }

  get log(): string {
    return this.#starts.map((start) => start.output()).join("\n");
  }

  /** Each request goes on a connection of its own, from the clients' machine. */
  client(timeoutMs = 2000): Client {
    return {
      call: async (api, version, body) => {
        const socket = connect({ path: this.route.path, signal: AbortSignal.timeout(timeoutMs) });
        await once(socket, "connect");
        return new WireClient(socket).call(api, version, body).finally(() => socket.destroy());
      },
    };
  }

  /** Does nothing to one that runs. */
  async start(): Promise<void> {
    if (this.#running) return;
    const { etcd, network, crashes, settings } = this.#site;
    const config = { ...settings, ...etcd.config, "node.id": this.nodeId, listeners: `PLAINTEXT://${this.address}` };
    const launcher = network.launcherOf(this.place);
    const started = await spawnBroker({ dataDir: this.dataDir, port: this.route.port, config, launcher });
    this.#starts.push((this.#running = started));
    void started.exited.then(() => {
      if (this.#running !== started) return;
      this.#running = undefined;
      crashes.push(`Broker ${this.nodeId} ended by itself:\n${started.output().slice(-2000)}`);
    });
  }

  signal(signal: "SIGSTOP" | "SIGCONT"): void {
    if (this.#running) process.kill(this.#running.pid, signal);
  }

  async end(how: "kill" | "stop"): Promise<void> {
    if (how === "stop") this.signal("SIGCONT");
    const running = this.#running;
    this.#running = undefined;
    await running?.[how]();
  }
}

export class Site {
  readonly folder = mkdtempSync(join(tmpdir(), "tailrace-faults-"));
  readonly crashes: string[] = [];
  readonly network: Network;
  readonly settings: BrokerProcessOptions["config"];
  etcd!: Etcd;
  brokers: Broker[] = [];
  readonly #deadMembers = new Set<number>();
  #relay: Child | undefined;

  constructor(network: Network, settings: BrokerProcessOptions["config"] = {}) {
    this.network = network;
    this.settings = { ...SETTINGS, ...settings };
  }

  get bootstrap(): string {
    return this.brokers.map(({ address }) => address).join();
  }

  /** What brokers have logged as an error, or as a loss of committed records. */
  get alarms(): string[] {
    const lines = this.brokers.flatMap(({ log }) => log.split("\n"));
    return lines.filter((line) => /"level":"(error|fatal)"|loses its committed/.test(line));
  }

  async start(): Promise<void> {
    const { network } = this;
    this.etcd = await startEtcd({
      members: 3,
      host: (index) => network.addressOf(ETCD_PLACES[index]!),
      launcher: (index) => network.launcherOf(ETCD_PLACES[index]!),
    });
    this.brokers = (await freePorts(3)).map((port, index) => new Broker(this, index + 1, port));
    const relay = join(REPO_ROOT, "test/interop/faults/relay.mjs");
    const routes = this.brokers.map(({ route }) => JSON.stringify(route));
    this.#relay = spawnAt(network.launcherOf(CLIENTS_PLACE), [process.execPath, relay, ...routes]);
    await Promise.all([this.#relay.printed(/ready/), this.heal()]);
  }

  others(...brokers: Broker[]): Broker[] {
    return this.brokers.filter((broker) => !brokers.includes(broker));
  }

  async cut(these: string[], those: string[]): Promise<void> {
    await Promise.all([this.network.drop(these, those), this.network.drop(those, these)]);
  }

  async killEtcd(...indexes: number[]): Promise<void> {
    for (const index of indexes) this.#deadMembers.add(index);
    await Promise.all(indexes.map((index) => this.etcd.members[index]!.kill()));
  }

  /** Undoes every fault. */
  async heal(): Promise<void> {
    await this.network.heal();
    for (const broker of this.brokers) broker.signal("SIGCONT");
    const dead = [...this.#deadMembers].map((index) => this.etcd.members[index]!);
    this.#deadMembers.clear();
    await Promise.all([...dead, ...this.brokers].map((it) => it.start()));
  }

  async close(): Promise<void> {
    await Promise.all([...this.brokers.map((it) => it.end("kill")), this.#relay?.end("SIGKILL"), this.etcd?.stop()]);
    await this.network.close();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
