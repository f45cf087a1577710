// Consumers of both protocols, as simple as the protocols allow. Each step is one request, or one reply acted on.
import type { JoinResponse, SyncResponse } from "../../src/groups/classic/member.ts";
import { readAssignment, readSubscription } from "../../src/protocol/groups/consumer-protocol.ts";
import { Errors, Refusal } from "../../src/protocol/errors.ts";
import { assignment, type ByTopic, consumerBeat, protocol, subscription } from "./requests.ts";
import { GROUP, type Pending, type Rig } from "./rig.ts";

/** "topic id/index": the partitions that a client believes it may read. */
type Owned = Set<string>;

const split = (partition: string) => [partition.split("/")[0]!, Number(partition.split("/")[1])] as const;

export class NewClient {
  owned: Owned = new Set();
  topics: string[];
  epoch = 0;
  readonly #rig: Rig;
  readonly #id: string;
  readonly #options: object;
  /** What it has been told, and takes a step to act on. */
  #told: Owned | undefined;

  constructor(rig: Rig, id: string, topics: string[], options: object) {
    [this.#rig, this.#id, this.topics, this.#options] = [rig, id, topics, options];
  }

  step(losesReply: boolean): void {
    if (this.#told !== undefined) return void ([this.owned, this.#told] = [this.#told, undefined]);
    const topicPartitions = [...this.owned].map(split).map(([topicId, index]) => ({ topicId, partitions: [index] }));
    const full = { rebalanceTimeoutMs: 60_000, subscribedTopicNames: this.topics, topicPartitions, ...this.#options };
    const reply = this.#rig.beat(consumerBeat(GROUP, this.#id, this.epoch, full));
    if (losesReply || typeof reply === "number") return;
    if (reply instanceof Refusal) return void ([this.owned, this.epoch] = [new Set(), 0]);
    this.epoch = reply.memberEpoch;
    const told = reply.assignment.topicPartitions.flatMap((t: any) =>
      t.partitions.map((i: number) => `${t.topicId}/${i}`),
    );
    this.#told = new Set(told);
  }

  leave(): void {
    this.owned = new Set();
    this.#rig.beat(consumerBeat(GROUP, this.#id, "instanceId" in this.#options ? -2 : -1, this.#options));
  }
}

/** An eager consumer: it gives everything up before it joins. */
export class ClassicClient {
  owned: Owned = new Set();
  topics: string[];
  readonly #rig: Rig;
  #id = "";
  #generation = -1;
  #joining: Pending<JoinResponse> | undefined;
  #syncing: Pending<SyncResponse> | undefined;
  #joinedWith: string[] | undefined;

  constructor(rig: Rig, topics: string[]) {
    [this.#rig, this.topics] = [rig, topics];
  }

  step(): void {
    if (this.#joining !== undefined) return this.#afterJoin(this.#joining.reply);
    if (this.#syncing !== undefined) return this.#afterSync(this.#syncing.reply);
    this.#rejoinOn(
      this.#joinedWith === this.topics ? this.#rig.heartbeat(this.#id, this.#generation) : Errors.REBALANCE_IN_PROGRESS,
    );
  }

  /** As a leader does when it sees that topics have changed. */
  refresh(): void {
    this.topics = [...this.topics];
  }

  leave(): void {
    this.owned = new Set();
    this.#rig.leave(this.#id);
  }

  #rejoinOn(error: number): void {
    if (error === Errors.NONE) return;
    if (error === Errors.UNKNOWN_MEMBER_ID) this.#id = "";
    [this.owned, this.#joinedWith, this.#syncing] = [new Set(), this.topics, undefined];
    this.#joining = this.#rig.join(
      { memberId: this.#id, protocolType: "consumer", protocols: [protocol(subscription(this.topics))] },
      4,
    );
  }

  #afterJoin(reply: Pending<JoinResponse>["reply"]): void {
    if (reply === undefined) return;
    if (typeof reply === "number") return this.#rejoinOn(reply);
    this.#id = reply.memberId;
    if (reply.error) return this.#rejoinOn(reply.error);
    [this.#generation, this.#joining] = [reply.generationId!, undefined];
    this.#syncing = this.#rig.sync(this.#id, this.#generation, this.#assign(reply.members));
  }

  #assign(members: JoinResponse["members"]): Record<string, Buffer> {
    const shares = members.map(({ memberId, metadata }) => ({
      memberId,
      topics: readSubscription(metadata as Buffer)!.topics,
      share: {} as ByTopic,
    }));
    for (const { name, partitions } of this.#rig.image.topicsByName.values()) {
      const readers = shares.filter(({ topics }) => topics.includes(name));
      for (const index of readers.length > 0 ? partitions.keys() : [])
        (readers[index % readers.length]!.share[name] ??= []).push(index);
    }
    return Object.fromEntries(shares.map(({ memberId, share }) => [memberId, assignment(share)]));
  }

  #afterSync(reply: Pending<SyncResponse>["reply"]): void {
    if (reply === undefined) return;
    if (typeof reply === "number") return this.#rejoinOn(reply);
    this.#syncing = undefined;
    for (const { topic, partitions } of readAssignment(reply.assignment as Buffer)!.assigned) {
      for (const index of partitions) this.owned.add(`${this.#rig.image.topicsByName.get(topic)?.id}/${index}`);
    }
  }
}
