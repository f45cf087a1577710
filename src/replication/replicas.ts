import { join } from "node:path";
import type { Uuid } from "../base/uuid.ts";
import { type TopicSettings, unenforcedTopicSettings } from "../config/topic-settings.ts";
import { futureOf } from "../log/directory/log-copy.ts";
import type { LogStore } from "../log/log-store.ts";
import type { Log } from "../log/log.ts";
import type { RecoveryProgress } from "../log/recovery/recovery-progress.ts";
import type { Stores } from "../log/stores.ts";
import type { TopicImage } from "../metadata/image.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { Fetchers } from "./follower/fetchers.ts";
import { type HostedTopic, HostedTopics } from "./hosted-topics.ts";
import { IsrKeeper } from "./leader/isr-keeper.ts";
import { Mender, type MissingDirectories } from "./mender.ts";
import type { MoveOutcome } from "./move.ts";
import { Moves } from "./moves.ts";
import { Partition } from "./partition.ts";
import { Placer } from "./placer.ts";
import { recoverStores } from "./recovery.ts";
import { ReplicationThrottle } from "./replication-throttle.ts";
import { Watchdog } from "./watchdog.ts";
import type { ReplicationWorld } from "./world.ts";

/** How long replies under way can go on reading a log that has moved. */
const MOVED_LOG_LINGER_MS = 2000;
/** New partitions beyond this many are made in later turns, or when they are first asked for. */
const NEW_LOGS_PER_TURN = 512;

/** Keeps this broker's partitions in step with the cluster's metadata. */
export class Replicas {
  readonly world: ReplicationWorld;
  readonly stores: Stores;
  readonly placer: Placer;
  readonly moves: Moves;
  readonly isrKeeper: IsrKeeper;
  readonly leaderThrottle: ReplicationThrottle;
  readonly #topics = new HostedTopics();
  readonly #fetchers: Fetchers;
  readonly #mender: Mender;
  readonly #watchdog: Watchdog;
  readonly #listeners: (() => void)[] = [];
  /** Topics with new partitions that are yet to be made. */
  readonly #unfinished = new Set<Uuid>();
  #madeInTurn = 0;
  #closed = false;

  constructor(world: ReplicationWorld) {
    this.world = world;
    this.stores = world.stores;
    this.placer = new Placer(world.metadata.image, world.nodeId, world.stores);
    this.moves = new Moves(world, (partition, outcome) => this.#afterMove(partition, outcome));
    this.isrKeeper = new IsrKeeper(world);
    this.leaderThrottle = new ReplicationThrottle(world, "leader");
    this.#fetchers = new Fetchers(world, (partition, cut) => this.#whileCut(partition, cut));
    this.#mender = new Mender(world, this.placer, (partition) => this.#renew(partition));
    this.#watchdog = new Watchdog(world, this.#topics, this.isrKeeper, () => this.#notify());
  }

  /**
   * Recovers the logs, reports what they have lost, and follows the metadata from then on. A broker that `isRejoining`
   * deletes the replicas that were taken from it while it was away.
   */
  async start(progress: RecoveryProgress, missing: MissingDirectories, isRejoining: boolean): Promise<void> {
    const { metadata, nodeId } = this.world;
    const { image } = metadata;
    for (const topic of image.topicsById.values()) this.#topics.add(topic, image.directories.of(topic.id, nodeId));
    const recovered = await recoverStores(this.world, this.#topics, progress, isRejoining);
    for (const { store, logs } of recovered) {
      for (const log of logs) this.#serve(log);
      store.health.whenTroubled(() => this.#troubled(store));
      if (store.health.offline) this.#troubled(store);
    }
    // The other directories may have traces of the missing ones' partitions, from before a move.
    if (missing.abandoned.length > 0) for (const store of this.stores.online()) await store.checkpoint();
    metadata.subscribe(({ topicIds, brokerConfigs }) => this.#follow(topicIds, brokerConfigs));
    // Other brokers have gone on meanwhile.
    this.#follow(this.#topics.byId.keys(), true);
    await this.#mender.start(missing);
    metadata.completeWith((records) => this.placer.place(records));
    for (const { store, otherNames } of recovered) this.#resumeMoves(store, otherNames);
    this.#watchdog.start();
  }

  /** The listener is called when partitions go offline, are replaced or change roles, without a change of metadata. */
  subscribe(listener: () => void): void {
    this.#listeners.push(listener);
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
    const partition = topic.partitions[index] ?? this.#place(topic, index);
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
    this.#closed = true;
    this.#watchdog.close();
    this.#mender.close();
    this.#unfinished.clear();
    await this.#fetchers.close();
    await this.stores.close();
  }

  /** What was copied before is not trusted, so each begins again. */
  #resumeMoves(target: LogStore, names: readonly string[]): void {
    for (const name of target.health.offline ? [] : names) {
      const future = futureOf(name);
      if (future === undefined) continue;
      const partition = this.#topics.partition(future);
      if (partition !== undefined) this.moves.ask(partition, target);
      target.removals.remove(join(target.path, name));
    }
  }

  #serve(log: Log, before?: Partition): void {
    const { image, partitions } = this.#topics.byId.get(log.id.topicId)!;
    const state = image.partitions[log.id.partition]!;
    const partition = (partitions[log.id.partition] = new Partition(log, state, before));
    if (log.hasLostRecords) this.#mender.damaged(partition);
    log.onDamage = () => {
      this.#mender.damaged(partition);
      this.#mender.wake();
    };
    if (log.isBeingCut) void Promise.allSettled([this.#whileCut(partition, async () => log.atRest())]);
    this.#assume(partition, state);
  }

  #assume(partition: Partition, state = partition.state): void {
    partition.assume(state, this.world.nodeId, this.world.host.clock.elapsedMs());
    this.#fetchers.update(partition);
  }

  #withdraw(partition: Partition): void {
    const { topicId, partition: index } = partition.log.id;
    const topic = this.#topics.byId.get(topicId);
    if (topic?.partitions[index] === partition) topic.partitions[index] = undefined;
    this.#fetchers.drop(partition);
  }

  /** A replica that is elected meanwhile leads only once the cut is over. A move begins again. */
  async #whileCut(partition: Partition, cut: () => Promise<unknown>): Promise<void> {
    const target = this.moves.of(partition)?.copy.target;
    this.moves.cancel(partition);
    partition.isBeingCut = true;
    partition.wakeAll();
    try {
      await cut();
    } finally {
      partition.isBeingCut = false;
      if (this.#topics.partition(partition.log.id) === partition && !this.#closed) {
        this.#assume(partition);
        if (partition.isLeader) this.#notify();
        if (target !== undefined && !target.health.offline) this.moves.ask(partition, target);
      }
    }
  }

  #renew(partition: Partition): void {
    const { log } = partition;
    const store = this.stores.of(log);
    this.world.host.logger.warn(`${log.directory.name} has lost records, so it is set aside and copied anew.`);
    this.moves.cancel(partition);
    this.#withdraw(partition);
    store.setAside(log);
    partition.interrupt(Errors.NOT_LEADER_OR_FOLLOWER);
    this.#serve(store.create(log));
  }

