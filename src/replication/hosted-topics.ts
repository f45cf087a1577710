import { type Uuid, ZERO_UUID } from "../base/uuid.ts";
import type { LogId } from "../log/directory/partition-directory.ts";
import type { TopicImage } from "../metadata/image.ts";
import type { Partition } from "./partition.ts";
import { Traffic } from "./traffic.ts";

export interface HostedTopic {
  image: TopicImage;
  /** By index; a hole where this broker has no replica, or its replica is offline or about to be made. */
  readonly partitions: (Partition | undefined)[];
  /** By index: the directories that the metadata has named for this broker's replicas. */
  readonly directoryIds: (Uuid | undefined)[];
  readonly traffic: Traffic;
}

/** Every topic of the cluster, with this broker's replicas of it. */
export class HostedTopics {
  readonly byId = new Map<Uuid, HostedTopic>();
  readonly #byName = new Map<string, HostedTopic>();
  readonly #deletedTraffic = new Traffic();

  /** By id where a request gives one, and otherwise by name. */
  find(name: string, id: Uuid = ZERO_UUID): HostedTopic | undefined {
    return id === ZERO_UUID ? this.#byName.get(name) : this.byId.get(id);
  }

  partition({ topicId, partition }: Pick<LogId, "topicId" | "partition">): Partition | undefined {
    return this.byId.get(topicId)?.partitions[partition];
  }

  add(image: TopicImage, directoryIds: readonly (Uuid | undefined)[] = []): HostedTopic {
    const partitions = image.partitions.map(() => undefined);
    const topic = { image, partitions, directoryIds: [...directoryIds], traffic: new Traffic() };
    this.byId.set(image.id, topic);
    this.#byName.set(image.name, topic);
    return topic;
  }

  /** Of all topics, deleted ones too, so that it never falls. */
  traffic(): Traffic {
    const total = new Traffic();
    total.add(this.#deletedTraffic);
    for (const { traffic } of this.byId.values()) total.add(traffic);
    return total;
  }

  delete({ image, traffic }: HostedTopic): void {
    this.#deletedTraffic.add(traffic);
    this.byId.delete(image.id);
    this.#byName.delete(image.name);
  }

  forEachPartition(visit: (partition: Partition) => void): void {
    for (const { partitions } of this.byId.values()) {
      for (const partition of partitions) if (partition !== undefined) visit(partition);
    }
  }
}
