import type { Cluster } from "./clusters.ts";
import { countCpuSeconds, residentBytes } from "./proc.ts";
import type { Servers } from "./servers.ts";
import { syncDisk, touchPageCache, untilQuiet } from "./settle.ts";
import type { Settings, Setup } from "./setups.ts";
import { sum } from "./statistics.ts";
import { createTopic, deleteTopic, type Topic } from "./topic.ts";

const MEMORY_SAMPLE_MS = 100;
const STALL_SECONDS = 120;
const MAX_IDLE_CORES = 0.05;

/** What a stretch of load cost. CPU use is in cores: CPU time over elapsed time. */
export type Usage = {
  readonly elapsedSeconds: number;
  readonly brokerCpuSeconds: number;
  readonly brokerCores: number;
  readonly generatorCores: number;
  readonly idleBrokerCores: number;
  readonly peakResidentBytes: number;
};

/** One run of one load on one set-up. */
export class Trial {
  readonly servers: Servers;
  readonly setup: Setup;
  readonly seconds: number;
  /** Its figures are thrown away, so the machine is not settled first. */
  readonly isWarmup: boolean;
  /** How long `measure` has kept the broker under load. */
  loadedSeconds = 0;

  constructor(servers: Servers, setup: Setup, seconds: number, isWarmup: boolean) {
    this.servers = servers;
    this.setup = setup;
    this.seconds = seconds;
    this.isWarmup = isWarmup;
  }

  /** Lends a new topic with the set-up's settings, and any others. */
  async withTopic<T>(partitionCount: number, use: (topic: Topic) => Promise<T>, settings?: Settings): Promise<T> {
    const server = await this.servers.shared(this.setup);
    const topic = await createTopic(server, partitionCount, { ...this.setup.topicSettings, ...settings });
    const result = await use(topic);
    await deleteTopic(topic);
    return result;
  }

  /** Leaves no dirty page and no busy broker, and readies the page cache for a run that writes that much. */
  async settle(writesBytes = 0): Promise<void> {
    if (this.isWarmup) return;
    // A broker that is still busy may still be writing.
    await untilQuiet(this.servers.pids);
    await syncDisk(this.servers.directory);
    touchPageCache(this.servers.directory, writesBytes);
  }

  /** `seconds` is how long the load is meant to take. */
  async measure<T>(on: Topic | Cluster, load: () => Promise<T>, seconds = this.seconds): Promise<[T, Usage]> {
    const pids = "server" in on ? [on.server.pid] : on.pids();
    let peakResidentBytes = sum(pids.map(residentBytes));
    const sampler = setInterval(() => {
      peakResidentBytes = Math.max(peakResidentBytes, sum(pids.map(residentBytes)));
      if (elapsed() > seconds * 10 + STALL_SECONDS) throw new Error(`${this.setup.name} has stopped answering.`);
    }, MEMORY_SAMPLE_MS);
    const idleCpu = countCpuSeconds(this.servers.pids.filter((pid) => !pids.includes(pid)));
    const generatorCpu = countCpuSeconds([process.pid]);
    const brokerCpu = countCpuSeconds(pids);
    const startMs = performance.now();
    const elapsed = (): number => (performance.now() - startMs) / 1000;

    const result = await load().finally(() => clearInterval(sampler));

    const elapsedSeconds = elapsed();
    const brokerCpuSeconds = brokerCpu();
    const usage = {
      elapsedSeconds,
      brokerCpuSeconds,
      brokerCores: brokerCpuSeconds / elapsedSeconds,
      generatorCores: generatorCpu() / elapsedSeconds,
      idleBrokerCores: idleCpu() / elapsedSeconds,
      peakResidentBytes,
    };
    this.loadedSeconds += elapsedSeconds;
    if (!this.isWarmup && usage.idleBrokerCores > MAX_IDLE_CORES) {
      console.error(`warning: idle brokers took ${usage.idleBrokerCores.toFixed(2)} cores during the next run listed`);
    }
    return [result, usage];
  }
}
