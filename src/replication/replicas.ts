import { every, type Timer } from "../base/clock.ts";
import type { Host } from "../base/host.ts";
import { type Uuid, ZERO_UUID } from "../base/uuid.ts";
import type { LiveConfig } from "../config/live-config.ts";
import { unenforcedTopicSettings } from "../config/topic-settings.ts";
import type { LogSpec, LogStore } from "../log/log-store.ts";
import type { ClusterMetadata } from "../metadata/cluster-metadata.ts";
import type { MetadataDelta, TopicImage } from "../metadata/image.ts";
import { type ErrorCode, Errors } from "../protocol/errors.ts";
import { Partition } from "./partition.ts";

const TIMEOUT_CHECK_MS = 500;

export interface HostedTopic {
  image: TopicImage;
  /** By index; a hole where this broker has no replica. */
  readonly partitions: (Partition | undefined)[];
}

/** Keeps this broker's partitions in step with the cluster's metadata. */
export class Replicas {
  readonly store: LogStore;
  readonly #host: Host;
  readonly #nodeId: number;
  readonly #config: LiveConfig;
  readonly #metadata: ClusterMetadata;
  readonly #byId = new Map<Uuid, HostedTopic>();
  readonly #byName = new Map<string, HostedTopic>();
  #timer: Timer | undefined;
  #producersCheckedAtMs = 0;

  constructor(host: Host, nodeId: number, config: LiveConfig, metadata: ClusterMetadata, store: LogStore) {
    this.#host = host;
    this.#nodeId = nodeId;
    this.#config = config;
    this.#metadata = metadata;
    this.store = store;
  }

  /** Recovers the logs, and follows the metadata from then on. */
  async start(): Promise<void> {
    const topics = [...this.#metadata.image.topicsById.values()].map((image) => this.#add(image));
    for (const log of await this.store.recover(topics.flatMap((topic) => this.#missingLogs(topic)))) {
      const { image, partitions } = this.#byId.get(log.id.topicId)!;
      partitions[log.id.partition] = new Partition(log, image.partitions[log.id.partition]!);
    }
    this.#metadata.subscribe((delta) => this.#follow(delta));
    this.store.health.whenTroubled(() => this.#forEach((partition) => partition.interrupt(Errors.KAFKA_STORAGE_ERROR)));
    this.#timer = every(this.#host.clock, TIMEOUT_CHECK_MS, () => this.#expire());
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
    const partition = topic.partitions[index];
    if (partition?.state.leader !== this.#nodeId) return Errors.NOT_LEADER_OR_FOLLOWER;
    return partition.checkLeaderEpoch(leaderEpoch) || partition;
  }

  close(): Promise<void> {
    this.#timer?.cancel();
    this.#timer = undefined;
    return this.store.close();
  }

  #follow({ topicIds, brokerConfigs }: MetadataDelta): void {
    const { topicsById } = this.#metadata.image;
    // A name may pass from a deleted topic to a new one within one change.
    for (const id of topicIds) if (!topicsById.has(id)) this.#remove(id);
    for (const id of brokerConfigs ? topicsById.keys() : topicIds) {
      const image = topicsById.get(id);
      if (image !== undefined) this.#update(image);
    }
  }

  #add(image: TopicImage): HostedTopic {
    const topic = { image, partitions: [] };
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
    topic.partitions.forEach((partition, index) => {
      if (partition === undefined) return;
      partition.state = image.partitions[index]!;
      partition.log.settings = settings;
    });
    for (const spec of this.#missingLogs(topic)) {
      topic.partitions[spec.id.partition] = new Partition(
        this.store.create(spec),
        image.partitions[spec.id.partition]!,
      );
    }
  }

  #missingLogs({ image, partitions }: HostedTopic): LogSpec[] {
    const settings = this.#config.topic(image.configs);
    return image.partitions.flatMap(({ replicas }, partition) =>
      partitions[partition] === undefined && replicas.includes(this.#nodeId)
        ? { id: { topic: image.name, topicId: image.id, partition }, settings }
        : [],
    );
  }

  #remove(id: Uuid): void {
    const topic = this.#byId.get(id);
    if (topic === undefined) return;
    this.#byId.delete(id);
    this.#byName.delete(topic.image.name);
    for (const partition of topic.partitions) {
      if (partition === undefined) continue;
      this.store.delete(partition.log);
      partition.interrupt(Errors.NOT_LEADER_OR_FOLLOWER);
    }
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
