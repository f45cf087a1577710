// Brokers on simulated machines, so that a seed replays exactly and a long wait costs nothing.
import assert from "node:assert/strict";
import type { Receiver, Socket } from "../../src/base/network.ts";
import { Broker } from "../../src/broker/broker.ts";
import { loadConfig } from "../../src/config/load.ts";
import { SimulatedClient } from "../simulation/workload/client.ts";
import { createTopic, type Settings } from "../simulation/workload/requests.ts";
import { Lifetime } from "../simulation/world/lifetime.ts";
import type { World } from "../simulation/world/world.ts";
import { TOPICS } from "./messages.ts";

export const PORT = 9092;

/** Now and then a collection spares an object that nothing refers to, whatever the seed. */
const SPARED_BY_V8 = 4;

const SETTINGS = {
  "log.dirs": "/a,/b",
  "max.partitions": 100,
  "offsets.topic.num.partitions": 1,
  "transaction.state.log.num.partitions": 1,
  "group.initial.rebalance.delay.ms": 0,
};

/** What a broker says when a client's bytes have reached a fault of its own. A request may turn unclean elections on. */
const isFault = (level: string, message: string) =>
  (level === "error" && !message.includes("a replica that was not in sync")) ||
  /was broken off|Broken invariant/.test(message);

/** The simulation keeps every socket, and must not keep its receiver too. */
function untilClosed(receiver: Receiver | undefined): Receiver {
  return {
    space: () => receiver!.space(),
    received: (sizeBytes) => receiver!.received(sizeBytes),
    drained: () => receiver!.drained(),
    closed() {
      receiver!.closed();
      receiver = undefined;
    },
  };
}

export class Stage {
  readonly world: World;
  readonly #settings: Settings;
  readonly #brokers: Broker[] = [];
  readonly #clients;
  /** The brokers' ends of the clients' connections. */
  readonly #served: WeakRef<Receiver>[] = [];

  constructor(world: World, brokerCount: number, settings: Settings = {}) {
    this.world = world;
    this.#settings = { ...SETTINGS, ...settings };
    this.#clients = { address: "127.0.0.100", lifetime: new Lifetime(world.scheduler) };
    for (let left = brokerCount; left > 0; left--) {
      const machine = world.addMachine();
      for (const path of ["/a", "/b"]) machine.drive.mount(path);
      machine.onLog = (level, message) =>
        isFault(level, message) && world.scheduler.fail(`A broker logged: ${message}`);
    }
  }

  get clientHost() {
    const { scheduler, network, random } = this.world;
    const nowMs = () => this.world.machines[0]!.nowMs();
    const after = (delayMs: number, task: () => void) => scheduler.at(scheduler.nowMs + delayMs, task);
    return {
      clock: { nowMs, elapsedMs: () => scheduler.nowMs, after, defer: (task) => void after(0.01, task) },
      network: network.seenFrom(this.#clients),
      randomBytes: (sizeBytes: number) => random.bytes(sizeBytes),
    };
  }

  async start(): Promise<void> {
    const { machines } = this.world;
    for (const [index, machine] of machines.entries()) {
      const overrides = {
        listeners: `PLAINTEXT://${machine.address}:${PORT}`,
        ...this.#settings,
        "node.id": index + 1,
      };
      if (machines.length > 1) overrides["etcd.endpoints"] = `${this.world.etcd.address}:2379`;
      const host = machine.boot();
      const listen = (address, port, options, accept) =>
        host.network.listen(address, port, options, (socket) => {
          const receiver = accept(socket);
          if (socket.remoteHost === this.#clients.address) this.#served.push(new WeakRef(receiver));
          return untilClosed(receiver);
        });
      this.#brokers.push(
        await Broker.start({ ...host, network: { ...host.network, listen } }, loadConfig({ overrides })),
      );
    }
  }

  async createTopics(): Promise<void> {
    const client = this.connect((socket) => new SimulatedClient(socket));
    for (const topic of TOPICS) await createTopic(client, topic, 2);
    client.close();
  }

  /** The brokers must stop cleanly, and start again on whatever they have stored. */
  async restartAndStop(): Promise<void> {
    await this.#stop();
    await this.start();
    await this.world.scheduler.sleep(2000);
    await this.#stop();
  }

  async #stop(): Promise<void> {
    for (const broker of this.#brokers.splice(0)) await broker.stop();
    for (const machine of this.world.machines) {
      assert.equal(machine.drive.openDescriptors, 0, "Files are open after a stop");
      machine.crash("kill");
    }
  }

  connect<R extends Receiver>(open: (socket: Socket) => R): R {
    const { network, machines, random } = this.world;
    return network.connect(this.#clients, random.pick(machines).address, PORT, open)!;
  }

  /** The brokers may keep in memory only those closed connections that still have a request under way. */
  async checkConnectionsAreGone(waitingCount = 0): Promise<void> {
    // Time passes in real turns too, and a weak reference holds until the end of one.
    for (let left = 300; left > 0; left--) await this.world.scheduler.sleep(1);
    globalThis.gc!();
    const keptCount = this.#served.filter((it) => it.deref() !== undefined).length;
    assert.ok(
      keptCount <= waitingCount + SPARED_BY_V8,
      `${keptCount} closed connections are kept; ${waitingCount} may wait`,
    );
  }
}