  #troubled(store: LogStore): void {
    const { offline } = store.health;
    const affected: Partition[] = [];
    this.#topics.forEachPartition((partition) => {
      if (partition.log.storage === store.storage) affected.push(partition);
    });
    // One that is being handed over may yet get away.
    for (const partition of affected) if (offline && partition.handover === undefined) this.#withdraw(partition);
    for (const partition of affected) partition.interrupt(Errors.KAFKA_STORAGE_ERROR);
    if (!offline) return;
    this.#mender.directoryFailed(store.id);
    // The failure may have come up in the middle of an append or a write.
    this.world.host.clock.defer(() => {
      this.#notify();
      this.#mender.wake();
      void Promise.allSettled([store.close()]);
    });
  }

  /** A new Partition, even for a log that stayed, has its coordinator load anew: its writes were refused meanwhile. */
  #afterMove(partition: Partition, outcome: MoveOutcome): void {
    const { log } = partition;
    if (this.#topics.partition(log.id) !== partition) return;
    this.#withdraw(partition);
    partition.interrupt(Errors.NOT_LEADER_OR_FOLLOWER);
    if (outcome === "stayed" && !log.storage.health.offline) this.#serve(log, partition);
    this.#notify();
  }

  #notify(): void {
    for (const listener of this.#listeners) listener();
  }

  #follow(topicIds: Iterable<Uuid>, hasNewSettings: boolean): void {
    const { metadata, nodeId } = this.world;
    const { topicsById, brokers } = metadata.image;
    // Once a later start has this node.id, what the metadata says of it is not meant for this one.
    if (this.#closed || brokers.get(nodeId)?.epoch !== this.world.brokerEpoch()) return;
    const ids = [...topicIds];
    // A name may pass from a deleted topic to a new one within one change.
    const deleted = ids.flatMap((id) => (topicsById.has(id) ? [] : (this.#topics.byId.get(id) ?? [])));
    for (const topic of deleted) this.#topics.delete(topic);
    for (const { image } of deleted) this.#mender.unplaced.delete(image.id);
    this.#remove(deleted.flatMap(({ partitions }) => partitions.filter((partition) => partition !== undefined)));
    for (const id of hasNewSettings ? topicsById.keys() : ids) {
      const image = topicsById.get(id);
      if (image !== undefined) this.#update(image, hasNewSettings);
    }
    this.#mender.wake();
  }

  #update(image: TopicImage, hasNewSettings: boolean): void {
    const { metadata, config, nodeId } = this.world;
    const known = this.#topics.byId.get(image.id);
    const hasNewConfigs = known?.image.configs !== image.configs;
    if (hasNewConfigs) this.#reportUnenforced(image);
    const topic = known ?? this.#topics.add(image);
    const settings = config.topic(image.configs);
    const directoryIds = metadata.image.directories.of(image.id, nodeId);
    const leaving: Partition[] = [];
    topic.image = image;
    this.#mender.unplaced.delete(image.id);
    image.partitions.forEach((state, index) => {
      const placedIn = topic.directoryIds[index];
      const partition = topic.partitions[index];
      if (directoryIds[index] === undefined) {
        if (state.replicas.includes(nodeId)) this.#mender.unplaced.add(image.id);
        if (placedIn !== undefined) topic.directoryIds[index] = undefined;
        if (partition !== undefined) leaving.push(partition);
      } else if (placedIn !== directoryIds[index]) {
        if (placedIn === undefined && !this.#mayMakeLog()) this.#unfinished.add(image.id);
        else this.#place(topic, index, settings);
      } else if (partition !== undefined && (partition.state !== state || hasNewConfigs || hasNewSettings)) {
        partition.log.settings = settings;
        this.#assume(partition, state);
      }
    });
    this.#remove(leaving);
  }

  #mayMakeLog(): boolean {
    if (this.#madeInTurn++ === 0) this.world.host.clock.defer(() => this.#goOnMaking());
    return this.#madeInTurn <= NEW_LOGS_PER_TURN;
  }

  #goOnMaking(): void {
    this.#madeInTurn = 0;
    for (const id of this.#unfinished) {
      if (this.#madeInTurn >= NEW_LOGS_PER_TURN) return;
      this.#unfinished.delete(id);
      const topic = this.#topics.byId.get(id);
      if (topic !== undefined) this.#update(topic.image, false);
    }
  }

  /** Follows the metadata, if it names another directory: the replica is new, was given up for lost, or has moved. */
  #place(topic: HostedTopic, index: number, settings?: TopicSettings): Partition | undefined {
    const { metadata, config, nodeId } = this.world;
    const { id: topicId, name, configs } = topic.image;
    const directoryId = metadata.image.directories.of(topicId, nodeId)[index];
    if (directoryId === undefined || directoryId === topic.directoryIds[index] || this.#closed) return undefined;
    const store = this.stores.byId(directoryId);
    const before = topic.partitions[index];
    topic.directoryIds[index] = directoryId;
    this.placer.forgetWish(name, index);
    if (before !== undefined) {
      this.#takeOver(before, store);
    } else if (store !== undefined) {
      const id = { topic: name, topicId, partition: index };
      this.#serve(store.create({ id, settings: settings ?? config.topic(configs) }));
    }
    return topic.partitions[index];
  }

  /** Ends a move. If the target has failed at the last moment, the source's files stay until the next start. */
  #takeOver(before: Partition, store: LogStore | undefined): void {
    const move = this.moves.of(before)!;
    const log = move.arrival!;
    move.arrival = undefined;
    this.#withdraw(before);
    if (store !== undefined) {
      log.settings = before.log.settings;
      this.#serve(log, before);
      // Retention may have gone on during the hand-over. Should this fail, the next checkpoint saves it.
      const { startOffset } = before.log;
      if (startOffset > log.startOffset) void Promise.allSettled([log.housekeeper.trim(log, startOffset)]);
      before.hasMoved = true;
      this.stores.of(before.log).delete([before.log], MOVED_LOG_LINGER_MS);
    }
    before.interrupt(Errors.NOT_LEADER_OR_FOLLOWER);
  }

  /** For the replicas of a deleted topic, and those that a reassignment has taken away. */
  #remove(removed: readonly Partition[]): void {
    if (removed.length === 0) return;
    for (const partition of removed) {
      this.#withdraw(partition);
      this.moves.cancel(partition);
      partition.isLeader = false;
    }
    for (const store of this.stores.online()) {
      store.delete(removed.map(({ log }) => log).filter(({ storage }) => storage === store.storage));
    }
    for (const partition of removed) partition.interrupt(Errors.NOT_LEADER_OR_FOLLOWER);
  }

  #reportUnenforced({ name, configs }: TopicImage): void {
    const names = unenforcedTopicSettings(configs);
    if (names.length === 0) return;
    this.world.host.logger.warn(
      `Topic ${name} has settings that are stored but not acted on yet: ${names.join(", ")}.`,
    );
  }
}
