import { assert } from "../base/errors.ts";
import { entryOf } from "../base/maps.ts";
import type { Uuid } from "../base/uuid.ts";
import { AclSet, type ReadonlyAclSet } from "../security/acl/acl-set.ts";
import { QuotaBook, type Quotas } from "../security/quotas/book.ts";
import type { BrokerImage, MetadataRecord, PartitionImage } from "./records.ts";
import { ReplicaDirectories } from "./replica-directories.ts";
import { runsOf, withRuns } from "./runs.ts";
import { ScramUsers } from "./scram-users.ts";
import { isTierRecord } from "./tiers/records.ts";
import { type Tiers, WritableTiers } from "./tiers/tiers.ts";
import { collisionKey } from "./topic-names.ts";

export type { BrokerImage, PartitionImage };

export type Configs = ReadonlyMap<string, string>;

/** Never modified: a change makes a new one, which shares `configs` or `partitions` if they stayed the same. */
export interface TopicImage {
  readonly id: Uuid;
  readonly name: string;
  readonly configs: Configs;
  readonly partitions: readonly PartitionImage[];
}

/** The cluster as its records describe it. It changes in place, so what was read may be stale after an `await`. */
export interface MetadataImage {
  /** Empty until the first broker registers. */
  readonly clusterId: string;
  readonly brokers: ReadonlyMap<number, BrokerImage>;
  /** The highest that any broker has had, also one that was removed. */
  readonly lastBrokerEpoch: number;
  readonly scramUsers: Pick<ScramUsers, "count" | "names" | "of" | "secret">;
  readonly topicsByName: ReadonlyMap<string, TopicImage>;
  readonly topicsById: ReadonlyMap<Uuid, TopicImage>;
  /** Of all topics together. */
  readonly partitionCount: number;
  readonly quotas: Quotas;
  readonly nextProducerId: number;
  readonly acls: ReadonlyAclSet;
  readonly directories: Pick<ReplicaDirectories, "of" | "counts">;
  readonly tiers: Tiers;
  /** The settings stored for one broker or, with null, for all. */
  brokerConfigs(nodeId: number | null): Configs;
  groupConfigs(groupId: string): Configs;
  /** The groups that have settings of their own, whether or not they exist. */
  configuredGroups(): Iterable<string>;
  /** The name of a topic that is the same but for '.' against '_'. */
  collidingName(name: string): string | undefined;
}

/** What a change touched. A topic that is no longer in the image was deleted. */
export interface MetadataDelta {
  readonly topicIds: ReadonlySet<Uuid>;
  /** Whether a broker registered, changed its state or its directories, or was removed. */
  readonly brokers: boolean;
  readonly brokerConfigs: boolean;
}

const NO_CONFIGS: Configs = new Map();

/** The image as its owner sees it. */
export class WritableImage implements MetadataImage {
  clusterId = "";
  readonly brokers = new Map<number, BrokerImage>();
  lastBrokerEpoch = 0;
  readonly scramUsers = new ScramUsers();
  readonly topicsByName = new Map<string, TopicImage>();
  readonly topicsById = new Map<Uuid, TopicImage>();
  partitionCount = 0;
  readonly quotas = new QuotaBook();
  nextProducerId = 0;
  readonly acls = new AclSet();
  readonly directories = new ReplicaDirectories();
  readonly tiers = new WritableTiers();
  readonly #brokerConfigs = new Map<number | null, Configs>();
  readonly #groupConfigs = new Map<string, Configs>();
  /**
   * The names that have a dot, as any other is its own key. As in Kafka, topics that one request creates may collide
   * with each other.
   */
  readonly #namesByCollisionKey = new Map<string, Set<string>>();

  brokerConfigs(nodeId: number | null): Configs {
    return this.#brokerConfigs.get(nodeId) ?? NO_CONFIGS;
  }

  groupConfigs(groupId: string): Configs {
    return this.#groupConfigs.get(groupId) ?? NO_CONFIGS;
  }

  configuredGroups(): Iterable<string> {
    return this.#groupConfigs.keys();
  }

  collidingName(name: string): string | undefined {
    const key = collisionKey(name);
    if (this.topicsByName.has(key)) return key;
    const [first] = this.#namesByCollisionKey.get(key) ?? [];
    return first;
  }

  /** The only way in which an image changes, live or in recovery. */
  apply(records: readonly MetadataRecord[]): MetadataDelta {
    const delta = { topicIds: new Set<Uuid>(), brokers: false, brokerConfigs: false };
    for (const record of records) {
      const topicId = this.#applyOne(record);
      if (topicId !== undefined) delta.topicIds.add(topicId);
      else if (record.type === "broker" || record.type === "broker-removed") delta.brokers = true;
      else if (record.type === "configs" && record.resource.kind === "broker") delta.brokerConfigs = true;
    }
    return delta;
  }

  /** Becomes, in place, the image that a snapshot describes. The delta names every old and new topic. */
  reset(snapshot: readonly MetadataRecord[]): MetadataDelta {
    const oldIds = [...this.topicsById.keys()];
    this.apply(oldIds.map((id) => ({ type: "topic-deleted", id })));
    this.clusterId = "";
    this.lastBrokerEpoch = 0;
    this.nextProducerId = 0;
    this.acls.clear();
    this.scramUsers.clear();
    this.quotas.clear();
    this.brokers.clear();
    this.tiers.clear();
    this.#brokerConfigs.clear();
    this.#groupConfigs.clear();
    return { topicIds: new Set([...oldIds, ...this.apply(snapshot).topicIds]), brokers: true, brokerConfigs: true };
  }

