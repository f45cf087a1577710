import assert from "node:assert/strict";
import { StartError } from "../../../src/base/errors.ts";
import { Broker } from "../../../src/broker/broker.ts";
import { loadConfig } from "../../../src/config/load.ts";
import type { StaticConfig } from "../../../src/config/static-config.ts";
import { DATA_DIR } from "../workload/site.ts";
import type { SimulatedDisk } from "../world/disk.ts";
import type { Machine } from "../world/machine.ts";
import { PORT } from "./clients/link.ts";
import { explainsFailedStart } from "./explained.ts";
import type { Stage } from "./stage.ts";

/** A broker's machine, with a supervisor that starts the broker again whenever it ends. */
export class Node {
  readonly nodeId: number;
  readonly machine: Machine;
  /** Set from the end of a start to the beginning of a stop, or to a crash. */
  broker: Broker | undefined;
  /** How long the supervisor waits after the next end. */
  downMs = 0;
  readonly #stage: Stage;
  readonly #config: StaticConfig;
  #disk!: SimulatedDisk;

  constructor(stage: Stage, nodeId: number) {
    this.nodeId = nodeId;
    this.#stage = stage;
    this.machine = stage.world.addMachine();
    this.machine.fallsSilent = true;
    Object.assign(this.machine.drive, stage.plan.drive);
    const overrides = {
      ...stage.plan.config,
      "node.id": nodeId,
      listeners: `PLAINTEXT://${this.machine.address}:${PORT}`,
      "etcd.endpoints": `http://${stage.world.etcd.address}:2379`,
    };
    this.#config = loadConfig({ dataDir: DATA_DIR, overrides });
  }

  async supervise(): Promise<void> {
    const stage = this.#stage;
    for (;;) {
      void stage.spawn(this.#start());
      await this.machine.crashed;
      this.broker = undefined;
      this.#note("has ended");
      if (this.downMs === Infinity) return;
      await stage.sleep(this.downMs);
      this.downMs = stage.plan.leaseMs / 2;
    }
  }

  /** A clean stop, unless the machine crashes first. */
  async stop(): Promise<void> {
    const { machine, broker } = this;
    const process = machine.process!;
    this.broker = undefined;
    await Promise.race([machine.crashed, broker!.stop()]);
    if (!process.alive) return;
    assert.equal(
      machine.drive.openDescriptors,
      0,
      `Broker ${this.nodeId} has files open after a stop: ${this.#disk.openPaths.join()}`,
    );
    machine.crash("kill");
  }

  async #start(): Promise<void> {
    const { machine } = this;
    const host = machine.boot();
    const process = machine.process!;
    this.#disk = host.disk as SimulatedDisk;
    this.#note("starts");
    try {
      const broker = await Broker.start(host, this.#config, this.#stage.plan.tuning);
      if (!process.alive) return;
      this.broker = broker;
      this.#note("serves");
      const failure = await broker.failure;
      assert(!process.alive, `Broker ${this.nodeId} has failed: ${failure.message}`);
    } catch (error) {
      if (!process.alive) return;
      if (!(error instanceof StartError && explainsFailedStart(error.message))) throw error;
      this.#note(`cannot start: ${error.message}`);
      machine.crash("kill");
    }
  }

  #note(text: string): void {
    this.#stage.note(`broker ${this.nodeId}`, text);
  }
}
