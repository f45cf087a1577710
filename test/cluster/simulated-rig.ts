// A cluster on simulated machines, for stories that need a failing disk, an outage of the store or a broker's log.
import { Broker } from "../../src/broker/broker.ts";
import { loadConfig } from "../../src/config/load.ts";
import { TUNING } from "../../src/log/tuning.ts";
import { SimulatedClient } from "../simulation/workload/client.ts";
import type { Client, Settings } from "../simulation/workload/requests.ts";
import { Lifetime } from "../simulation/world/lifetime.ts";
import type { Machine } from "../simulation/world/machine.ts";
import { simulate, type World } from "../simulation/world/world.ts";
import { Requests } from "./requests.ts";

const PORT = 9092;
/** Long enough for a lease to end, and for what follows from that. */
const SETTLE_MS = 10_000;
/** The metadata is in the first directory. */
const BASE = { "log.dirs": "/a,/b", "offsets.topic.num.partitions": 1, "transaction.state.log.num.partitions": 1 };

type Config = Settings | ((nodeId: number) => Settings);

export function inCluster(config: Config, brokerCount: number, story: (rig: SimulatedRig) => Promise<void>) {
  return simulate(1, async (world) => {
    const rig = new SimulatedRig(world, config, brokerCount);
    for (let nodeId = 1; nodeId <= brokerCount; nodeId++) await rig.start(nodeId);
    await rig.settle();
    await story(rig);
  });
}

export class SimulatedRig extends Requests {
  readonly world: World;
  tuning = TUNING;
  readonly #config: Config;
  readonly #machines: Machine[];
  readonly #brokers = new Map<number, Broker>();
  readonly #clients;

  constructor(world: World, config: Config, brokerCount: number) {
    super();
    this.world = world;
    this.#config = config;
    this.#machines = Array.from({ length: brokerCount }, () => world.addMachine());
    for (const { drive } of this.#machines) for (const path of ["/a", "/b"]) drive.mount(path);
    this.#clients = { address: "127.0.0.100", lifetime: new Lifetime(world.scheduler) };
  }

  machine(nodeId: number): Machine {
    return this.#machines[nodeId - 1]!;
  }

  async start(nodeId: number, machine = this.machine(nodeId)) {
    const overrides = {
      ...BASE,
      ...(typeof this.#config === "function" ? this.#config(nodeId) : this.#config),
      "node.id": nodeId,
      listeners: `PLAINTEXT://${machine.address}:${PORT}`,
      "etcd.endpoints": `${this.world.etcd.address}:2379`,
    };
    this.#brokers.set(nodeId, await Broker.start(machine.boot(), loadConfig({ overrides }), this.tuning));
  }

  services(nodeId: number) {
    return this.#brokers.get(nodeId)!.inside.services;
  }

  /** What `/readyz` goes by, for each broker. */
  readiness() {
    return [...this.#brokers.values()].map(({ ready }) => ready);
  }

  async stop(nodeId: number) {
    await this.#brokers.get(nodeId)!.stop();
    this.machine(nodeId).crash("kill");
  }

  async kill(nodeId: number) {
    this.machine(nodeId).crash("kill");
    await this.settle();
  }

  settle(delayMs = SETTLE_MS) {
    return this.world.scheduler.sleep(delayMs);
  }

  /** Cuts the broker's routes to the addresses, both ways. Returns the function that mends them. */
  cut(nodeId: number, ...others: { address: string }[]) {
    const { network } = this.world;
    const own = this.machine(nodeId).address;
    const routes = others.flatMap(({ address }) => [network.route(own, address), network.route(address, own)]);
    for (const route of routes) route.cuts++;
    return () => routes.forEach((route) => route.cuts--);
  }

  at(nodeId: number): Client {
    const { address } = this.machine(nodeId);
    return {
      call: async (api, version, body) => {
        const client = this.world.network.connect(this.#clients, address, PORT, (it) => new SimulatedClient(it))!;
        return client.call(api, version, body).finally(() => client.close());
      },
    };
  }

  async isrOf(name: string, nodeId: number) {
    return (await this.stateOf(name, nodeId)).isrNodes.toSorted((a, b) => a - b);
  }

  logged(nodeId: number) {
    return this.machine(nodeId).log.map(({ message }) => message);
  }
}
