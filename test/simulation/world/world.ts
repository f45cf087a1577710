import { SimulatedBuckets } from "./buckets.ts";
import { SimulatedEtcd } from "./etcd.ts";
import { Machine } from "./machine.ts";
import { SimulatedNetwork } from "./network.ts";
import { Random } from "./random.ts";
import { Scheduler } from "./scheduler.ts";

/** Machines, the network between them, and time. One seed decides all that happens. */
export class World {
  readonly random: Random;
  readonly scheduler = new Scheduler();
  readonly network: SimulatedNetwork;
  readonly machines: Machine[] = [];
  #etcd: SimulatedEtcd | undefined;
  #buckets: SimulatedBuckets | undefined;

  constructor(seed: number) {
    this.random = new Random(seed);
    this.network = new SimulatedNetwork(this.scheduler, this.random.fork());
  }

  get etcd(): SimulatedEtcd {
    return (this.#etcd ??= new SimulatedEtcd(this.scheduler, this.network, this.random.fork()));
  }

  get buckets(): SimulatedBuckets {
    return (this.#buckets ??= new SimulatedBuckets(this.scheduler, this.random.fork()));
  }

  addMachine(): Machine {
    const machine = new Machine(`127.0.0.${this.machines.length + 1}`, this, this.random.fork());
    this.machines.push(machine);
    return machine;
  }
}

const LOG_LINES_SHOWN = 12;

/** Runs a story in a new world. The story may await only what that world does. A failure names the seed. */
export async function simulate<T>(seed: number, story: (world: World) => Promise<T>): Promise<T> {
  const world = new World(seed);
  try {
    return await world.scheduler.run(story(world));
  } catch (error) {
    if (error instanceof Error) {
      const lines = world.machines.flatMap(({ address, log }) =>
        log.slice(-LOG_LINES_SHOWN).map(({ level, message }) => `\n  ${address} ${level}: ${message}`),
      );
      error.message = `Seed ${seed}: ${error.message}${lines.join("")}`;
    }
    throw error;
  }
}