  /** Records that rebuild this image from an empty one. */
  *snapshot(): Generator<MetadataRecord> {
    yield { type: "cluster", clusterId: this.clusterId };
    yield { type: "producer-ids", nextProducerId: this.nextProducerId };
    yield { type: "broker-epochs", lastBrokerEpoch: this.lastBrokerEpoch };
    for (const acl of this.acls.candidates({})) yield { type: "acl", acl };
    for (const broker of this.brokers.values()) yield { type: "broker", broker };
    yield* this.scramUsers.snapshot();
    yield* this.quotas.records();
    for (const [nodeId, configs] of this.#brokerConfigs) {
      yield { type: "configs", resource: { kind: "broker", nodeId }, changes: [...configs] };
    }
    for (const [groupId, configs] of this.#groupConfigs) {
      yield { type: "configs", resource: { kind: "group", groupId }, changes: [...configs] };
    }
    for (const topic of this.topicsById.values()) yield* recordsOfTopic(topic);
    yield* this.directories.snapshot();
    yield* this.tiers.snapshot();
  }

  /** Returns the id of the topic that the record concerns, if any. */
  #applyOne(record: MetadataRecord): Uuid | undefined {
    if (isTierRecord(record)) {
      this.tiers.apply(record);
      return undefined;
    }
    switch (record.type) {
      case "cluster":
        this.clusterId = record.clusterId;
        return undefined;
      case "broker":
        this.brokers.set(record.broker.nodeId, record.broker);
        this.lastBrokerEpoch = Math.max(this.lastBrokerEpoch, record.broker.epoch);
        return undefined;
      case "scram-secret":
        this.scramUsers.secret = record.secret;
        return undefined;
      case "scram-credential":
        return this.scramUsers.apply(record);
      case "broker-removed":
        this.brokers.delete(record.nodeId);
        return undefined;
      case "broker-epochs":
        this.lastBrokerEpoch = record.lastBrokerEpoch;
        return undefined;
      case "acl":
        this.acls.add(record.acl);
        return undefined;
      case "acl-deleted":
        this.acls.delete(record.acl);
        return undefined;
      case "producer-ids":
        this.nextProducerId = record.nextProducerId;
        return undefined;
      case "topic": {
        const { id, name, runs } = record;
        this.#addName(name);
        return this.#put({ id, name, configs: NO_CONFIGS, partitions: withRuns([], runs) });
      }
      case "partitions": {
        const { id, name, configs, partitions } = this.#topic(record.topicId);
        this.directories.dropLeavers(id, record.runs);
        return this.#put({ id, name, configs, partitions: withRuns(partitions, record.runs) });
      }
      case "quota":
        this.quotas.apply(record);
        return undefined;
      case "placement":
        this.directories.apply(record);
        return this.#topic(record.topicId).id;
      case "topic-deleted": {
        const { id, name, partitions } = this.#topic(record.id);
        this.topicsById.delete(id);
        this.topicsByName.delete(name);
        this.#removeName(name);
        this.directories.forget(id);
        this.tiers.forget(id);
        this.partitionCount -= partitions.length;
        return id;
      }
      case "configs": {
        const { resource, changes } = record;
        if (resource.kind === "broker") {
          this.#brokerConfigs.set(resource.nodeId, withChanges(this.brokerConfigs(resource.nodeId), changes));
          return undefined;
        }
        if (resource.kind === "group") {
          const configs = withChanges(this.groupConfigs(resource.groupId), changes);
          if (configs.size === 0) this.#groupConfigs.delete(resource.groupId);
          else this.#groupConfigs.set(resource.groupId, configs);
          return undefined;
        }
        const { id, name, configs, partitions } = this.#topic(resource.id);
        const changed = withChanges(configs, changes);
        this.tiers.configure(id, changed);
        return this.#put({ id, name, configs: changed, partitions });
      }
    }
  }

  #topic(id: Uuid): TopicImage {
    const topic = this.topicsById.get(id);
    assert(topic !== undefined, "a record names a topic that exists");
    return topic;
  }

  #addName(name: string): void {
    if (!name.includes(".")) return;
    const key = collisionKey(name);
    entryOf(this.#namesByCollisionKey, key, () => new Set()).add(name);
  }

  #removeName(name: string): void {
    if (!name.includes(".")) return;
    const key = collisionKey(name);
    const names = this.#namesByCollisionKey.get(key)!;
    names.delete(name);
    if (names.size === 0) this.#namesByCollisionKey.delete(key);
  }

  #put(topic: TopicImage): Uuid {
    this.partitionCount += topic.partitions.length - (this.topicsById.get(topic.id)?.partitions.length ?? 0);
    this.topicsById.set(topic.id, topic);
    this.topicsByName.set(topic.name, topic);
    return topic.id;
  }
}

/** The records that bring such a topic into being. */
export function recordsOfTopic({ id, name, configs, partitions }: TopicImage): MetadataRecord[] {
  const records: MetadataRecord[] = [{ type: "topic", id, name, runs: runsOf(partitions) }];
  if (configs.size > 0) records.push({ type: "configs", resource: { kind: "topic", id }, changes: [...configs] });
  return records;
}

function withChanges(configs: Configs, changes: readonly [string, string | null][]): Configs {
  const changed = new Map(configs);
  for (const [name, value] of changes) {
    if (value === null) changed.delete(name);
    else changed.set(name, value);
  }
  return changed;
}
