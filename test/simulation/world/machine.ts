import type { Host } from "../../../src/base/host.ts";
import type { Logger } from "../../../src/base/logger.ts";
import type { SimulatedBuckets } from "./buckets.ts";
import { simulatedClock } from "./clock.ts";
import { SimulatedDisk } from "./disk.ts";
import { Drive } from "./drive.ts";
import type { SimulatedEtcd } from "./etcd.ts";
import { FileSystem } from "./file-system.ts";
import { simulatedJobs } from "./jobs.ts";
import { Lifetime } from "./lifetime.ts";
import type { SimulatedNetwork } from "./network.ts";
import type { Random } from "./random.ts";
import type { Scheduler } from "./scheduler.ts";
import type { SimulatedSocket } from "./socket.ts";

/** A kill keeps the page cache, and a power cut does not. */
export type Crash = "kill" | "power-cut";

interface Surroundings {
  readonly scheduler: Scheduler;
  readonly network: SimulatedNetwork;
  readonly etcd: SimulatedEtcd;
  readonly buckets: SimulatedBuckets;
}

const WALL_CLOCK_START_MS = Date.UTC(2030, 0, 1);

/** A computer that runs one process at a time. */
export class Machine {
  readonly address: string;
  readonly drive = new Drive();
  /** All that its processes have logged. */
  readonly log: { atMs: number; level: keyof Logger; message: string }[] = [];
  onLog: (level: keyof Logger, message: string) => void = () => {};
  /** Whether a power cut leaves its connections hanging. If not they close, which spares clients a timeout. */
  fallsSilent = false;
  /** Change it to make the wall clock jump. */
  clockSkewMs = 0;
  /** Resolves when the process that was booted last dies. */
  crashed: Promise<void> = Promise.resolve();
  readonly #surroundings: Surroundings;
  readonly #random: Random;
  /** The far ends of the connections that a power cut has left hanging. */
  readonly #orphans: SimulatedSocket[] = [];
  #lifetime: Lifetime | undefined;

  constructor(address: string, surroundings: Surroundings, random: Random) {
    this.address = address;
    this.#surroundings = surroundings;
    this.#random = random;
  }

  get running(): boolean {
    return this.#lifetime?.alive ?? false;
  }

  /** The process that was booted last. */
  get process(): Lifetime | undefined {
    return this.#lifetime;
  }

  nowMs(): number {
    return WALL_CLOCK_START_MS + this.clockSkewMs + Math.floor(this.#surroundings.scheduler.nowMs);
  }

  /** The host of a new process. One that still runs is killed first. */
  boot(): Host {
    if (this.running) this.crash("kill");
    // A peer learns of the reboot if it has something to send again.
    for (const socket of this.#orphans.splice(0)) if (this.#random.chance(0.7)) socket.reset();
    const lifetime = (this.#lifetime = new Lifetime(this.#surroundings.scheduler));
    this.crashed = new Promise((resolve) => lifetime.onEnd(resolve));
    const disk = new SimulatedDisk(this.drive, lifetime, this.#random.fork());
    const entropy = this.#random.fork();
    const logAt = (level: keyof Logger) => (message: string) => {
      if (!lifetime.alive) return;
      this.log.push({ atMs: this.#surroundings.scheduler.nowMs, level, message });
      this.onLog(level, message);
    };
    return {
      disk,
      clock: simulatedClock(lifetime, this.#random.fork(), () => this.nowMs()),
      network: this.#surroundings.network.seenFrom({ address: this.address, lifetime, disk }),
      jobs: simulatedJobs(lifetime, this.#random.fork(), disk),
      logger: { debug: logAt("debug"), info: logAt("info"), warn: logAt("warn"), error: logAt("error") },
      openKeyValues: async () => this.#surroundings.etcd.connect({ address: this.address, lifetime }),
      openObjectStore: async (location) => this.#surroundings.buckets.connect(location, this.address, lifetime),
      randomBytes: (sizeBytes) => entropy.bytes(sizeBytes),
    };
  }

  /** Whatever the process awaits never settles: race it with `crashed`. */
  crash(how: Crash): void {
    const { drive } = this;
    drive.onStep = () => {};
    drive.files = how === "kill" ? drive.files.clone() : drive.files.afterPowerCut(this.#random.fork());
    if (how === "power-cut" && this.fallsSilent) {
      for (const socket of this.#surroundings.network.socketsAt(this.address)) {
        socket.silence();
        this.#orphans.push(socket.peer);
      }
    }
    this.#lifetime?.end();
  }

  /** The machine comes back with an empty disk. */
  wipe(): void {
    this.crash("power-cut");
    this.drive.files = new FileSystem();
  }

  /** Crashes just before the nth disk step from now; 1 is the next. */
  crashAtStep(nth: number, how: Crash): void {
    const step = this.drive.steps + nth;
    this.drive.onStep = () => this.drive.steps === step && this.crash(how);
  }
}
