import { Errors } from "../../../protocol/errors.ts";
import {
  CONSUMER_PROTOCOL_TYPE,
  readAssignment,
  writeSubscription,
} from "../../../protocol/groups/consumer-protocol.ts";
import { Heartbeat } from "../../../protocol/messages/heartbeat.ts";
import { JoinGroup } from "../../../protocol/messages/join-group.ts";
import { LeaveGroup } from "../../../protocol/messages/leave-group.ts";
import { SyncGroup } from "../../../protocol/messages/sync-group.ts";
import { TailraceError } from "../../errors.ts";
import { nameOf } from "../errors.ts";
import { assignShares, ASSIGNORS, topicsOf } from "./assignors.ts";
import { Member } from "./member.ts";

const OUT_OF_STEP = [Errors.REBALANCE_IN_PROGRESS, Errors.ILLEGAL_GENERATION, Errors.UNKNOWN_MEMBER_ID];

/** A member under the classic, eager protocol: in each rebalance all stop, join again, and are dealt partitions anew. */
export class ClassicMember extends Member {
  /** It goes on with its heartbeats while it is releasing. */
  #state: "joining" | "stable" | "releasing" = "joining";
  /** The generation in which its partitions were dealt. */
  #dealtIn = -1;
  #joinedWith = "";
  /** The partition counts that it dealt from, if it is the leader. */
  #dealtFrom = new Map<string, number>();

  protected async step(): Promise<number> {
    if (this.#state === "joining") return this.#join();
    const { settings, cluster, signal } = this.context;
    const timeoutMs = Math.min(cluster.settings.requestTimeoutMs, Math.max(1000, settings.sessionTimeoutMs / 3));
    const { error } = await this.ask(Heartbeat, this.#who, { timeoutMs, expected: OUT_OF_STEP });
    signal.throwIfAborted();
    this.#heed(error);
    if (this.#state === "stable" && (error !== Errors.NONE || this.#isOutdated)) {
      this.#state = "releasing";
      const released = this.ownership.release([...this.context.assignment]).then(() => {
        this.#state = "joining";
        this.nudge();
      });
      this.context.spawn(released);
    }
    return settings.heartbeatIntervalMs;
  }

  /** A static member stays, so that its partitions wait for it. A join may be waiting on the member's own connection. */
  protected async sayGoodbye(): Promise<void> {
    const {
      settings,
      cluster,
      identity: { memberId },
    } = this.context;
    if (settings.instanceId !== undefined) return;
    const body = { groupId: this.groupId, memberId, members: [{ memberId }] };
    await this.ask(LeaveGroup, body, { timeoutMs: cluster.lookupTimeoutMs, pool: cluster.connections });
  }

  get #who(): { groupId: string; memberId: string; generationId: number; groupInstanceId?: string } {
    const { identity, settings } = this.context;
    const { memberId, generation: generationId } = identity;
    return { groupId: this.groupId, memberId, generationId, groupInstanceId: settings.instanceId };
  }

  get #isOutdated(): boolean {
    const { subscription } = this;
    if (subscription.topics.join() !== this.#joinedWith) return true;
    return [...this.#dealtFrom].some(([topic, count]) => subscription.countOf(topic) !== count);
  }

  #heed(error: number): void {
    if (error !== Errors.ILLEGAL_GENERATION && error !== Errors.UNKNOWN_MEMBER_ID) return;
    this.loseAll();
    if (error === Errors.UNKNOWN_MEMBER_ID) this.context.identity.memberId = "";
  }

  async #join(): Promise<number> {
    const { settings, cluster, identity, assignment, signal } = this.context;
    const { sessionTimeoutMs, rebalanceTimeoutMs } = settings;
    const { topics } = this.subscription;
    const metadata = writeSubscription(topics, settings.rack ?? null);
    const protocolType = CONSUMER_PROTOCOL_TYPE;
    const protocols = Array.from(ASSIGNORS.keys(), (name) => ({ name, metadata }));
    const options = { timeoutMs: rebalanceTimeoutMs + cluster.settings.requestTimeoutMs, expected: OUT_OF_STEP };
    const joined = await this.ask(
      JoinGroup,
      { ...this.#who, sessionTimeoutMs, rebalanceTimeoutMs, protocolType, protocols },
      { ...options, expected: [...OUT_OF_STEP, Errors.MEMBER_ID_REQUIRED] },
    );
    signal.throwIfAborted();
    if (joined.error === Errors.MEMBER_ID_REQUIRED) {
      identity.memberId = joined.memberId;
      return 0;
    }
    if (joined.error !== Errors.NONE) throw this.#restart(joined.error);
    // After a generation that it took no part in, another member may have had its partitions.
    if (joined.generationId > this.#dealtIn + 1 || joined.memberId !== identity.memberId) this.loseAll();
    identity.memberId = joined.memberId;

    const { protocolName, generationId } = joined;
    const members = joined.leader === joined.memberId ? joined.members : [];
    const watched = topicsOf(members);
    this.subscription.others = watched;
    if (watched.length > 0) await cluster.refresh(watched);
    this.#dealtFrom = new Map(watched.map((topic) => [topic, this.subscription.countOf(topic)]));
    const assignments = joined.skipAssignment ? [] : assignShares(protocolName, members, this.#dealtFrom);
    const synced = await this.ask(
      SyncGroup,
      { ...this.#who, generationId, protocolType, protocolName, assignments },
      options,
    );
    signal.throwIfAborted();
    if (synced.error !== Errors.NONE) throw this.#restart(synced.error);

    const dealt = readAssignment(synced.assignment);
    if (dealt === undefined)
      throw new TailraceError(
        "MALFORMED_RESPONSE",
        `The leader of group ${this.groupId} sent an assignment that cannot be read.`,
      );
    const shares = dealt.assigned.flatMap(({ topic, partitions }) =>
      partitions.map((partition) => ({ topic, partition })),
    );
    const kept = new Set(shares.map(nameOf));
    this.ownership.drop([...assignment].filter((track) => !kept.has(nameOf(track))));
    // Only now: a commit under the new generation must not carry a partition that has gone to another member.
    identity.generation = this.#dealtIn = generationId;
    this.ownership.take(shares);
    this.#joinedWith = topics.join();
    this.#state = "stable";
    return settings.heartbeatIntervalMs;
  }

  #restart(error: number): TailraceError {
    this.#heed(error);
    const message = `Group ${this.groupId} moved on while this member joined it.`;
    return new TailraceError("REBALANCE_IN_PROGRESS", message, { retriable: true });
  }
}
