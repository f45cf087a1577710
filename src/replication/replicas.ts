import { join } from "node:path";
import { every, type Timer } from "../base/clock.ts";
import type { Host } from "../base/host.ts";
import { type Uuid, ZERO_UUID } from "../base/uuid.ts";
import type { LiveConfig } from "../config/live-config.ts";
import { type TopicSettings, unenforcedTopicSettings } from "../config/topic-settings.ts";
import { asStartError } from "../log/directory/data-directory.ts";
import { futureOf } from "../log/directory/log-copy.ts";
import type { LogSpec, LogStore } from "../log/log-store.ts";
import type { Log } from "../log/log.ts";
import type { RecoveryProgress } from "../log/recovery/recovery-progress.ts";
import type { Stores } from "../log/stores.ts";
import type { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import { type MetadataDelta, recordsOfTopic, type TopicImage } from "../metadata/image.ts";
import type { DirectoryIds } from "../metadata/replica-directories.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import type { MoveOutcome } from "./move.ts";
import { Moves } from "./moves.ts";
import { Partition } from "./partition.ts";
import { Placer } from "./placer.ts";

const TIMEOUT_CHECK_MS = 500;
/** How long replies under way can go on reading a log that has moved. */
const MOVED_LOG_LINGER_MS = 2000;
/** New partitions beyond this many are made in later turns, or when they are first asked for. */
const NEW_LOGS_PER_TURN = 512;

export interface HostedTopic {
  image: TopicImage;
  /** By index; a hole where this broker has no replica, or its replica is offline or about to be made. */
  readonly partitions: (Partition | undefined)[];
  /** By index: the directories that the metadata has named for this broker's replicas. */
  readonly directoryIds: (Uuid | undefined)[];
}

/** Keeps this broker's partitions in step with the cluster's metadata. */
export class Replicas {
  readonly stores: Stores;
  readonly placer: Placer;
  readonly moves: Moves;
  readonly #host: Host;
  readonly #nodeId: number;
  readonly #config: LiveConfig;
  readonly #metadata: ClusterMetadata;
  readonly #byId = new Map<Uuid, HostedTopic>();
  readonly #byName = new Map<string, HostedTopic>();
  readonly #listeners: (() => void)[] = [];
  /** Topics with new partitions that are yet to be made. */
  readonly #unfinished = new Set<Uuid>();
  #madeInTurn = 0;
  #isClosed = false;
  #timer: Timer | undefined;
  #producersCheckedAtMs = 0;

  constructor(host: Host, nodeId: number, config: LiveConfig, metadata: ClusterMetadata, stores: Stores) {
    this.#host = host;
    this.#nodeId = nodeId;
    this.#config = config;
    this.#metadata = metadata;
    this.stores = stores;
    this.placer = new Placer(metadata.image, nodeId, stores);
    this.moves = new Moves({ host, nodeId, config, metadata, stores }, (partition, outcome) =>
      this.#afterMove(partition, outcome),
    );
  }

  /** Recovers the logs, gives up those of the `abandoned` directories, and follows the metadata from then on. */
  async start(progress: RecoveryProgress, abandoned: readonly Uuid[]): Promise<void> {
    const metadata = this.#metadata;
    const stores = this.stores.online();
    for (const image of metadata.image.topicsById.values())
      this.#add(image, metadata.image.directories.of(image.id, this.#nodeId));
    const recoveries = await Promise.allSettled(stores.map((store) => this.#recover(store, progress)));
    const failure = recoveries.find((recovery) => recovery.status === "rejected");
    if (failure !== undefined && recoveries.every(({ status }) => status === "rejected")) throw failure.reason;
    for (const [i, recovery] of recoveries.entries()) {
      const store = stores[i]!;
      if (recovery.status === "rejected") store.health.goOffline(recovery.reason);
      store.health.whenTroubled(() => this.#troubled(store));
      if (store.health.offline) this.#troubled(store);
    }
    metadata.subscribe((delta) => {
      if (!this.#isClosed) this.#follow(delta);
    });
    if (abandoned.length > 0) await this.#abandon(abandoned);
    metadata.completeWith((records) => this.placer.place(records));
    for (const [i, recovery] of recoveries.entries()) {
      if (recovery.status === "fulfilled") this.#resumeMoves(stores[i]!, recovery.value);
    }
    this.#timer = every(this.#host.clock, TIMEOUT_CHECK_MS, () => this.#expire());
  }

  /** The listener is called when partitions go offline, or are replaced, without a change of metadata. */
  subscribe(listener: () => void): void {
    this.#listeners.push(listener);
  }

  topics(): Iterable<HostedTopic> {
    return this.#byId.values();
  }

  /** By id where a request gives one, and otherwise by name. */
  topic(name: string, id: Uuid = ZERO_UUID): HostedTopic | undefined {
    return id === ZERO_UUID ? this.#byName.get(name) : this.#byId.get(id);
  }

  /** The partition, if this broker leads it in that epoch, or the error for a client that thought so. */
  leader(topic: HostedTopic | undefined, index: number, leaderEpoch = -1): Partition | ErrorCode {
    if (topic === undefined || index < 0 || index >= topic.image.partitions.length) {
      return Errors.UNKNOWN_TOPIC_OR_PARTITION;
    }
    const partition = topic.partitions[index] ?? this.#place(topic, index);
    if (partition === undefined && this.isOffline(topic, index)) return Errors.KAFKA_STORAGE_ERROR;
    if (partition?.state.leader !== this.#nodeId) return Errors.NOT_LEADER_OR_FOLLOWER;
    return partition.checkLeaderEpoch(leaderEpoch) || partition;
  }

  /** Whether this broker has a replica that it cannot serve, as its directory is missing or has failed. */
  isOffline(topic: HostedTopic, index: number): boolean {
    return topic.partitions[index] === undefined && topic.directoryIds[index] !== undefined;
  }

  /** As `leader`, for the partition that takes this one's place once its hand-over ends. */
  async afterHandover({ handover, log: { id } }: Partition): Promise<Partition | ErrorCode> {
    await handover;
    return this.leader(this.#byId.get(id.topicId), id.partition);
  }

  close(): Promise<void> {
    this.#isClosed = true;
    this.#timer?.cancel();
    this.#timer = undefined;
    this.#unfinished.clear();
    return this.stores.close();
  }

  /** Returns the names in the directory that belong to no log. */
  async #recover(store: LogStore, progress: RecoveryProgress): Promise<readonly string[]> {
    const specs: LogSpec[] = [];
    for (const { image, directoryIds } of this.#byId.values()) {
      const settings = this.#config.topic(image.configs);
      directoryIds.forEach((directoryId, partition) => {
        if (directoryId === store.id) specs.push({ id: { topic: image.name, topicId: image.id, partition }, settings });
      });
    }
    progress.logCount += specs.length;
    const { logs, otherNames } = await store.recover(specs, progress).catch((error: unknown) => {
      throw asStartError(store.path, error);
    });
    for (const log of logs) this.#serve(log);
    return otherNames;
  }

  /** The checkpoints come first, since the other directories may have traces of these partitions from before a move. */
  async #abandon(directoryIds: readonly Uuid[]): Promise<void> {
    for (const store of this.stores.online()) await store.checkpoint();
    await this.#metadata.change(({ topicsById }) => ({
      records: this.placer.place([...topicsById.values()].flatMap(recordsOfTopic), directoryIds),
      result: undefined,
    }));
  }

  /** What was copied before is not trusted, so each begins again. */
  #resumeMoves(target: LogStore, names: readonly string[]): void {
    for (const name of target.health.offline ? [] : names) {
      const future = futureOf(name);
      if (future === undefined) continue;
      const partition = this.#byId.get(future.topicId)?.partitions[future.partition];
      if (partition !== undefined) this.moves.ask(partition, target);
      target.removals.remove(join(target.path, name));
    }
  }

  #serve(log: Log): void {
    const { image, partitions } = this.#byId.get(log.id.topicId)!;
    partitions[log.id.partition] = new Partition(log, image.partitions[log.id.partition]!);
  }

  #withdraw({ log: { id } }: Partition): void {
    this.#byId.get(id.topicId)!.partitions[id.partition] = undefined;
  }

  #troubled(store: LogStore): void {
    const { offline } = store.health;
    const affected: Partition[] = [];
    this.#forEach((partition) => {
      if (partition.log.storage === store.storage) affected.push(partition);
    });
    // One that is being handed over may yet get away.
    for (const partition of affected) if (offline && partition.handover === undefined) this.#withdraw(partition);
    for (const partition of affected) partition.interrupt(Errors.KAFKA_STORAGE_ERROR);
    if (!offline) return;
    // The failure may have come up in the middle of an append or a write.
    this.#host.clock.defer(() => {
      this.#notify();
      void Promise.allSettled([store.close()]);
    });
  }

  /** A new Partition, even for a log that stayed, has its coordinator load anew: its writes were refused meanwhile. */
  #afterMove(partition: Partition, outcome: MoveOutcome): void {
    const { log } = partition;
    if (this.#byId.get(log.id.topicId)?.partitions[log.id.partition] !== partition) return;
    if (outcome === "stayed" && !log.storage.health.offline) this.#serve(log);
    else this.#withdraw(partition);
    partition.interrupt(Errors.NOT_LEADER_OR_FOLLOWER);
    this.#notify();
  }

  #notify(): void {
    for (const listener of this.#listeners) listener();
  }

  #follow({ topicIds, brokerConfigs }: MetadataDelta): void {
    const { topicsById } = this.#metadata.image;
    // A name may pass from a deleted topic to a new one within one change.
    this.#remove([...topicIds].filter((id) => !topicsById.has(id)));
    for (const id of brokerConfigs ? topicsById.keys() : topicIds) {
      const image = topicsById.get(id);
      if (image !== undefined) this.#update(image);
    }
  }

  #add(image: TopicImage, directoryIds: DirectoryIds = []): HostedTopic {
    const topic = { image, partitions: image.partitions.map(() => undefined), directoryIds: [...directoryIds] };
    this.#byId.set(image.id, topic);
    this.#byName.set(image.name, topic);
    return topic;
  }

  #update(image: TopicImage): void {
    const known = this.#byId.get(image.id);
    if (known?.image.configs !== image.configs) this.#reportUnenforced(image);
    const topic = known ?? this.#add(image);
    const settings = this.#config.topic(image.configs);
    topic.image = image;
    this.#metadata.image.directories.of(image.id, this.#nodeId).forEach((directoryId, index) => {
      const placedIn = topic.directoryIds[index];
      if (placedIn === undefined && !this.#mayMakeLog()) this.#unfinished.add(image.id);
      else if (placedIn !== directoryId) this.#place(topic, index, settings);
      const partition = topic.partitions[index];
      if (partition === undefined) return;
      partition.state = image.partitions[index]!;
      partition.log.settings = settings;
    });
  }

  #mayMakeLog(): boolean {
    if (this.#madeInTurn++ === 0) this.#host.clock.defer(() => this.#goOnMaking());
    return this.#madeInTurn <= NEW_LOGS_PER_TURN;
  }

  #goOnMaking(): void {
    this.#madeInTurn = 0;
    for (const id of this.#unfinished) {
      if (this.#madeInTurn >= NEW_LOGS_PER_TURN) return;
      this.#unfinished.delete(id);
      const topic = this.#byId.get(id);
      if (topic !== undefined) this.#update(topic.image);
    }
  }

  /** Follows the metadata, if it names another directory: the replica is new, was given up for lost, or has moved. */
  #place(topic: HostedTopic, index: number, settings?: TopicSettings): Partition | undefined {
    const { id: topicId, name, configs } = topic.image;
    const directoryId = this.#metadata.image.directories.of(topicId, this.#nodeId)[index];
    if (directoryId === undefined || directoryId === topic.directoryIds[index]) return undefined;
    const store = this.stores.byId(directoryId);
    const before = topic.partitions[index];
    topic.directoryIds[index] = directoryId;
    topic.partitions[index] = undefined;
    this.placer.forgetWish(name, index);
    if (before !== undefined) {
      this.#takeOver(before, store);
    } else if (store !== undefined) {
      const id = { topic: name, topicId, partition: index };
      this.#serve(store.create({ id, settings: settings ?? this.#config.topic(configs) }));
    }
    return topic.partitions[index];
  }

  /** Ends a move. If the target has failed at the last moment, the source's files stay until the next start. */
  #takeOver(before: Partition, store: LogStore | undefined): void {
    const move = this.moves.of(before)!;
    const log = move.arrival!;
    move.arrival = undefined;
    if (store !== undefined) {
      this.#serve(log);
      // Retention may have gone on during the hand-over. Should this fail, the next checkpoint saves it.
      const { startOffset } = before.log;
      if (startOffset > log.startOffset) void Promise.allSettled([log.housekeeper.trim(log, startOffset)]);
      before.hasMoved = true;
      this.stores.of(before.log).delete([before.log], MOVED_LOG_LINGER_MS);
    }
    before.interrupt(Errors.NOT_LEADER_OR_FOLLOWER);
  }

  #remove(topicIds: readonly Uuid[]): void {
    const removed: Partition[] = [];
    for (const id of topicIds) {
      const topic = this.#byId.get(id);
      if (topic === undefined) continue;
      this.#byId.delete(id);
      this.#byName.delete(topic.image.name);
      for (const partition of topic.partitions) if (partition !== undefined) removed.push(partition);
    }
    if (removed.length === 0) return;
    for (const partition of removed) this.moves.cancel(partition);
    for (const store of this.stores.online()) {
      store.delete(removed.map(({ log }) => log).filter(({ storage }) => storage === store.storage));
    }
    for (const partition of removed) partition.interrupt(Errors.NOT_LEADER_OR_FOLLOWER);
  }

  #reportUnenforced({ name, configs }: TopicImage): void {
    const names = unenforcedTopicSettings(configs);
    if (names.length === 0) return;
    this.#host.logger.warn(`Topic ${name} has settings that are stored but not acted on yet: ${names.join(", ")}.`);
  }

  #expire(): void {
    const nowMs = this.#host.clock.nowMs();
    this.#forEach((partition) => partition.expireWaiters(nowMs));
    const expirationMs = this.#config.broker["producer.id.expiration.ms"];
    if (Math.abs(nowMs - this.#producersCheckedAtMs) < Math.min(expirationMs / 2, 600_000)) return;
    this.#producersCheckedAtMs = nowMs;
    this.#forEach(({ log }) => {
      if (log.producers.expire(nowMs - expirationMs)) log.markChanged();
    });
  }

  #forEach(visit: (partition: Partition) => void): void {
    for (const { partitions } of this.#byId.values()) {
      for (const partition of partitions) if (partition !== undefined) visit(partition);
    }
  }
}
