import { messageOf } from "../../base/errors.ts";
import { changeIsrs, type IsrChange, mayJoinIsr } from "../../metadata/isr-changes.ts";
import { isFull } from "../../metadata/standing.ts";
import type { Tally } from "../../metadata/tally.ts";
import type { Partition } from "../partition.ts";
import type { ReplicationWorld } from "../world.ts";
import type { Follower, Followers } from "./followers.ts";

interface Proposal {
  readonly partition: Partition;
  readonly followers: Followers;
  readonly change: IsrChange;
  readonly dropped: readonly number[];
  readonly added: readonly number[];
}

const RETRY_MS = 1000;
/** A follower that says that its disk is full will not catch up, so writes do not wait long for it. */
const FULL_LAG_MS = 1000;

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

  /** Call only for a broker that is registered. */
  heardFrom(nodeId: number, nowMs: number): void {
    this.#heardAtMs.set(nodeId, nowMs);
  }

  /** A follower hangs up when it hears of another leader. */
  hungUp(nodeId: number): void {
    this.#heardAtMs.delete(nodeId);
  }

  /**
   * Whether every replica that could be elected has fetched from here since then. They would stop on hearing of another leader,
   * so this stands in for a lease that cannot be renewed.
   */
  isBacked({ state }: Partition, sinceMs: number): boolean {
    const isHeard = (nodeId: number): boolean =>
      nodeId === this.#world.nodeId || (this.#heardAtMs.get(nodeId) ?? -Infinity) >= sinceMs;
    return state.isr.every(isHeard) && state.elr.every(isHeard);
  }

  /** Proposes the ISR that the followers' progress calls for, if that is not the one in the metadata. */
  review(partition: Partition, nowMs: number): void {
    const { followers, state, log } = partition;
    if (followers === undefined || followers.hasProposal || nowMs < this.#quietUntilMs) return;
    const { nodeId, config, metadata } = this.#world;
    const sinceMs = nowMs - config.broker["replica.lag.time.max.ms"];
    const isListed = (follower: Follower): boolean => state.isr.includes(follower.nodeId);
    const isStuck = ({ nodeId, caughtUpAtMs }: Follower): boolean => {
      const broker = caughtUpAtMs < nowMs - FULL_LAG_MS ? metadata.image.brokers.get(nodeId) : undefined;
      return broker !== undefined && isFull(metadata.image, broker, log.id.topicId, log.id.partition);
    };
    const belongs = (follower: Follower): boolean =>
      followers.isInSync(follower, log.highWatermark.offset, sinceMs) &&
      !isStuck(follower) &&
      (isListed(follower) || mayJoinIsr(metadata.image, follower, log.id));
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
    const added = members.filter((member) => !isListed(member)).map((member) => member.nodeId);
    followers.propose(isr.map((member) => member.nodeId));
    this.#waiting.push({ partition, followers, change, dropped, added });
    if (!this.#isStoring) void this.#store();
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
        const { accepted, tally } = await metadata.change((image) => changeIsrs(image, config, leader, changes));
        this.#report(
          proposals.filter((_, i) => accepted[i]),
          tally,
        );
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

  #report(stored: readonly Proposal[], tally: Tally): void {
    const { logger } = this.#world.host;
    const dropped = summaryOf(stored, "dropped", "lagged for over replica.lag.time.max.ms or on a full disk, and left");
    if (dropped !== "") logger.warn(dropped);
    tally.report(logger, summaryOf(stored, "added", "caught up, and joined"));
  }
}

/** One sentence for all the partitions, or nothing. */
function summaryOf(proposals: readonly Proposal[], which: "dropped" | "added", verb: string): string {
  const concerned = proposals.filter((proposal) => proposal[which].length > 0);
  if (concerned.length === 0) return "";
  const nodeIds = [...new Set(concerned.flatMap((proposal) => proposal[which]))];
  const who = `${nodeIds.length > 1 ? "Brokers" : "Broker"} ${nodeIds.join(", ")}`;
  const others = concerned.length > 1 ? ` and ${concerned.length - 1} more` : "";
  return `${who} ${verb} the in-sync replicas of ${concerned[0]!.partition.log.directory.name}${others}.`;
}
