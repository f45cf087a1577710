import { every, forEachPaced, pacer, type Timer } from "../base/clock.ts";
import { GroupedTask } from "../base/concurrency.ts";
import type { Host } from "../base/host.ts";
import type { Uuid } from "../base/uuid.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { Housekeeper } from "../log/checkpoint/housekeeper.ts";
import type { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import type { Partition } from "../replication/partition.ts";
import type { HostedTopic } from "../replication/hosted-topics.ts";
import type { Replicas } from "../replication/replicas.ts";
import { Cleaner } from "./cleaner.ts";
import { isAtRest } from "./plan.ts";
import { policyKey } from "./policy.ts";
import { retainedFrom, trim } from "./retention.ts";

const TICK_MS = 1000;
/** A broker that is restarted more often than it checks must still delete. */
const FIRST_CHECK_MS = 30_000;

/** Decides when retention and compaction look at the logs, and when their leavings are removed. */
export class Upkeep {
  readonly #host: Host;
  readonly #replicas: Replicas;
  readonly #cleaner: Cleaner;
  readonly #timer: Timer;
  readonly #intervalMs: number;
  /** Of the topics that have changed since the start. */
  readonly #policies = new WeakMap<HostedTopic, string>();
  readonly #unchecked = new Set<Partition>();
  readonly #checks = new GroupedTask(() => this.#check());
  #checkAtMs: number;
  #closed = false;

  /** The replicas must have started, so that they hear of new settings first. */
  constructor(host: Host, config: LiveConfig, metadata: ClusterMetadata, replicas: Replicas) {
    this.#host = host;
    this.#replicas = replicas;
    this.#cleaner = new Cleaner(host, config, () => this.#partitions());
    this.#intervalMs = config.broker["log.retention.check.interval.ms"];
    this.#checkAtMs = host.clock.elapsedMs() + Math.min(this.#intervalMs, FIRST_CHECK_MS);
    this.#timer = every(host.clock, Math.min(this.#intervalMs, TICK_MS), () => this.#tick());
    metadata.subscribe(({ topicIds, brokerConfigs }) => {
      void this.#follow(brokerConfigs ? metadata.image.topicsById.keys() : topicIds);
      if (brokerConfigs) this.#cleaner.wake();
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#timer.cancel();
    await this.#cleaner.close();
    await this.#checks.idle();
  }

  async #follow(topicIds: Iterable<Uuid>): Promise<void> {
    let hasWork = false;
    await forEachPaced(this.#host.clock, topicIds, (id) => {
      const topic = this.#replicas.topic("", id);
      if (topic === undefined) return;
      const partitions = topic.partitions.filter((partition) => partition !== undefined);
      const policy = partitions.length > 0 ? policyKey(partitions[0]!.log.settings) : "";
      if (policy === this.#policies.get(topic)) return;
      this.#policies.set(topic, policy);
      for (const partition of partitions) if (partition.log.endOffset > 0) this.#unchecked.add(partition);
      hasWork ||= this.#unchecked.size > 0;
    });
    if (this.#closed || !hasWork) return;
    void this.#checks.run();
    this.#cleaner.wake();
  }

  #tick(): void {
    const nowMs = this.#host.clock.elapsedMs();
    const isDue = nowMs >= this.#checkAtMs;
    if (isDue) this.#checkAtMs = nowMs + this.#intervalMs;
    const short = new Set<Housekeeper>();
    for (const { housekeeper } of this.#replicas.stores.online()) {
      if (housekeeper.isShortOfRoom()) short.add(housekeeper);
      void housekeeper.sweep(short.has(housekeeper));
    }
    for (const partition of isDue || short.size > 0 ? this.#partitions() : []) {
      if (isDue || short.has(partition.log.housekeeper)) this.#unchecked.add(partition);
    }
    if (this.#unchecked.size > 0) void this.#checks.run();
  }

  /** No trim is waited for before all have begun, so that they share checkpoints. */
  async #check(): Promise<void> {
    const { clock, logger } = this.#host;
    const pace = pacer(clock);
    const trims = [];
    for (const partition of this.#unchecked) {
      if (this.#closed) break;
      this.#unchecked.delete(partition);
      const { log } = partition;
      const startOffset = retainedFrom(partition, clock.nowMs());
      if (startOffset > log.startOffset && isAtRest(log)) {
        logger.debug(`Retention deletes the records of ${log.directory.name} before offset ${startOffset}.`);
        trims.push(trim(log, startOffset));
      }
      await pace();
    }
    await Promise.all(trims);
  }

  #partitions(): Partition[] {
    const all = [];
    for (const { partitions } of this.#replicas.topics()) {
      for (const partition of partitions) if (partition !== undefined) all.push(partition);
    }
    return all;
  }
}
