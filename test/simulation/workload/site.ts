import assert from "node:assert/strict";
import { Broker } from "../../../src/broker/broker.ts";
import { loadConfig } from "../../../src/config/load.ts";
import type { Tuning } from "../../../src/log/tuning.ts";
import { ConnectionClosedError } from "../../support/wire-client.ts";
import { Lifetime } from "../world/lifetime.ts";
import type { Crash, Machine } from "../world/machine.ts";
import type { World } from "../world/world.ts";
import { auditPartition } from "./audit.ts";
import { Catalog } from "./catalog.ts";
import { SimulatedClient } from "./client.ts";
import type { Batch, Partition } from "./ledger.ts";
import { ACKS_ALL, produce, type Settings } from "./requests.ts";

export const DATA_DIR = "/srv/data";
const PORT = 9092;

/** A lone broker on a simulated machine, and what its clients know of it. */
export class Site {
  readonly world: World;
  readonly machine: Machine;
  readonly catalog = new Catalog();
  broker!: Broker;
  /** A connection to the broker that was started last. */
  client!: SimulatedClient;
  /** For the next start. */
  settings: Settings;
  readonly #tuning;
  readonly #clients;

  constructor(world: World, overrides: Settings = {}, tuning?: Tuning) {
    this.world = world;
    this.machine = world.addMachine();
    this.settings = overrides;
    this.#tuning = tuning;
    this.#clients = { address: "127.0.0.100", lifetime: new Lifetime(world.scheduler) };
  }

  /** Rejects with `ConnectionClosedError` if the machine crashes meanwhile. */
  async start(): Promise<void> {
    const overrides = this.settings;
    const config = loadConfig({ dataDir: "log.dirs" in overrides ? undefined : DATA_DIR, port: PORT, overrides });
    const starting = Broker.start(this.machine.boot(), config, this.#tuning);
    const broker = await Promise.race([this.machine.crashed, starting]);
    this.client = this.connect();
    this.broker = broker!;
    await this.catalog.reconcile(this.client);
  }

  connect(): SimulatedClient {
    const open = (socket) => new SimulatedClient(socket);
    const client = this.world.network.connect(this.#clients, this.machine.address, PORT, open);
    if (!client) throw new ConnectionClosedError("Nothing listens.");
    return client;
  }

  /** A clean stop, unless the machine crashes first. */
  async stop(): Promise<void> {
    await Promise.race([this.machine.crashed, this.broker.stop()]);
    assert.equal(this.machine.drive.openDescriptors, 0, "Files are open after a stop");
  }

  /** Tells the ledger how the process ended. Call it once the last replies have been noted. */
  ended(how: Crash | "stop"): void {
    for (const partition of [...this.catalog.topics.values()].flatMap((topic) => topic.partitions)) {
      if (how === "stop") partition.durableEnd = partition.promisedEnd;
      if (how === "power-cut") partition.powerWasCut();
    }
  }

  /** For a broker with no request in flight. */
  async end(how: Crash | "stop"): Promise<void> {
    if (how === "stop") await this.stop();
    this.machine.crash(how === "stop" ? "kill" : how);
    this.ended(how);
  }

  async restart(how: Crash | "stop"): Promise<void> {
    await this.end(how);
    await this.start();
  }

  /** Sends one new batch to each partition. */
  write(partitions: readonly Partition[], sizeBytes = 100) {
    return this.send(
      partitions.map((partition) => partition.newBatch(this.world.random, sizeBytes, this.machine.nowMs())),
    );
  }

  /** One `acks=all` request. */
  async send(batches: readonly Batch[]) {
    const results = await produce(this.client, ACKS_ALL, batches);
    return batches.map((batch, index) => {
      const { error, baseOffset } = results[index]!;
      if (error === 0) batch.partition.place(batch, baseOffset, batch.partition.topic.recordsAtRisk(batch));
      return { error, batch };
    });
  }

  /** As `write`, for batches that must be taken. */
  async append(partitions: readonly Partition[], sizeBytes?: number): Promise<Batch[]> {
    const results = await this.write(partitions, sizeBytes);
    for (const { error, batch } of results) assert.equal(error, 0, `${batch.partition.name} gave error ${error}`);
    return results.map(({ batch }) => batch);
  }

  async audit(partitions = this.catalog.partitions): Promise<void> {
    for (const partition of partitions) await auditPartition(this.client, partition, this.world.random);
  }

  logged(level: string, firstLine = 0): string[] {
    return this.machine.log
      .slice(firstLine)
      .filter((line) => line.level === level)
      .map((line) => line.message);
  }
}
