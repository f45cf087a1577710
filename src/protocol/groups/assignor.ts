import type { Uuid } from "../../base/uuid.ts";

/** Some partitions: ascending indexes by topic, and no topic without any. */
export type Partitions = ReadonlyMap<Uuid, readonly number[]>;

export interface Topic {
  /** In a classic group, where members do the assigning, its name. */
  readonly id: Uuid;
  readonly partitionCount: number;
}

export interface Subscriber {
  readonly memberId: string;
  readonly instanceId: string | null;
  /** One topic is always one object. Members that subscribe alike should share the array, which saves time. */
  readonly topics: readonly Topic[];
  /** Its last target, which may name partitions that it can no longer have. */
  readonly current: Partitions;
}

/** Gives each partition of every subscribed topic to one of its subscribers. The result is in the members' order. */
export type Assignor = (members: readonly Subscriber[]) => Partitions[];
