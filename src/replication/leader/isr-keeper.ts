import { messageOf } from "../../base/errors.ts";
import { changeIsrs } from "../../metadata/isr-changes.ts";
import type { Partition } from "../partition.ts";
import type { ReplicationWorld } from "../world.ts";
import type { Follower, Followers } from "./followers.ts";

type IsrChange = Parameters<typeof changeIsrs>[3][number];

interface Proposal {
  readonly partition: Partition;
  readonly followers: Followers;
  readonly change: IsrChange;
  readonly dropped: readonly number[];
}

const RETRY_MS = 1000;

/** Shrinks and grows the ISRs of the partitions that this broker leads. Changes that wait together share one append. */
export class IsrKeeper {
  readonly #world: ReplicationWorld;
  /** When each other broker last fetched. */
  readonly #heardAtMs = new Map<number, number>();
  #waiting: Proposal[] = [];
  #isStoring = false;
  #quietUntilMs = -Infinity;

  constructor(world: ReplicationWorld) {
    this.#world = world;
  }

  heardFrom(nodeId: number, nowMs: number): void {
    if (this.#world.metadata.image.brokers.has(nodeId)) this.#heardAtMs.set(nodeId, nowMs);
  }

  /**
   * Whether all of the ISR still fetches from here. They would stop on hearing of another leader, so this stands in for
   * a lease that cannot be renewed.
   */
  isBacked({ state }: Partition, nowMs: number): boolean {
    const { nodeId: self, config } = this.#world;
    const sinceMs = nowMs - config.broker["replica.fetch.wait.max.ms"] - config.broker["broker.session.timeout.ms"];
    return state.isr.every((nodeId) => nodeId === self || (this.#heardAtMs.get(nodeId) ?? -Infinity) >= sinceMs);
  }

  /** Proposes the ISR that the followers' progress calls for, if that is not the one in the metadata. */
  review(partition: Partition, nowMs: number): void {
    const { followers, state, log } = partition;
    if (followers === undefined || followers.hasProposal || nowMs < this.#quietUntilMs) return;
    const { nodeId, config } = this.#world;
    const sinceMs = nowMs - config.broker["replica.lag.time.max.ms"];
    const isListed = (follower: Follower): boolean => state.isr.includes(follower.nodeId);
    const belongs = (follower: Follower): boolean =>
      followers.isInSync(follower, log.highWatermark.offset, sinceMs) &&
      (isListed(follower) || this.#mayJoin(follower));
    const isElrStale = state.elr.length > 0 && partition.hasMinInSync;
    if (!isElrStale && followers.all.every((follower) => belongs(follower) === isListed(follower))) return;

    const members = followers.all.filter(belongs);
    const isr = [{ nodeId, brokerEpoch: this.#world.brokerEpoch() }, ...members].map(({ nodeId, brokerEpoch }) => ({
      nodeId,
      brokerEpoch,
    }));
    const { leaderEpoch, partitionEpoch } = state;
    const change = { topicId: log.id.topicId, partition: log.id.partition, leaderEpoch, partitionEpoch, isr };
    const dropped = state.isr.filter((id) => !isr.some((member) => member.nodeId === id));
    followers.propose(isr.map((member) => member.nodeId));
    this.#waiting.push({ partition, followers, change, dropped });
    if (!this.#isStoring) void this.#store();
  }

  #mayJoin({ nodeId, brokerEpoch }: Follower): boolean {
    const broker = this.#world.metadata.image.brokers.get(nodeId);
    return broker?.state === "serving" && broker.epoch === brokerEpoch;
  }

  async #store(): Promise<void> {
    const { host, metadata, config, nodeId } = this.#world;
    this.#isStoring = true;
    await new Promise<void>((resolve) => host.clock.defer(resolve));
    while (this.#waiting.length > 0) {
      const proposals = this.#waiting;
      const changes = proposals.map(({ change }) => change);
      const leader = { nodeId, brokerEpoch: this.#world.brokerEpoch() };
      this.#waiting = [];
      try {
        const accepted = await metadata.change((image) => changeIsrs(image, config, leader, changes));
        this.#report(proposals.filter((_, i) => accepted[i]));
      } catch (error) {
        host.logger.debug(`A change of in-sync replicas was not stored: ${messageOf(error)}`);
        this.#quietUntilMs = host.clock.elapsedMs() + RETRY_MS;
        // Other brokers may yet see it, so both ISRs count for as long as this broker leads.
        if (metadata.isShared) continue;
      }
      for (const { partition, followers } of proposals) {
        followers.propose(undefined);
        partition.advance();
      }
    }
    this.#isStoring = false;
  }

  #report(stored: readonly Proposal[]): void {
    const shrunk = stored.filter(({ dropped }) => dropped.length > 0);
    if (shrunk.length === 0) return;
    const brokers = [...new Set(shrunk.flatMap(({ dropped }) => dropped))].join(" and ");
    const others = shrunk.length > 1 ? ` and ${shrunk.length - 1} more` : "";
    this.#world.host.logger.warn(
      `Broker ${brokers} lagged for over replica.lag.time.max.ms, and left the in-sync replicas of ${shrunk[0]!.partition.log.directory.name}${others}.`,
    );
  }
}
