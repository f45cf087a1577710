import { entryOf, tally } from "../../../base/maps.ts";

export interface PlannedBroker {
  readonly nodeId: number;
  /** Brokers without one count as one rack. */
  readonly rack: string | null;
  /** A fenced broker keeps what it has, and gets nothing. */
  readonly isFenced: boolean;
}

export interface PlannedPartition {
  readonly topic: string;
  readonly partition: number;
  /** The first is the preferred leader. */
  readonly replicas: readonly number[];
  readonly sizeBytes: number;
}

/** A partition, and where the plan so far has put it. */
export interface Draft {
  readonly before: PlannedPartition;
  readonly replicas: number[];
}

/** Which broker holds what, while a plan is made. */
export class Layout {
  readonly drafts: readonly Draft[];
  /** The brokers that may be given replicas. */
  readonly targets: readonly number[];
  readonly #racks: ReadonlyMap<number, string | null>;
  readonly #held = new Map<number, Set<Draft>>();
  readonly #heldByTopic = new Map<string, Map<number, number>>();

  constructor(brokers: readonly PlannedBroker[], partitions: readonly PlannedPartition[], leaving: readonly number[]) {
    this.#racks = new Map(brokers.map(({ nodeId, rack }) => [nodeId, rack]));
    this.targets = brokers
      .filter(({ nodeId, isFenced }) => !isFenced && !leaving.includes(nodeId))
      .map(({ nodeId }) => nodeId)
      .sort((a, b) => a - b);
    this.drafts = partitions.map((before) => ({ before, replicas: [...before.replicas] }));
    for (const draft of this.drafts) for (const nodeId of draft.replicas) this.#count(draft, nodeId, 1);
  }

  heldBy(nodeId: number): Set<Draft> {
    return entryOf(this.#held, nodeId, () => new Set());
  }

  /** How many replicas of the topic each broker has. */
  spreadOf(topic: string): Map<number, number> {
    return entryOf(this.#heldByTopic, topic, () => new Map());
  }

  /** How many replicas would share a rack with `nodeId`, if it took the place of `replaced`. */
  crowding({ replicas }: Draft, replaced: number, nodeId: number): number {
    const rack = this.#racks.get(nodeId);
    return replicas.filter((other) => other !== replaced && this.#racks.get(other) === rack).length;
  }

  /** The newcomer takes the same place in the order. With none, the partition has one replica fewer. */
  replace(draft: Draft, from: number, to: number | undefined): void {
    draft.replicas.splice(draft.replicas.indexOf(from), 1, ...(to === undefined ? [] : [to]));
    this.#count(draft, from, -1);
    if (to !== undefined) this.#count(draft, to, 1);
  }

  #count(draft: Draft, nodeId: number, change: 1 | -1): void {
    if (change === 1) this.heldBy(nodeId).add(draft);
    else this.heldBy(nodeId).delete(draft);
    tally(this.spreadOf(draft.before.topic), nodeId, change);
  }
}
