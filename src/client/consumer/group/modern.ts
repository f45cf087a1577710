import { entryOf } from "../../../base/maps.ts";
import { randomUuid, type Uuid } from "../../../base/uuid.ts";
import { Errors } from "../../../protocol/errors.ts";
import { ConsumerGroupHeartbeat } from "../../../protocol/messages/consumer-group-heartbeat.ts";
import { TailraceError } from "../../errors.ts";
import { Member } from "./member.ts";

const JOIN_EPOCH = 0;
const LEAVE_EPOCH = -1;
/** A static member that means to come back. */
const PAUSE_EPOCH = -2;
/** A member that has nothing yet asks this often at first, and then ever less often. */
const FIRST_PAUSE_MS = 50;
const FENCED = [Errors.FENCED_MEMBER_EPOCH, Errors.UNKNOWN_MEMBER_ID];

/** A member under KIP-848: the coordinator says what it should have, and it says what it has. */
export class ModernMember extends Member {
  /** Whether the coordinator has ever taken it in. Until then, the classic protocol is still an option. */
  hasJoined = false;
  #target = new Map<Uuid, ReadonlySet<number>>();
  #isReleasing = false;
  #idleBeats = 0;

  /** Each heartbeat says everything, so that none depends on an earlier one having arrived. */
  protected async step(): Promise<number> {
    const { identity, settings, cluster, assignment, signal } = this.context;
    identity.memberId ||= randomUuid(cluster.host);
    const owned = new Map<Uuid, number[]>();
    for (const { topicId, partition } of assignment) entryOf(owned, topicId, () => []).push(partition);
    const body = {
      ...this.#who(Math.max(identity.generation, JOIN_EPOCH)),
      rackId: settings.rack,
      rebalanceTimeoutMs: settings.rebalanceTimeoutMs,
      subscribedTopicNames: this.subscription.topics,
      topicPartitions: Array.from(owned, ([topicId, partitions]) => ({ topicId, partitions })),
    };
    const response = await this.ask(ConsumerGroupHeartbeat, body, {
      timeoutMs: cluster.lookupTimeoutMs,
      expected: FENCED,
    });
    signal.throwIfAborted();
    if (response.error !== Errors.NONE) {
      this.loseAll();
      this.#target.clear();
      identity.generation = JOIN_EPOCH;
      throw new TailraceError("FENCED_MEMBER_EPOCH", `Group ${this.groupId} dropped this member.`, { retriable: true });
    }
    this.hasJoined = true;
    identity.memberId = response.memberId ?? identity.memberId;
    identity.generation = response.memberEpoch;
    if (response.assignment !== null) {
      const { topicPartitions } = response.assignment;
      this.#target = new Map(topicPartitions.map(({ topicId, partitions }) => [topicId, new Set(partitions)]));
    }
    const hasTaken = await this.#reconcile();
    if (hasTaken) return 0;
    if (this.#target.size > 0) return response.heartbeatIntervalMs;
    return Math.min(response.heartbeatIntervalMs, FIRST_PAUSE_MS * 1.5 ** this.#idleBeats++);
  }

  protected sayGoodbye(): Promise<unknown> {
    const { settings, cluster } = this.context;
    const body = this.#who(settings.instanceId === undefined ? LEAVE_EPOCH : PAUSE_EPOCH);
    return this.ask(ConsumerGroupHeartbeat, body, { timeoutMs: cluster.lookupTimeoutMs });
  }

  #who(memberEpoch: number): { groupId: string; memberId: string; memberEpoch: number; instanceId?: string } {
    const { identity, settings } = this.context;
    return { groupId: this.groupId, memberId: identity.memberId, memberEpoch, instanceId: settings.instanceId };
  }

  /**
   * Returns whether it took partitions on. That happens only between heartbeats: one under way that does not name a
   * partition lets the coordinator give it to another member at once.
   */
  async #reconcile(): Promise<boolean> {
    const { assignment, cluster } = this.context;
    if (this.#isReleasing) return false;
    const unwanted = [...assignment].filter(({ topicId, partition }) => !this.#target.get(topicId)?.has(partition));
    if (unwanted.length > 0) {
      this.#isReleasing = true;
      const released = this.ownership.release(unwanted).then(() => {
        this.ownership.drop(unwanted);
        this.#isReleasing = false;
        this.nudge();
      });
      this.context.spawn(released);
      return false;
    }
    const names = new Map(this.subscription.topics.map((topic) => [cluster.metadata.topic(topic)?.id, topic]));
    const shares = [...this.#target].flatMap(([topicId, partitions]) => {
      const topic = names.get(topicId);
      return topic === undefined ? [] : Array.from(partitions, (partition) => ({ topic, topicId, partition }));
    });
    const fresh = shares.filter((share) => assignment.get(share) === undefined);
    if (fresh.length > 0) this.ownership.take(fresh);
    if ([...this.#target.keys()].every((topicId) => names.has(topicId))) return fresh.length > 0;
    await this.subscription.refresh();
    throw new TailraceError("UNKNOWN_TOPIC_ID", `Group ${this.groupId} assigned a topic that is not known here yet.`);
  }
}
