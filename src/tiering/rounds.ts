import { every, pacer, type Timer } from "../base/clock.ts";
import { Slots } from "../base/concurrency.ts";
import { entryOf } from "../base/maps.ts";
import { Throttle } from "../base/throttle.ts";
import { type NewStart, raiseStarts } from "../metadata/tiers/decisions.ts";
import { type ErrorCode, Errors, Refusal } from "../protocol/errors.ts";
import type { Partition } from "../replication/partition.ts";
import type { Replicas } from "../replication/replicas.ts";
import { trim } from "../upkeep/retention.ts";
import type { Bucket } from "./bucket.ts";
import { retainedFrom } from "./policy.ts";
import { type Allowance, Steward } from "./steward.ts";
import { DiscardSweeper } from "./sweep.ts";
import { Term } from "./term.ts";

/** Goes round the tiered partitions that this broker leads. A round never waits for the object store. */
export class Rounds {
  readonly #bucket: Bucket;
  readonly #replicas: Replicas;
  readonly #allowance: Allowance;
  readonly #discards: DiscardSweeper;
  readonly #stewards = new Map<Partition, Steward>();
  #timer: Timer | undefined;
  #isBusy = false;

  constructor(bucket: Bucket, replicas: Replicas) {
    const { host, config, metadata } = bucket.world;
    this.#bucket = bucket;
    this.#replicas = replicas;
    this.#discards = new DiscardSweeper(bucket);
    this.#allowance = {
      slots: new Slots(config.broker["remote.log.manager.copier.thread.pool.size"]),
      throttle: new Throttle(host.clock, () => config.broker["remote.log.manager.copy.max.bytes.per.second"]),
    };
    this.#follow();
    metadata.subscribe(({ topicIds }) => {
      if (topicIds.size > 0) this.#follow();
    });
  }

  close(): void {
    this.#timer?.cancel();
    this.#allowance.throttle.close();
    for (const { term } of this.#stewards.values()) term.end();
  }

  /** The metadata comes first, or an upload under way could bring the records back. */
  async deleteBefore(partition: Partition, startOffset: number): Promise<ErrorCode> {
    const { lead } = new Term(this.#bucket, partition);
    const held = await this.#raise([{ lead, startOffset }]);
    if (held instanceof Refusal) return held.error;
    const isServing = held[0] === true && partition.isLeader && partition.handover === undefined;
    return isServing ? trim(partition.log, startOffset) : Errors.NOT_LEADER_OR_FOLLOWER;
  }

  #follow(): void {
    const { host, config, metadata } = this.#bucket.world;
    const { tiers } = metadata.image;
    this.#endTerms();
    if (this.#timer !== undefined || this.#bucket.signal.aborted) return;
    if (tiers.topicIds().length + tiers.discards().length === 0) return;
    this.#timer = every(host.clock, config.broker["remote.log.manager.task.interval.ms"], () => {
      if (this.#isBusy) return;
      this.#isBusy = true;
      void this.#round().finally(() => (this.#isBusy = false));
    });
  }

  #endTerms(): void {
    for (const [partition, { term }] of this.#stewards) {
      if (!term.isOver) continue;
      term.end();
      this.#stewards.delete(partition);
    }
  }

  async #round(): Promise<void> {
    const { clock } = this.#bucket.world.host;
    const pace = pacer(clock);
    this.#endTerms();
    this.#discards.wake();
    const stewards: Steward[] = [];
    const starts: NewStart[] = [];
    for (const partition of this.#tieredPartitions()) {
      await pace();
      if (!partition.isLeader || partition.remote === undefined || this.#bucket.signal.aborted) continue;
      const make = (): Steward => new Steward(new Term(this.#bucket, partition), this.#allowance);
      const steward = entryOf(this.#stewards, partition, make);
      if (steward.term.isOver) continue;
      const startOffset = retainedFrom(partition, steward.term.remote, clock.nowMs());
      if (startOffset > partition.startOffset) starts.push({ lead: steward.term.lead, startOffset });
      stewards.push(steward);
    }
    // If the metadata store is away, the next round asks again.
    if (starts.length > 0) await this.#raise(starts);
    for (const steward of stewards) {
      await pace();
      if (!steward.term.isOver) steward.wake();
    }
  }

  #raise(starts: readonly NewStart[]): Promise<boolean[] | Refusal> {
    return this.#bucket.world.metadata.tryChange((image) => raiseStarts(image, starts));
  }

  #tieredPartitions(): Partition[] {
    const topicIds = this.#bucket.world.metadata.image.tiers.topicIds();
    return topicIds.flatMap((id) => this.#replicas.topic("", id)?.partitions.filter((it) => it !== undefined) ?? []);
  }
}
