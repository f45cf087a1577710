// A broker's life as a run of shifts: each starts it, puts it under load, and ends in a crash or a stop.
import assert from "node:assert/strict";
import { Errors } from "../../../src/protocol/errors.ts";
import { ConnectionClosedError } from "../../support/wire-client.ts";
import type { Crash } from "../world/machine.ts";
import type { Random } from "../world/random.ts";
import type { World } from "../world/world.ts";
import type { Plan } from "./plan.ts";
import { Producer } from "./producer.ts";
import { type Client, fetch, move } from "./requests.ts";
import { Site } from "./site.ts";

/** The second is how InitProducerId says "try again". */
const DISK_ERRORS: number[] = [Errors.KAFKA_STORAGE_ERROR, Errors.COORDINATOR_LOAD_IN_PROGRESS];

export interface Shift {
  /** How the process dies: before the disk step `crashAtStep`, or else after the load. */
  readonly crash: Crash;
  readonly crashAtStep?: number;
  /** Whether the broker is asked to stop as soon as one client is done. */
  readonly stops?: boolean;
  /** Whether the load comes before anything is read back. */
  readonly skipsAudit?: boolean;
  /** Breaks the disk as the load begins. The broker may then refuse requests, and log errors. */
  readonly sabotage?: () => void;
}

export class Story {
  readonly site: Site;
  readonly #plan: Plan;
  readonly #random: Random;
  readonly #producers: Producer[];
  #sabotaged = false;

  constructor(world: World, plan: Plan) {
    const site = (this.site = new Site(world, plan.config, plan.tuning));
    const random = (this.#random = world.random.fork());
    this.#plan = plan;
    Object.assign(site.machine.drive, plan.drive);
    for (const path of plan.dataDirs) site.machine.drive.mount(path);
    const load = {
      partitions: () => random.shuffled(site.catalog.partitions).slice(0, random.integer(1, plan.mostPerRequest)),
      batchBytes: () => (random.chance(plan.largeChance) ? plan.largeBytes : random.magnitude(1, plan.smallBytes)),
      nowMs: () => site.machine.nowMs(),
      pause: () => (random.chance(0.5) ? this.#pause() : undefined),
      excuses: (error: number) => this.#excuses(error),
    };
    this.#producers = plan.idempotent.map((idempotent) => new Producer(idempotent, random, load));
  }

  /** Returns how many disk steps the process took. */
  async shift({ crash, crashAtStep, stops, skipsAudit, sabotage }: Shift): Promise<number> {
    const { site } = this;
    const { machine } = site;
    const firstStep = machine.drive.steps;
    const firstLine = machine.log.length;
    let stopping: Promise<void> | undefined;
    const untilClosed = (work: Promise<unknown>) =>
      work.catch((error: unknown) => {
        if (!(error instanceof ConnectionClosedError) || (machine.running && !stopping)) throw error;
      });
    const work = async () => {
      await site.start();
      if (!skipsAudit) await site.audit();
      for (const name of this.#plan.topicNames) if (!site.catalog.topics.has(name)) await this.#create(name);
      this.#sabotaged = sabotage !== undefined;
      sabotage?.();
      const clients = [
        ...this.#producers.map((producer) => (client: Client) => producer.run(client, this.#plan.requests)),
        (client: Client) => this.#consume(client),
        ...(this.#plan.dataDirs.length > 0 ? [(client: Client) => this.#move(client)] : []),
        ...(sabotage ? [] : [() => this.#administer()]),
      ].map((act) => untilClosed((async () => act(site.connect()))()));
      await Promise.race(clients);
      if (stops) stopping = site.stop();
      await Promise.all([...clients, stopping]);
    };

    if (crashAtStep) machine.crashAtStep(crashAtStep, crash);
    await untilClosed(work());
    if (machine.running && stopping) site.ended("stop");
    if (machine.running) machine.crash(crash);
    site.ended(crash);
    if (!this.#sabotaged) this.#expectNoErrors(firstLine);
    this.#sabotaged = false;
    return machine.drive.steps - firstStep;
  }

  /** Restarts for the last time, has every retry answered, and reads everything back. */
  async finish(): Promise<void> {
    const { site } = this;
    const firstLine = site.machine.log.length;
    await site.start();
    for (const producer of this.#producers) await producer.run(site.client, 0);
    await site.audit();
    this.#expectNoErrors(firstLine);
  }

  #excuses(error: number): boolean {
    return this.#sabotaged && DISK_ERRORS.includes(error);
  }

  /** A read that began in a directory that the log has left, or that has gone offline, is told to try again. */
  #isToldToRetry(error: number): boolean {
    return error === Errors.NOT_LEADER_OR_FOLLOWER && (this.#plan.dataDirs.length > 0 || !this.site.broker.ready);
  }

  async #move(client: Client): Promise<void> {
    for (let count = 0; count < this.#plan.requests; count++) {
      await this.#pause();
      const partition = this.#random.pick(this.site.catalog.partitions);
      if (!partition) return;
      const error = await move(client, partition, this.#random.pick(this.#plan.dataDirs));
      assert(error === 0 || partition.topic.state !== "live" || this.#excuses(error), `A move gave error ${error}`);
    }
  }

  #expectNoErrors(firstLine: number): void {
    const [error] = this.site.logged("error", firstLine);
    assert(error === undefined, `The broker logged an error: ${error}`);
  }

  #pause(): Promise<void> {
    return this.site.world.scheduler.sleep(this.#random.magnitude(0.01, this.#plan.longestPauseMs));
  }

  async #create(name: string): Promise<void> {
    const { catalog, client } = this.site;
    const partitionCount = this.#random.integer(1, this.#plan.mostPartitions);
    await catalog.create(client, name, partitionCount, this.#plan.topicSettings(this.#random));
  }

  /** Mostly waits at the end of a log, where a record shown too early would be. */
  async #consume(client: Client): Promise<void> {
    const random = this.#random;
    for (let count = 0; count < this.#plan.requests; count++) {
      const partition = random.pick(this.site.catalog.partitions);
      if (!partition) return;
      const offset = Math.max(0, partition.promisedEnd - random.pick([0, 0, 1, 5, 50]));
      try {
        const maxWaitMs = Math.ceil(random.magnitude(1, this.#plan.longestPauseMs));
        const { error, records } = await fetch(client, partition, offset, 2 ** 16, maxWaitMs);
        if (error === 0) partition.read(records!, offset);
        else if (partition.topic.state === "live" && !this.#isToldToRetry(error))
          assert(this.#excuses(error), `${partition.name} lost offset ${offset} to error ${error}`);
      } catch (error) {
        // A reply cannot be finished once its file is deleted, its disk has failed, or it has moved away and back.
        const mayBeCut = partition.topic.state !== "live" || this.#sabotaged || this.#plan.dataDirs.length > 0;
        if (error instanceof ConnectionClosedError && mayBeCut) return;
        throw error;
      }
    }
  }

  async #administer(): Promise<void> {
    const { catalog, client } = this.site;
    const random = this.#random;
    for (let count = 0; count < this.#plan.requests / 2; count++) {
      await this.#pause();
      const topic = random.pick([...catalog.topics.values()]);
      if (random.chance(this.#plan.recreateChance)) {
        await catalog.delete(client, topic);
        await this.#create(topic.name);
      } else if (random.chance(this.#plan.switchChance)) {
        await catalog.alter(client, topic, {
          durability: topic.settings["durability"] === "disk" ? "page-cache" : "disk",
        });
      }
    }
  }
}
