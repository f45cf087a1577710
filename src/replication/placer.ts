import type { Steps } from "../base/steps.ts";
import type { Uuid } from "../base/uuid.ts";
import { partitionDirectoryName } from "../log/names.ts";
import type { Stores } from "../log/stores.ts";
import type { MetadataImage } from "../metadata/image.ts";
import type { MetadataRecord } from "../metadata/records.ts";
import { placementRecords } from "../metadata/replica-directories.ts";

const MAX_WISHES = 10_000;

/** Chooses the data directory of each of this broker's new replicas. */
export class Placer {
  readonly #image: MetadataImage;
  readonly #nodeId: number;
  readonly #stores: Stores;
  readonly #wishes = new Map<string, Uuid>();

  constructor(image: MetadataImage, nodeId: number, stores: Stores) {
    this.#image = image;
    this.#nodeId = nodeId;
    this.#stores = stores;
  }

  /** As in Kafka, a move that is asked for before the partition is made says where to make it. */
  wish(topic: string, partition: number, directoryId: Uuid): void {
    if (this.#wishes.size >= MAX_WISHES) this.#wishes.delete(this.#wishes.keys().next().value!);
    this.#wishes.set(partitionDirectoryName(topic, partition), directoryId);
  }

  /** Call once the partition is made. */
  forgetWish(topic: string, partition: number): void {
    if (this.#wishes.size > 0) this.#wishes.delete(partitionDirectoryName(topic, partition));
  }

  /** Places the replicas that the records bring. */
  *place(records: Iterable<MetadataRecord>): Steps<MetadataRecord[]> {
    const deal = this.dealer();
    const placements: MetadataRecord[] = [];
    for (const record of records) {
      if (record.type !== "topic" && record.type !== "partitions") continue;
      const topicId = record.type === "topic" ? record.id : record.topicId;
      const name = record.type === "topic" ? record.name : this.#image.topicsById.get(topicId)!.name;
      const known = this.#image.directories.of(topicId, this.#nodeId);
      const indexes: number[] = [];
      for (const { first, count, state } of record.runs) {
        if (!state.replicas.includes(this.#nodeId)) continue;
        for (let index = first; index < first + count; index++) if (known[index] === undefined) indexes.push(index);
      }
      placements.push(...deal(topicId, name, indexes));
      yield;
    }
    return placements;
  }

  /** Returns a function that places partitions of a topic, given ascending, and counts those that it placed before. */
  dealer(): (topicId: Uuid, name: string, indexes: readonly number[]) => MetadataRecord[] {
    let deal: (() => Uuid | undefined) | undefined;
    return (topicId, name, indexes) =>
      placementRecords(
        topicId,
        this.#nodeId,
        indexes.map((index) => [index, this.#wished(name, index) ?? (deal ??= this.#stores.dealer())()]),
      );
  }

  #wished(topic: string, partition: number): Uuid | undefined {
    if (this.#wishes.size === 0) return undefined;
    return this.#stores.byId(this.#wishes.get(partitionDirectoryName(topic, partition)))?.id;
  }
}
