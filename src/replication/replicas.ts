import type { Uuid } from "../base/uuid.ts";
import type { RecoveryProgress } from "../log/recovery/recovery-progress.ts";
import type { Stores } from "../log/stores.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { FirstBatches } from "./first-batches.ts";
import { type HostedTopic, HostedTopics } from "./hosted-topics.ts";
import { Hosting } from "./hosting.ts";
import { IsrKeeper } from "./leader/isr-keeper.ts";
import type { MissingDirectories } from "./mender.ts";
import type { Moves } from "./moves.ts";
import { outrunLogs } from "./older-metadata.ts";
import type { Partition } from "./partition.ts";
import { Placer } from "./placer.ts";
import { Reconciler } from "./reconciler.ts";
import { recoverStores } from "./recovery.ts";
import { ReplicationThrottle } from "./replication-throttle.ts";
import type { Traffic } from "./traffic.ts";
import { Watchdog } from "./watchdog.ts";
import type { ReplicationWorld } from "./world.ts";

/** This broker's replicas, as the rest of the broker finds them. */
export class Replicas {
  readonly world: ReplicationWorld;
  readonly stores: Stores;
  readonly placer: Placer;
  readonly moves: Moves;
  readonly isrKeeper: IsrKeeper;
  readonly leaderThrottle: ReplicationThrottle;
  readonly firstBatches: FirstBatches;
  readonly #topics = new HostedTopics();
  readonly #hosting: Hosting;
  readonly #reconciler: Reconciler;
  readonly #watchdog: Watchdog;

  constructor(world: ReplicationWorld) {
    this.world = world;
    this.stores = world.stores;
    this.placer = new Placer(world.metadata.image, world.nodeId, world.stores);
    this.#hosting = new Hosting(world, this.#topics, this.placer);
    this.#reconciler = new Reconciler(world, this.#topics, this.#hosting, this.placer);
    this.moves = this.#hosting.moves;
    this.isrKeeper = new IsrKeeper(world);
    this.leaderThrottle = new ReplicationThrottle(world, "leader");
    this.firstBatches = new FirstBatches(world.host.clock);
    this.#watchdog = new Watchdog(world, this.#topics, this.isrKeeper, this.#hosting);
  }

  /**
   * Recovers the logs, reports what they have lost, and follows the metadata from then on. A broker that `isRejoining`
   * deletes the replicas that were taken from it while it was away.
   */
  async start(progress: RecoveryProgress, missing: MissingDirectories, isRejoining: boolean): Promise<void> {
    const { metadata, nodeId } = this.world;
    const { image } = metadata;
    for (const topic of image.topicsById.values()) this.#topics.add(topic, image.directories.of(topic.id, nodeId));
    this.#reconciler.reportUnenforced([...image.topicsById.values()]);
    const recovered = await recoverStores(this.world, this.#topics, progress, isRejoining);
    for (const { store, logs } of recovered) this.#hosting.open(store, logs);
    // The other directories may have traces of the missing ones' partitions, from before a move.
    if (missing.abandoned.length > 0) for (const store of this.stores.online()) await store.checkpoint();
    metadata.subscribe(({ topicIds, brokerConfigs }) => this.#reconciler.follow(topicIds, brokerConfigs));
    // Other brokers have gone on meanwhile.
    this.#reconciler.follow(this.#topics.byId.keys(), true);
    if (!metadata.isShared) await outrunLogs(this.world, this.#topics);
    await this.#hosting.mender.start(missing);
    metadata.completeWith((records) => this.placer.place(records));
    for (const { store, otherNames } of recovered) this.#hosting.resumeMoves(store, otherNames);
    this.#watchdog.start();
  }

  /** The listener is called when partitions go offline, are replaced or change roles, without a change of metadata. */
  subscribe(listener: () => void): void {
    this.#hosting.subscribe(listener);
  }

  /** Whether this broker has lost both the store and its peers, so that its metadata is probably stale. */
  get isIsolated(): boolean {
    return this.#watchdog.isIsolated;
  }

  traffic(): Traffic {
    return this.#topics.traffic();
  }

  topics(): Iterable<HostedTopic> {
    return this.#topics.byId.values();
  }

  /** By id where a request gives one, and otherwise by name. */
  topic(name: string, id?: Uuid): HostedTopic | undefined {
    return this.#topics.find(name, id);
  }

  /** This broker's replica, in whatever role, or the error for a client that thought it had one. */
  replica(topic: HostedTopic | undefined, index: number): Partition | ErrorCode {
    if (topic === undefined || index < 0 || index >= topic.image.partitions.length) {
      return Errors.UNKNOWN_TOPIC_OR_PARTITION;
    }
    const partition = topic.partitions[index] ?? this.#reconciler.place(topic, index);
    return partition ?? (this.isOffline(topic, index) ? Errors.KAFKA_STORAGE_ERROR : Errors.NOT_LEADER_OR_FOLLOWER);
  }

  /** The partition, if this broker leads it in that epoch, or the error for a client that thought so. */
  leader(topic: HostedTopic | undefined, index: number, leaderEpoch = -1): Partition | ErrorCode {
    const partition = this.replica(topic, index);
    if (typeof partition === "number") return partition;
    const serves = partition.isLeader && !partition.isCutOff;
    return partition.checkLeaderEpoch(leaderEpoch) || (serves ? partition : Errors.NOT_LEADER_OR_FOLLOWER);
  }

  /** Whether this broker has a replica that it cannot serve, as its directory is missing or has failed. */
  isOffline(topic: HostedTopic, index: number): boolean {
    return topic.partitions[index] === undefined && topic.directoryIds[index] !== undefined;
  }

  /** As `leader`, for the partition that takes this one's place once its hand-over ends. */
  async afterHandover({ handover, log: { id } }: Partition): Promise<Partition | ErrorCode> {
    await handover;
    return this.leader(this.#topics.byId.get(id.topicId), id.partition);
  }

  /** Stops copying, and stops following the metadata, so that nothing changes while the logs close. */
  async close(): Promise<void> {
    this.#watchdog.close();
    this.#reconciler.close();
    await this.#hosting.close();
    await this.stores.close();
  }
}
