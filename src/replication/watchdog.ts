import type { Timer } from "../base/clock.ts";
import { Errors } from "../protocol/errors.ts";
import type { HostedTopics } from "./hosted-topics.ts";
import type { Hosting } from "./hosting.ts";
import type { IsrKeeper } from "./leader/isr-keeper.ts";
import type { Partition } from "./partition.ts";
import { SpaceReporter } from "./space-reporter.ts";
import type { ReplicationWorld } from "./world.ts";

const TICK_MS = 500;
const PRODUCER_CHECK_MS = 600_000;

/** Does what only the passing of time calls for: timeouts, lagging followers, a lapsed lease, full disks, idle producers. */
export class Watchdog {
  /** Set while this broker has no lease, and no follower backs it or, if it only follows, no leader answers it. */
  isIsolated = false;
  readonly #world: ReplicationWorld;
  readonly #topics: HostedTopics;
  readonly #isrKeeper: IsrKeeper;
  readonly #hosting: Hosting;
  readonly #spaceReporter: SpaceReporter;
  readonly #tickMs: number;
  #timer: Timer | undefined;
  #producersCheckedAtMs = 0;
  #cutOffCount = 0;

  constructor(world: ReplicationWorld, topics: HostedTopics, isrKeeper: IsrKeeper, hosting: Hosting) {
    this.#world = world;
    this.#topics = topics;
    this.#isrKeeper = isrKeeper;
    this.#hosting = hosting;
    this.#spaceReporter = new SpaceReporter(world);
    this.#tickMs = Math.min(TICK_MS, Math.ceil(world.config.broker["replica.lag.time.max.ms"] / 4));
  }

  start(): void {
    this.#schedule();
    this.#world.metadata.leases.subscribe(() => {
      if (this.#timer !== undefined) this.#checkLease();
    });
  }

  close(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }

  /** After a pause of this process, the fetches that waited meanwhile are read before any follower is blamed. */
  #schedule(): void {
    const { clock } = this.#world.host;
    this.#timer = clock.after(this.#tickMs, () =>
      clock.defer(() => {
        if (this.#timer === undefined) return;
        this.#schedule();
        this.#tick();
      }),
    );
  }

  #tick(): void {
    const nowMs = this.#world.host.clock.elapsedMs();
    this.#topics.forEachPartition((partition) => {
      partition.ageWaiters(this.#tickMs);
      if (partition.followers === undefined) return;
      partition.followers.creditIdle(partition.log.progress.written.offset, nowMs);
      this.#isrKeeper.review(partition, nowMs);
      partition.advance();
    });
    if (this.#cutOffCount > 0 || !this.#world.metadata.leases.isHeld) this.#checkLease();
    this.#spaceReporter.review(nowMs);
    this.#expireProducers();
  }

  #checkLease(): void {
    const { host, metadata, config } = this.#world;
    const { isHeld } = metadata.leases;
    const silenceMs = config.broker["replica.fetch.wait.max.ms"] + config.broker["broker.session.timeout.ms"];
    const sinceMs = host.clock.elapsedMs() - silenceMs;
    const changed: Partition[] = [];
    const led = { count: 0, cutOffCount: 0, backedCount: 0 };
    this.#cutOffCount = 0;
    this.#topics.forEachPartition((partition) => {
      const isCutOff = !isHeld && !(partition.isLeader && this.#isrKeeper.isBacked(partition, sinceMs));
      if (isCutOff) this.#cutOffCount++;
      if (partition.isLeader) led.count++;
      if (partition.isLeader && isCutOff) led.cutOffCount++;
      else if (partition.isLeader && partition.state.isr.length > 1) led.backedCount++;
      if (isCutOff !== partition.isCutOff) changed.push(partition);
      partition.isCutOff = isCutOff;
    });
    this.isIsolated =
      led.count > 0
        ? led.cutOffCount > 0 && led.backedCount === 0
        : !isHeld && this.#hosting.fetchers.isUnansweredSince(sinceMs);
    const stopped = changed.filter(({ isLeader, isCutOff }) => isLeader && isCutOff);
    if (stopped.length > 0) {
      host.logger.warn(
        `This broker has no lease and hears from too few followers, so it stops serving ${stopped.length} of its partitions.`,
      );
    }
    for (const partition of stopped) partition.interrupt(Errors.NOT_LEADER_OR_FOLLOWER);
    for (const partition of changed) partition.wakeAll();
    if (changed.length > 0) this.#hosting.notify();
  }

  #expireProducers(): void {
    const { host, config } = this.#world;
    const nowMs = host.clock.nowMs();
    const expirationMs = config.broker["producer.id.expiration.ms"];
    if (Math.abs(nowMs - this.#producersCheckedAtMs) < Math.min(expirationMs / 2, PRODUCER_CHECK_MS)) return;
    this.#producersCheckedAtMs = nowMs;
    this.#topics.forEachPartition(({ log }) => {
      if (log.producers.expire(nowMs - expirationMs)) log.markChanged();
    });
  }
}
