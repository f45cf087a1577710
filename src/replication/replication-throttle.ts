import type { Partition } from "./partition.ts";
import type { ReplicationWorld } from "./world.ts";

/** What may be saved up. It spans a fetch's wait, so that the rate is reached. */
const BURST_SECONDS = 1;

const setsByList = new WeakMap<readonly string[], Set<string>>();

/**
 * Bounds what this broker sends as a leader, or takes as a follower, for the replicas that a reassignment has listed
 * (KIP-73). In-sync replicas use up the allowance too, and are never held back.
 */
export class ReplicationThrottle {
  readonly #world: ReplicationWorld;
  readonly #rate: `${"leader" | "follower"}.replication.throttled.rate`;
  readonly #replicas: `${"leader" | "follower"}.replication.throttled.replicas`;
  #balanceBytes = 0;
  #settledAtMs = 0;

  constructor(world: ReplicationWorld, side: "leader" | "follower") {
    this.#world = world;
    this.#rate = `${side}.replication.throttled.rate`;
    this.#replicas = `${side}.replication.throttled.replicas`;
  }

  /** How many bytes the replica on that broker may be given now. */
  allowance(partition: Partition, followerId: number): number {
    if (!this.#covers(partition) || partition.state.isr.includes(followerId)) return Infinity;
    this.#settle();
    return Math.max(0, Math.floor(this.#balanceBytes));
  }

  spend(partition: Partition, followerId: number, sizeBytes: number): void {
    if (!this.#covers(partition)) return;
    this.#settle();
    // In-sync traffic that was over the rate for an hour must not stop the others for another.
    const mostOwedBytes = partition.state.isr.includes(followerId)
      ? 10 * this.#world.config.broker[this.#rate]
      : Infinity;
    this.#balanceBytes = Math.max(this.#balanceBytes - sizeBytes, Math.min(this.#balanceBytes, -mostOwedBytes));
  }

  #covers({ log }: Partition): boolean {
    const list = log.settings[this.#replicas];
    if (list.length === 0) return false;
    let set = setsByList.get(list);
    if (set === undefined) setsByList.set(list, (set = new Set(list)));
    return set.has("*") || set.has(`${log.id.partition}:${this.#world.nodeId}`);
  }

  #settle(): void {
    const bytesPerSecond = this.#world.config.broker[this.#rate];
    const nowMs = this.#world.host.clock.elapsedMs();
    const earnedBytes = ((nowMs - this.#settledAtMs) / 1000) * bytesPerSecond;
    this.#balanceBytes = Math.min(this.#balanceBytes + earnedBytes, BURST_SECONDS * bytesPerSecond);
    this.#settledAtMs = nowMs;
  }
}
