import type { Uuid } from "../base/uuid.ts";
import { MAX_NAME_LENGTH } from "../metadata/topic-names.ts";
import type { RequestOf } from "../protocol/api.ts";
import type { Fetch } from "../protocol/messages/fetch.ts";
import type { Partition, Watcher } from "./partition.ts";

export type FetchRequest = RequestOf<typeof Fetch>;
type Wanted = FetchRequest["topics"][number]["partitions"][number];

/** The broker that fetches, or -1 for a consumer. */
export function followerIdOf({ replicaId, replicaState }: FetchRequest): number {
  return Math.max(replicaId, replicaState.replicaId, -1);
}

/** A topic as a fetch names it: by id from version 13, when the name is empty. */
export interface FetchedTopic {
  readonly name: string;
  readonly id: Uuid;
  readonly partitions: Map<number, FetchedPartition>;
}

/** What a client wants of one partition, and what it was last told. */
export class FetchedPartition implements Watcher {
  readonly topic: FetchedTopic;
  readonly isFollower: boolean;
  wanted: Wanted;
  toldHighWatermark = -1;
  toldLastStableOffset = -1;
  toldLogStartOffset = -1;
  toldReplicatedOffset = -1;
  /** The download at whose end it was last to be woken. */
  awaited: Promise<void> | undefined = undefined;
  readonly #session: FetchSession;
  #watched: Partition | undefined;

  constructor(session: FetchSession, topic: FetchedTopic, wanted: Wanted) {
    this.#session = session;
    this.topic = topic;
    this.isFollower = session.followerId >= 0;
    this.wanted = wanted;
  }

  get isEager(): boolean {
    return this.#session.isEager;
  }

  /** A follower that has not simply moved on may have thrown the last reply away, so it is told its offsets again. */
  want(wanted: Wanted): void {
    const { fetchOffset, currentLeaderEpoch } = this.wanted;
    const hasMovedOn = wanted.fetchOffset > fetchOffset && wanted.currentLeaderEpoch === currentLeaderEpoch;
    if (this.isFollower && !hasMovedOn) this.toldHighWatermark = -1;
    this.wanted = wanted;
    this.unwatch();
  }

  /** Leaves it out of fetches until the partition changes. */
  rest(partition: Partition): void {
    this.#session.due.delete(this);
    this.#watched = partition;
    partition.watch(this);
  }

  wake(hasRecords: boolean): void {
    this.#session.due.add(this);
    if (!hasRecords && !this.isEager) return;
    this.unwatch();
    this.#session.onWake?.();
  }

  unwatch(): void {
    this.#watched?.unwatch(this);
    this.#watched = undefined;
  }
}

/**
 * The partitions that a client fetches (KIP-227). A fetch looks only at those that are due, so it costs nothing for
 * the idle ones. A fetch without a session has one of these to itself, with id 0.
 */
export class FetchSession {
  id = 0;
  /** What the next request must carry. */
  nextEpoch = 1;
  usedAtMs = 0;
  size = 0;
  /** Set by a name that no topic can have, since the limits on sessions count partitions and not bytes. */
  hasOverlongName = false;
  readonly usesTopicIds: boolean;
  /** -1 for a consumer. */
  readonly followerId: number;
  /** Whether its last request came from a broker of this cluster. Anyone can give a `followerId`. */
  isPeer = false;
  /** Whether a new high watermark alone is worth a reply to the follower. */
  isEager = false;
  /** Those that may have something to report, in the order in which they get the reply's room. */
  readonly due = new Set<FetchedPartition>();
  /** Set by the fetch that is being served. */
  onWake: (() => void) | undefined;
  isClosed = false;
  /** Only this principal can use the session, or end it. */
  owner = "";
  #aclVersion = -1;
  readonly #topics = new Map<string, FetchedTopic>();

  constructor(usesTopicIds: boolean, followerId: number) {
    this.followerId = followerId;
    this.usesTopicIds = usesTopicIds;
  }

  update({ topics, forgottenTopicsData }: FetchRequest): void {
    for (const { topic: name, topicId: id, partitions } of topics) {
      if (partitions.length === 0) continue;
      this.hasOverlongName ||= name.length > MAX_NAME_LENGTH;
      const key = this.usesTopicIds ? id : name;
      let topic = this.#topics.get(key);
      if (topic === undefined) this.#topics.set(key, (topic = { name, id, partitions: new Map() }));
      for (const wanted of partitions) this.#want(topic, wanted);
    }
    for (const { topic: name, topicId: id, partitions } of forgottenTopicsData) {
      const key = this.usesTopicIds ? id : name;
      const topic = this.#topics.get(key);
      if (topic === undefined) continue;
      for (const index of partitions) this.#forget(topic, index);
      if (topic.partitions.size === 0) this.#topics.delete(key);
    }
  }

  /** After a change of ACLs every partition is due, so that the client hears at once of a right that it has lost. */
  judgeUnder(aclVersion: number): void {
    if (aclVersion === this.#aclVersion) return;
    this.#aclVersion = aclVersion;
    for (const { partitions } of this.#topics.values())
      for (const fetched of partitions.values()) this.due.add(fetched);
  }

  /** Lets go of the partitions, and ends a fetch that is waiting. */
  close(): void {
    this.isClosed = true;
    for (const { partitions } of this.#topics.values()) for (const fetched of partitions.values()) fetched.unwatch();
    this.onWake?.();
  }

  #want(topic: FetchedTopic, wanted: Wanted): void {
    let fetched = topic.partitions.get(wanted.partition);
    if (fetched === undefined) {
      topic.partitions.set(wanted.partition, (fetched = new FetchedPartition(this, topic, wanted)));
      this.size++;
    }
    fetched.want(wanted);
    this.due.add(fetched);
  }

  #forget(topic: FetchedTopic, index: number): void {
    const fetched = topic.partitions.get(index);
    if (fetched === undefined) return;
    fetched.unwatch();
    this.due.delete(fetched);
    topic.partitions.delete(index);
    this.size--;
  }
}
