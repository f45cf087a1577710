import assert from "node:assert/strict";
import { StartError } from "../../../src/base/errors.ts";
import { Broker } from "../../../src/broker/broker.ts";
import { loadConfig } from "../../../src/config/load.ts";
import type { StaticConfig } from "../../../src/config/static-config.ts";
import type { SimulatedDisk } from "../world/disk.ts";
import type { Machine } from "../world/machine.ts";
import { PORT } from "./clients/link.ts";
import { explainsFailedStart, explainsLogLine, isAboutBadDisk } from "./explained.ts";
import type { Stage } from "./stage.ts";

/** A broker's machine, with a supervisor that starts the broker again whenever it ends. */
export class Node {
  readonly nodeId: number;
  readonly machine: Machine;
  /** Set from the end of a start to the beginning of a stop, or to a crash. */
  broker: Broker | undefined;
  /** How long the supervisor waits after the next end. */
  downMs = 0;
  /** Whether its disk fails or is full now, and whether it has since the last start. */
  hasBadDisk = false;
  hasMetBadDisk = false;
  readonly #stage: Stage;
  readonly #config: StaticConfig;
  #disk!: SimulatedDisk;

  constructor(stage: Stage, nodeId: number) {
    this.nodeId = nodeId;
    this.#stage = stage;
    this.machine = stage.world.addMachine();
    this.machine.fallsSilent = true;
    this.machine.onLog = (level, message) => {
      if (explainsLogLine(level, message) || (level === "error" && this.#blamesDisk(message))) return;
      stage.world.scheduler.fail(`Broker ${nodeId} logged: ${message}`);
    };
    Object.assign(this.machine.drive, stage.plan.drive);
    const overrides = {
      ...stage.plan.config,
      "log.dirs": stage.plan.dataDirs.join(),
      "node.id": nodeId,
      listeners: `PLAINTEXT://${this.machine.address}:${PORT}`,
      "etcd.endpoints": `http://${stage.world.etcd.address}:2379`,
    };
    this.#config = loadConfig({ overrides });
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
    const stopped = broker!.stop().catch((error: Error) => {
      if (!this.#blamesDisk(error.message)) throw error;
      this.#note(`does not stop cleanly: ${error.message}`);
    });
    await Promise.race([machine.crashed, stopped]);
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
    this.hasMetBadDisk = this.hasBadDisk;
    this.#note("starts");
    try {
      const broker = await Broker.start(host, this.#config, this.#stage.plan.tuning);
      if (!process.alive) return;
      this.broker = broker;
      this.#note("serves");
      const failure = await broker.failure;
      assert(
        !process.alive || this.#blamesDisk(failure.message),
        `Broker ${this.nodeId} has failed: ${failure.message}`,
      );
      if (process.alive && this.broker) await this.stop();
    } catch (error) {
      if (!process.alive) return;
      if (!(error instanceof StartError && (explainsFailedStart(error.message) || this.#blamesDisk(error.message))))
        throw error;
      this.#note(`cannot start: ${error.message}`);
      machine.crash("kill");
    }
  }

  #blamesDisk(message: string): boolean {
    return this.hasMetBadDisk && isAboutBadDisk(message);
  }

  #note(text: string): void {
    this.#stage.note(`broker ${this.nodeId}`, text);
  }
}
