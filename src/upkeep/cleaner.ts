import { pacer, type Timer } from "../base/clock.ts";
import { GroupedTask } from "../base/concurrency.ts";
import { messageOf } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import { Throttle } from "../base/throttle.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { Log } from "../log/log.ts";
import type { Partition } from "../replication/partition.ts";
import { cleanOnce, Interrupted } from "./cleaning.ts";
import { dirtyOffsetOf, isAtRest, type Plan, planFor, rollIfOverdue } from "./plan.ts";

const MIN_BACKOFF_MS = 10;
/** A log whose cleaning fails waits twice as long each time, from the first of these to the second. */
const RETRY_MS = { least: 1000, most: 3_600_000 };

/** Compacts the logs that are due, the dirtiest first, `log.cleaner.threads` at a time. */
export class Cleaner {
  readonly #host: Host;
  readonly #config: LiveConfig;
  readonly #partitions: () => Partition[];
  readonly #throttle: Throttle;
  readonly #surveys = new GroupedTask(() => this.#survey());
  /** By directory, which a new topic can take over while the old one's cleaning ends. */
  readonly #running = new Map<string, Promise<void>>();
  readonly #failed = new WeakMap<Log, { waitMs: number; retryAtMs: number }>();
  /** The most urgent last. */
  #queue: Partition[] = [];
  #timer: Timer | undefined;
  #closed = false;

  constructor(host: Host, config: LiveConfig, partitions: () => Partition[]) {
    this.#host = host;
    this.#config = config;
    this.#partitions = partitions;
    this.#throttle = new Throttle(host.clock, () => config.broker["log.cleaner.io.max.bytes.per.second"]);
    this.#wait();
  }

  /** Looks for work now, and again after each backoff. */
  wake(): void {
    if (!this.#closed) void this.#surveys.run();
  }

  /** A cleaning under way ends after its present step. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#throttle.close();
    await this.#surveys.idle();
    this.#timer?.cancel();
    await Promise.all(this.#running.values());
  }

  get #threads(): number {
    const { broker } = this.#config;
    return broker["log.cleaner.enable"] && !this.#closed ? broker["log.cleaner.threads"] : 0;
  }

  #wait(): void {
    const backoffMs = Math.max(MIN_BACKOFF_MS, this.#config.broker["log.cleaner.backoff.ms"]);
    this.#timer?.cancel();
    this.#timer = this.#host.clock.after(backoffMs, () => this.wake());
  }

  async #survey(): Promise<void> {
    const { clock } = this.#host;
    const pace = pacer(clock);
    const due = [];
    for (const partition of this.#threads > 0 ? this.#partitions() : []) {
      if (isAtRest(partition.log)) rollIfOverdue(partition.log, clock.nowMs());
      const plan = this.#planFor(partition);
      if (plan !== undefined) due.push({ partition, urgency: plan.urgency });
      await pace();
    }
    this.#queue = due.sort((a, b) => a.urgency - b.urgency).map(({ partition }) => partition);
    this.#wait();
    this.#startMore();
  }

  #planFor(partition: Partition): Plan | undefined {
    const { log } = partition;
    const { clock } = this.#host;
    const plan = planFor(partition, clock.nowMs());
    if (plan === undefined || this.#running.has(log.directory.path)) return undefined;
    return clock.elapsedMs() < (this.#failed.get(log)?.retryAtMs ?? 0) ? undefined : plan;
  }

  #startMore(): void {
    while (this.#running.size < this.#threads && this.#queue.length > 0) {
      const partition = this.#queue.pop()!;
      const plan = this.#planFor(partition);
      if (plan === undefined) continue;
      const { path } = partition.log.directory;
      const done = (): void => {
        this.#running.delete(path);
        // More may have come meanwhile. It goes to the back, so that a busy log cannot keep the others waiting.
        this.#queue.unshift(partition);
        this.#startMore();
      };
      this.#running.set(path, this.#clean(partition, plan).then(done));
    }
  }

  async #clean(partition: Partition, { endOffset }: Plan): Promise<void> {
    const { log } = partition;
    const { clock, logger } = this.#host;
    const { name } = log.directory;
    const startMs = clock.elapsedMs();
    const keyMapBytes = this.#config.broker["log.cleaner.dedupe.buffer.size"] / this.#threads;
    const { generation } = log;
    // A cut ends it, since the plan, the key map and the producers were those of the longer log.
    const wasCut = (): boolean => log.isBeingCut || log.generation !== generation;
    const isWanted = (): boolean => this.#threads > 0 && isAtRest(log) && !wasCut();
    try {
      let passes = 0;
      do {
        const keyless = await cleanOnce({ partition, endOffset, keyMapBytes, throttle: this.#throttle, isWanted });
        if (keyless > 0) logger.warn(`Compaction removed ${keyless} records from ${name} for having no key.`);
        passes++;
      } while (dirtyOffsetOf(log) < endOffset);
      this.#failed.delete(log);
      const tookMs = Math.round(clock.elapsedMs() - startMs);
      logger.debug(`Compacted ${name} up to offset ${endOffset} in ${tookMs} ms (passes: ${passes}).`);
    } catch (error) {
      if (error instanceof Interrupted || log.retired || wasCut()) return;
      const waitMs = Math.min(2 * (this.#failed.get(log)?.waitMs ?? RETRY_MS.least / 2), RETRY_MS.most);
      this.#failed.set(log, { waitMs, retryAtMs: clock.elapsedMs() + waitMs });
      logger.error(`Compaction of ${name} failed, and is put off for ${waitMs / 1000} s: ${messageOf(error)}`);
    }
  }
}
