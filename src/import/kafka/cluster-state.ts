import { entryOf } from "../../base/maps.ts";
import type { Uuid } from "../../base/uuid.ts";
import { ResourceType } from "../../protocol/config-codes.ts";
import { MalformedError } from "../../protocol/reader.ts";
import { type Fields, type KraftRecord, LEADER_UNCHANGED } from "./metadata-records.ts";

type Change = Exclude<KraftRecord, { type: "begin" | "end" | "abort" }>;

export interface KafkaTopic {
  readonly id: Uuid;
  readonly name: string;
  readonly partitions: Fields<"partition">[];
}

/** A Kafka cluster as its metadata records describe it. */
export class ClusterState {
  readonly topics = new Map<Uuid, KafkaTopic>();
  readonly acls = new Map<Uuid, Fields<"acl">>();
  readonly credentials = new Map<string, Fields<"scram">>();
  readonly quotas = new Map<string, Fields<"quota">>();
  /** Each token's owner. */
  readonly tokens = new Map<string, string>();
  readonly unknownTypes = new Set<number>();
  nextProducerId = 0;
  readonly #settings = new Map<number, Map<string, Map<string, string>>>();
  /** The records of a transaction, which count once it has ended (KIP-868). */
  #pending: Change[] | undefined;

  /** By the resource's name. */
  settingsOf(resourceType: number): Map<string, Map<string, string>> {
    return entryOf(this.#settings, resourceType, () => new Map());
  }

  /** Throws `MalformedError`. */
  apply(record: KraftRecord): void {
    if (record.type === "begin") this.#pending = [];
    else if (record.type === "abort") this.#pending = undefined;
    else if (record.type === "end") {
      for (const held of this.#pending ?? []) this.#change(held);
      this.#pending = undefined;
    } else if (this.#pending === undefined) this.#change(record);
    else this.#pending.push(record);
  }

  #change(record: Change): void {
    switch (record.type) {
      case "topic":
        return void this.topics.set(record.id, { id: record.id, name: record.name, partitions: [] });
      case "topicRemoved":
        this.settingsOf(ResourceType.TOPIC).delete(this.#topic(record.id).name);
        return void this.topics.delete(record.id);
      case "partition":
        return void (this.#topic(record.topicId).partitions[record.index] = record);
      case "partitionChange":
        return this.#changePartition(record);
      case "elrCleared":
        for (const { name, partitions } of this.topics.values()) {
          if (record.topic === "" || record.topic === name)
            partitions.forEach((it) => (it.elr = it.lastKnownElr = null));
        }
        return;
      case "config": {
        const settings = entryOf(
          this.settingsOf(record.resourceType),
          record.resourceName,
          () => new Map<string, string>(),
        );
        if (record.value === null) settings.delete(record.name);
        else settings.set(record.name, record.value);
        return;
      }
      case "producerIds":
        return void (this.nextProducerId = record.nextProducerId);
      case "acl":
        return void this.acls.set(record.id, record);
      case "aclRemoved":
        return void this.acls.delete(record.id);
      case "scram":
        return void this.credentials.set(`${record.mechanism} ${record.user}`, record);
      case "scramRemoved":
        return void this.credentials.delete(`${record.mechanism} ${record.user}`);
      case "quota": {
        const key = JSON.stringify([record.key, ...record.entity.map((part) => JSON.stringify(part)).sort()]);
        if (record.remove) this.quotas.delete(key);
        else this.quotas.set(key, record);
        return;
      }
      case "token":
        return void this.tokens.set(record.id, record.owner);
      case "tokenRemoved":
        return void this.tokens.delete(record.id);
      case "unknown":
        return void this.unknownTypes.add(record.number);
    }
  }

  #changePartition({ topicId, index, leader, isr, replicas, elr, lastKnownElr }: Fields<"partitionChange">): void {
    const partition = this.#topic(topicId).partitions[index];
    if (partition === undefined) throw new MalformedError("a record changes a partition that does not exist");
    partition.isr = isr ?? partition.isr;
    partition.replicas = replicas ?? partition.replicas;
    partition.elr = elr ?? partition.elr;
    partition.lastKnownElr = lastKnownElr ?? partition.lastKnownElr;
    if (leader === LEADER_UNCHANGED) return;
    partition.leader = leader;
    partition.leaderEpoch++;
  }

  #topic(id: Uuid): KafkaTopic {
    const topic = this.topics.get(id);
    if (topic === undefined) throw new MalformedError("a record names a topic that does not exist");
    return topic;
  }
}
