// What sets a consumer's fetch apart from a follower's.
import type { Mark } from "../log/commit/progress.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { INSPECTOR_ID, READ_COMMITTED } from "../protocol/messages/fetch.ts";
import { type FetchRequest, followerIdOf } from "./fetch-session.ts";
import { replicaInRack } from "./leader/read-replica.ts";
import type { PartitionRead } from "./partition-read.ts";
import type { Partition } from "./partition.ts";
import type { Replicas } from "./replicas.ts";
import type { ReplicationWorld } from "./world.ts";

export interface Audience {
  readonly readsCommitted: boolean;
  /** Whether this replica serves such a reader. The leader epoch has been checked. */
  check(read: PartitionRead, partition: Partition): ErrorCode;
  /** Called once the offset is known to fit this log. Returns how far the reader may read. */
  admit(read: PartitionRead, partition: Partition): Mark;
  /** The most that it may be given of the partition now. */
  allowance(partition: Partition): number;
  given(partition: Partition, sizeBytes: number): void;
}

export class ConsumerAudience implements Audience {
  readonly readsCommitted: boolean;
  readonly #world: ReplicationWorld;
  /** Empty unless it may be sent to a follower. */
  readonly #rack: string;
  readonly #isInspector: boolean;

  constructor(world: ReplicationWorld, { isolationLevel, rackId, replicaId, replicaState }: FetchRequest) {
    this.#world = world;
    this.readsCommitted = isolationLevel === READ_COMMITTED;
    this.#isInspector = replicaId === INSPECTOR_ID || replicaState.replicaId === INSPECTOR_ID;
    this.#rack = readsByRack(world) ? rackId : "";
  }

  /** Only the leader can say that an offset is out of range, so a follower sends such a consumer back. */
  check({ fetched: { wanted } }: PartitionRead, partition: Partition): ErrorCode {
    if (partition.isCutOff) return Errors.NOT_LEADER_OR_FOLLOWER;
    if (partition.isLeader) return Errors.NONE;
    const { log, state } = partition;
    const { fetchOffset, lastFetchedEpoch } = wanted;
    const mayServe =
      (this.#isInspector || (this.#rack !== "" && state.isr.includes(this.#world.nodeId))) &&
      !partition.isBeingCut &&
      fetchOffset >= log.startOffset &&
      fetchOffset <= log.endOffset &&
      (lastFetchedEpoch < 0 || partition.divergenceOf(fetchOffset, lastFetchedEpoch) === "none");
    return mayServe ? Errors.NONE : Errors.NOT_LEADER_OR_FOLLOWER;
  }

  admit(read: PartitionRead, partition: Partition): Mark {
    // While the store is away the followers have no lease either, and would send the consumer straight back.
    if (this.#rack !== "" && this.#world.metadata.leases.isHeld) {
      const { fetchOffset } = read.fetched.wanted;
      read.preferredReadReplica = replicaInRack(this.#world.metadata.image, partition, this.#rack, fetchOffset);
    }
    return this.readsCommitted ? partition.lastStable() : partition.highWatermark;
  }

  allowance(): number {
    return Infinity;
  }

  given(): void {}
}

export class FollowerAudience implements Audience {
  readonly readsCommitted = false;
  readonly #replicas: Replicas;
  readonly #nodeId: number;
  readonly #brokerEpoch: number;

  constructor(replicas: Replicas, request: FetchRequest) {
    this.#replicas = replicas;
    this.#nodeId = followerIdOf(request);
    this.#brokerEpoch = request.replicaState.replicaEpoch;
    if (this.isPeer) replicas.isrKeeper.heardFrom(this.#nodeId, replicas.world.host.clock.elapsedMs());
  }

  /** Whether the request names another broker of the cluster, and that broker's latest start. */
  get isPeer(): boolean {
    const { nodeId, metadata } = this.#replicas.world;
    return this.#nodeId !== nodeId && metadata.image.brokers.get(this.#nodeId)?.epoch === this.#brokerEpoch;
  }

  hungUp(): void {
    if (this.isPeer) this.#replicas.isrKeeper.hungUp(this.#nodeId);
  }

  /** A fetch counts towards the high watermark, so it must prove its leader epoch and be from the broker's latest start. */
  check({ fetched: { wanted } }: PartitionRead, partition: Partition): ErrorCode {
    if (!partition.isLeader || wanted.currentLeaderEpoch < 0) return Errors.NOT_LEADER_OR_FOLLOWER;
    if (partition.followers?.get(this.#nodeId) === undefined) return Errors.UNKNOWN_LEADER_EPOCH;
    return this.isPeer ? Errors.NONE : Errors.NOT_LEADER_OR_FOLLOWER;
  }

  admit(read: PartitionRead, partition: Partition): Mark {
    const { world, isrKeeper } = this.#replicas;
    const { fetched } = read;
    const { fetchOffset, logStartOffset } = fetched.wanted;
    const { log, followers, state } = partition;
    const { written } = log.progress;
    const nowMs = world.host.clock.elapsedMs();
    const follower = followers!.get(this.#nodeId)!;
    const hasGrown = fetchOffset > follower.endOffset;
    follower.observe(this.#brokerEpoch, logStartOffset, fetchOffset, written.offset, nowMs);
    partition.advance();
    if (hasGrown && !state.isr.includes(this.#nodeId)) {
      isrKeeper.review(partition, nowMs);
      partition.noteForFollowers();
    }
    read.replicatedOffset = partition.replicatedOffset;
    read.isPressing =
      (log.startOffset > logStartOffset && log.startOffset !== fetched.toldLogStartOffset) ||
      (fetched.isEager && log.highWatermark.offset !== fetched.toldHighWatermark);
    return written;
  }

  allowance(partition: Partition): number {
    return this.#replicas.leaderThrottle.allowance(partition, this.#nodeId);
  }

  given(partition: Partition, sizeBytes: number): void {
    this.#replicas.leaderThrottle.spend(partition, this.#nodeId, sizeBytes);
  }
}

/** Whether consumers are sent to followers in their racks. Followers must then hear of each commit at once. */
export function readsByRack({ config }: ReplicationWorld): boolean {
  return config.broker["replica.selector.class"]?.endsWith(".RackAwareReplicaSelector") === true;
}
