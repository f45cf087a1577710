import assert from "node:assert/strict";
import { Broker } from "../../../src/broker/broker.ts";
import { loadConfig } from "../../../src/config/load.ts";
import { TUNING } from "../../../src/log/tuning.ts";
import { ConnectionClosedError } from "../../support/wire-client.ts";
import { SimulatedClient } from "../workload/client.ts";
import { createTopic, type Settings, type Target } from "../workload/requests.ts";
import { DATA_DIR } from "../workload/site.ts";
import { Lifetime } from "../world/lifetime.ts";
import type { Crash, Machine } from "../world/machine.ts";
import { simulate, type World } from "../world/world.ts";

const PORT = 9092;

/** A broker whose records may vanish, which a `Site`'s ledger does not allow. */
export class Rig {
  readonly world: World;
  readonly machine: Machine;
  broker!: Broker;
  client!: SimulatedClient;
  readonly #config;
  readonly #clients;

  constructor(world: World, overrides: Settings = {}) {
    this.world = world;
    this.machine = world.addMachine();
    this.machine.drive.slowestCallMs = 2;
    this.#config = loadConfig({ dataDir: DATA_DIR, port: PORT, overrides });
    this.#clients = { address: "127.0.0.100", lifetime: new Lifetime(world.scheduler) };
  }

  /** Rejects with `ConnectionClosedError` if the machine crashes meanwhile. */
  async start(): Promise<void> {
    const starting = Broker.start(this.machine.boot(), this.#config, { ...TUNING, checkpointPeriodMs: 700 });
    this.broker = (await Promise.race([this.machine.crashed, starting]))!;
    this.client = this.connect();
  }

  connect(): SimulatedClient {
    const client = this.world.network.connect(
      this.#clients,
      this.machine.address,
      PORT,
      (it) => new SimulatedClient(it),
    );
    if (!client) throw new ConnectionClosedError("Nothing listens.");
    return client;
  }

  async restart(how: Crash | "stop"): Promise<void> {
    if (how === "stop") {
      await this.broker.stop();
      assert.equal(this.machine.drive.openDescriptors, 0, "Files are open after a stop");
    }
    this.machine.crash(how === "stop" ? "kill" : how);
    await this.start();
  }

  /** Runs the tasks until they end or the machine crashes. */
  async untilCrash(...tasks: (() => Promise<unknown>)[]): Promise<void> {
    for (const result of await Promise.allSettled(tasks.map((task) => task()))) {
      if (result.status === "fulfilled") continue;
      if (this.machine.running || !(result.reason instanceof ConnectionClosedError)) throw result.reason;
    }
  }

  async topic(name: string, settings: Settings, partitionCount = 1): Promise<Target> {
    const { error, topicId } = await createTopic(this.client, name, partitionCount, settings);
    assert.equal(error, 0, "CreateTopics");
    return { topic: { name, id: topicId }, index: 0 };
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.#clients.lifetime.after(delayMs, resolve));
  }

  directoryOf({ topic, index }: Target): string {
    return `${DATA_DIR}/${topic.name}-${index}`;
  }

  /** The names in a partition's directory that match. */
  files(target: Target, pattern: RegExp): string[] {
    const names = this.machine.drive.files.directory(this.directoryOf(target)).cached.keys();
    return [...names].filter((name) => pattern.test(name)).sort();
  }

  get complaints(): string[] {
    return this.machine.log.filter(({ level }) => level === "warn" || level === "error").map(({ message }) => message);
  }
}

export function withRig(overrides: Settings, story: (rig: Rig) => Promise<void>, seed = 1): Promise<void> {
  return simulate(seed, async (world) => {
    const rig = new Rig(world, overrides);
    await rig.start();
    await story(rig);
  });
}
