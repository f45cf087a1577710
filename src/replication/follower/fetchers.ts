import { messageOf } from "../../base/errors.ts";
import { entryOf } from "../../base/maps.ts";
import type { Partition } from "../partition.ts";
import { ReplicationThrottle } from "../replication-throttle.ts";
import type { ReplicationWorld } from "../world.ts";
import { Fetcher, type FetcherKeeper } from "./fetcher.ts";
import type { Cut } from "./following.ts";

const QUIET_MS = 10_000;

/** Runs a cut of the partition's log, during which nothing else may change it. */
export type CutGuard = (partition: Partition, cut: () => Promise<void>) => Promise<void>;

/** Gives each partition that this broker follows to one of the `num.replica.fetchers` for its leader. */
export class Fetchers implements FetcherKeeper {
  readonly world: ReplicationWorld;
  readonly throttle: ReplicationThrottle;
  answeredAtMs = -Infinity;
  readonly #guard: CutGuard;
  readonly #fetchers = new Map<string, Fetcher>();
  readonly #keys = new Map<Partition, string>();
  readonly #cuts = new Set<Promise<void>>();
  #quietUntilMs = -Infinity;
  #closed = false;

  constructor(world: ReplicationWorld, guard: CutGuard) {
    this.world = world;
    this.throttle = new ReplicationThrottle(world, "follower");
    this.#guard = guard;
  }

  /** Call whenever the partition's state or the broker's settings have changed. */
  update(partition: Partition): void {
    const { leader } = partition.state;
    if (leader < 0 || leader === this.world.nodeId || this.#closed) return this.drop(partition);
    const key = `${leader} ${laneOf(partition, this.world.config.broker["num.replica.fetchers"])}`;
    if (this.#keys.get(partition) !== key) this.drop(partition);
    this.#keys.set(partition, key);
    entryOf(this.#fetchers, key, () => new Fetcher(this, leader)).follow(partition);
  }

  drop(partition: Partition): void {
    const key = this.#keys.get(partition);
    if (key === undefined) return;
    const fetcher = this.#fetchers.get(key)!;
    this.#keys.delete(partition);
    fetcher.drop(partition);
    if (!fetcher.isEmpty) return;
    this.#fetchers.delete(key);
    fetcher.close();
  }

  /** Whether this broker follows some partition, and no leader has answered it since then. */
  isUnansweredSince(sinceMs: number): boolean {
    return this.#fetchers.size > 0 && this.answeredAtMs < sinceMs;
  }

  cut(partition: Partition, { kind, offset, producers }: Cut): Promise<void> {
    const { log } = partition;
    if (offset < log.highWatermark.offset && log.startOffset < log.endOffset) {
      this.world.host.logger.warn(
        `${log.directory.name} loses its committed records from offset ${offset} to ${log.highWatermark.offset}, as its leader does not have them.`,
      );
    }
    const cutting = this.#guard(partition, () =>
      kind === "truncate" ? log.truncate(offset) : log.restartAt(offset, producers),
    )
      .catch((error: unknown) => this.complain(partition, `it could not be truncated (${messageOf(error)}).`))
      .finally(() => this.#cuts.delete(cutting));
    this.#cuts.add(cutting);
    return cutting;
  }

  complain({ log, state }: Partition, problem: string): void {
    const { clock, logger } = this.world.host;
    if (log.retired || clock.elapsedMs() < this.#quietUntilMs) return;
    this.#quietUntilMs = clock.elapsedMs() + QUIET_MS;
    logger.warn(`${log.directory.name} is not being copied from broker ${state.leader}: ${problem}`);
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const partition of this.#keys.keys()) this.drop(partition);
    await Promise.all(this.#cuts);
  }
}

/** One leader's partitions of a topic are evenly spaced, so their numbers are scrambled before they are dealt. */
function laneOf({ log: { id } }: Partition, laneCount: number): number {
  const scrambled = Math.imul(id.partition + id.topicId.charCodeAt(0), 0x9e3779b1) >>> 0;
  return Math.floor((scrambled / 2 ** 32) * laneCount);
}
