// Brokers' directories and metadata, with nothing above them, on a simulated store that can misbehave.
import { type KeyValueStore, KeyValueError, within } from "../../../src/base/key-value.ts";
import { openMembership } from "../../../src/broker/membership.ts";
import { copyAt, restoreCluster } from "../../../src/broker/restore.ts";
import { Shutdown } from "../../../src/broker/shutdown.ts";
import { loadConfig } from "../../../src/config/load.ts";
import type { ClusterMetadata } from "../../../src/metadata/cluster-metadata.ts";
import type { MetadataImage } from "../../../src/metadata/image.ts";
import { MemoryKeyValues } from "../../../src/metadata/shared/memory-key-values.ts";
import type { RestoreOptions } from "../../../src/metadata/shared/restore.ts";
import type { Machine } from "../../simulation/world/machine.ts";
import { simulate, type World } from "../../simulation/world/world.ts";
import { slowClock } from "../fixtures.ts";

export const COPY = "/data/metadata/metadata.log";
const CLUSTERED = { "etcd.endpoints": "store:1" };
const EVERYTHING = within("/tailrace");

export function story(tell: (rig: Rig) => Promise<void>, seed = 1) {
  return () => simulate(seed, (world) => tell(new Rig(world)));
}

/** Adds a word to a list in the metadata, so that a change that is lost or made twice shows. */
export function say(word: string, paddingBytes = 0) {
  return (image: MetadataImage) => {
    const changes: [string, string][] = [["words", [...wordsIn({ image }), word].join()]];
    for (let at = 0; at < paddingBytes; at += 30_000) changes.push([`padding ${at}`, word.padEnd(30_000)]);
    return {
      records: [{ type: "configs", resource: { kind: "group", groupId: "g" }, changes } as const],
      result: word,
    };
  };
}

export function wordsIn({ image }: Pick<ClusterMetadata, "image">): string[] {
  return image.groupConfigs("g").get("words")?.split(",") ?? [];
}

export class Rig {
  readonly world: World;
  readonly cutOff = new Set<Machine>();
  /** The chance that a call's reply is lost, and again that a copy of the call lands late. */
  faultRate = 0;
  /** Machines on which long work pauses wherever it may, for a millisecond. */
  readonly slow = new Set<Machine>();
  /** Called before each call takes effect. */
  onCall = () => {};
  readonly #host;
  readonly #memory: MemoryKeyValues;
  readonly #direct: KeyValueStore;

  constructor(world: World) {
    this.world = world;
    this.#host = world.addMachine().boot();
    this.#memory = new MemoryKeyValues(this.#host.clock);
    this.#direct = this.#memory.connect();
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.#host.clock.after(delayMs, resolve));
  }

  async start(machine = this.world.addMachine(), options: { config?: object; signal?: AbortSignal } = {}) {
    const nodeId = this.world.machines.indexOf(machine);
    const config = loadConfig({ overrides: { "node.id": nodeId, ...(options.config ?? CLUSTERED) }, dataDir: "/data" });
    const shutdown = new Shutdown();
    try {
      const host = this.#boot(machine);
      const membership = await openMembership(host, config, shutdown, options.signal);
      return { ...membership, host, nodeId, machine, stop: () => shutdown.run() };
    } catch (error) {
      await shutdown.run();
      throw error;
    }
  }

  /** Kills the processes on those machines. */
  async restore(machines: Machine[], options?: RestoreOptions) {
    const copies = await Promise.all(machines.map(async (machine) => (await copyAt(machine.boot(), "/data"))!));
    const host = { ...this.#host, openKeyValues: async () => this.#memory.connect() };
    return restoreCluster(host, loadConfig({ overrides: CLUSTERED }).sharedStore!, copies, options);
  }

  async backUp() {
    return (await this.#direct.read([EVERYTHING])).found[0]!.map(({ key, value }) => ({ key, value }));
  }

  async revertTo(backup: { key: string; value: Buffer }[]): Promise<void> {
    await Promise.all([this.#direct.write({ deletes: [EVERYTHING] }), this.#direct.write({ puts: backup })]);
  }

  #boot(machine: Machine) {
    const host = machine.boot();
    const { random } = this.world;
    const link = this.#memory.connect();
    const travel = () => new Promise<void>((resolve) => host.clock.after(random.integer(1, 5), resolve));
    const call = async <T>(perform: (store: KeyValueStore) => Promise<T>): Promise<T> => {
      await travel();
      if (this.cutOff.has(machine)) throw new KeyValueError("it is cut off");
      this.onCall();
      if (random.chance(this.faultRate)) {
        void this.sleep(random.integer(0, 600)).then(() => perform(this.#direct).catch(() => {}));
        if (random.chance(0.5)) throw new KeyValueError("it is slow");
      }
      const result = await perform(link);
      await travel();
      if (random.chance(this.faultRate) || this.cutOff.has(machine)) throw new KeyValueError("its reply was lost");
      return result;
    };
    const store: KeyValueStore = {
      read: (ranges) => call((to) => to.read(ranges)),
      write: (transaction) => call((to) => to.write(transaction)),
      grant: (durationMs) => call((to) => to.grant(durationMs)),
      renew: (lease) => call((to) => to.renew(lease)),
      revoke: (lease) => call((to) => to.revoke(lease)),
      compact: (revision) => call((to) => to.compact(revision)),
      watch: (range, listener) => link.watch(range, () => host.clock.defer(listener)),
      close: () => link.close(),
    };
    const isSlow = () => this.slow.has(machine);
    const defer = (task: () => void) => (isSlow() ? void host.clock.after(1, task) : host.clock.defer(task));
    return { ...host, clock: { ...slowClock(host.clock, isSlow), defer }, openKeyValues: async () => store };
  }
}
