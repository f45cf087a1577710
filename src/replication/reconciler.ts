import type { Uuid } from "../base/uuid.ts";
import { type TopicSettings, unenforcedTopicSettings } from "../config/topic-settings.ts";
import type { TopicImage } from "../metadata/image.ts";
import type { HostedTopic, HostedTopics } from "./hosted-topics.ts";
import type { Hosting } from "./hosting.ts";
import type { Partition } from "./partition.ts";
import type { Placer } from "./placer.ts";
import type { ReplicationWorld } from "./world.ts";

/** New partitions beyond this many are made in later turns, or when they are first asked for. */
const NEW_LOGS_PER_TURN = 512;

/** Keeps this broker's partitions in step with the cluster's metadata. */
export class Reconciler {
  readonly #world: ReplicationWorld;
  readonly #topics: HostedTopics;
  readonly #hosting: Hosting;
  readonly #placer: Placer;
  /** Topics with new partitions that are yet to be made. */
  readonly #unfinished = new Set<Uuid>();
  #madeInTurn = 0;
  #closed = false;

  constructor(world: ReplicationWorld, topics: HostedTopics, hosting: Hosting, placer: Placer) {
    this.#world = world;
    this.#topics = topics;
    this.#hosting = hosting;
    this.#placer = placer;
  }

  close(): void {
    this.#closed = true;
    this.#unfinished.clear();
  }

  follow(topicIds: Iterable<Uuid>, hasNewSettings: boolean): void {
    const { metadata, nodeId } = this.#world;
    const { topicsById, brokers } = metadata.image;
    // Once a later start has this node.id, what the metadata says of it is not meant for this one.
    if (this.#closed || brokers.get(nodeId)?.epoch !== this.#world.brokerEpoch()) return;
    const ids = [...topicIds];
    // A name may pass from a deleted topic to a new one within one change.
    const deleted: Partition[] = [];
    for (const id of ids) {
      const topic = topicsById.has(id) ? undefined : this.#topics.byId.get(id);
      if (topic === undefined) continue;
      this.#topics.delete(topic);
      this.#hosting.mender.unplaced.delete(id);
      for (const partition of topic.partitions) if (partition !== undefined) deleted.push(partition);
    }
    this.#hosting.remove(deleted, "deleted");
    const reconfigured: TopicImage[] = [];
    for (const id of hasNewSettings ? topicsById.keys() : ids) {
      const image = topicsById.get(id);
      if (image === undefined) continue;
      if (image.configs.size > 0 && this.#topics.byId.get(id)?.image.configs !== image.configs)
        reconfigured.push(image);
      this.#update(image, hasNewSettings);
    }
    this.reportUnenforced(reconfigured);
    this.#hosting.mender.wake();
  }

  #update(image: TopicImage, hasNewSettings: boolean): void {
    const { metadata, config, nodeId } = this.#world;
    const known = this.#topics.byId.get(image.id);
    const hasNewConfigs = known?.image.configs !== image.configs;
    const topic = known ?? this.#topics.add(image);
    const settings = config.topic(image.configs);
    const directoryIds = metadata.image.directories.of(image.id, nodeId);
    const leaving: Partition[] = [];
    topic.image = image;
    this.#hosting.mender.unplaced.delete(image.id);
    image.partitions.forEach((state, index) => {
      const placedIn = topic.directoryIds[index];
      const partition = topic.partitions[index];
      if (directoryIds[index] === undefined) {
        if (state.replicas.includes(nodeId)) this.#hosting.mender.unplaced.add(image.id);
        if (placedIn !== undefined) topic.directoryIds[index] = undefined;
        if (partition !== undefined) leaving.push(partition);
      } else if (placedIn !== directoryIds[index]) {
        if (placedIn === undefined && !this.#mayMakeLog()) this.#unfinished.add(image.id);
        else this.place(topic, index, settings);
      } else if (partition !== undefined && (partition.state !== state || hasNewConfigs || hasNewSettings)) {
        partition.log.settings = settings;
        this.#hosting.assume(partition, state);
      }
    });
    this.#hosting.remove(leaving, "reassigned");
  }

  #mayMakeLog(): boolean {
    if (this.#madeInTurn++ === 0) this.#world.host.clock.defer(() => this.#goOnMaking());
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
  place(topic: HostedTopic, index: number, settings?: TopicSettings): Partition | undefined {
    const { metadata, config, nodeId } = this.#world;
    const { id: topicId, name, configs } = topic.image;
    const directoryId = metadata.image.directories.of(topicId, nodeId)[index];
    if (directoryId === undefined || directoryId === topic.directoryIds[index] || this.#closed) return undefined;
    const store = this.#world.stores.byId(directoryId);
    const before = topic.partitions[index];
    topic.directoryIds[index] = directoryId;
    this.#placer.forgetWish(name, index);
    if (before !== undefined) {
      this.#hosting.takeOver(before, store);
    } else if (store !== undefined) {
      const id = { topic: name, topicId, partition: index };
      this.#hosting.serve(store.create({ id, settings: settings ?? config.topic(configs) }));
    }
    return topic.partitions[index];
  }

  /** One line for all of the topics. */
  reportUnenforced(topics: readonly TopicImage[]): void {
    const concerned = topics.filter(({ configs }) => unenforcedTopicSettings(configs).length > 0);
    if (concerned.length === 0) return;
    const names = new Set(concerned.flatMap(({ configs }) => unenforcedTopicSettings(configs)));
    const who = `Topic ${concerned[0]!.name} ${concerned.length > 1 ? `and ${concerned.length - 1} more have` : "has"}`;
    this.#world.host.logger.warn(`${who} settings that are stored but not acted on yet: ${[...names].join(", ")}.`);
  }
}
