// Plans for moving replicas: pure functions of the brokers and the partitions.
import { Layout, type PlannedBroker, type PlannedPartition } from "./layout.ts";
import { evenLeaders, hasChanged } from "./leaders.ts";
import { evenReplicas, spreadOverRacks, successorOf } from "./replicas.ts";

export interface Move {
  readonly topic: string;
  readonly partition: number;
  readonly from: readonly number[];
  readonly to: readonly number[];
  /** The partition's size for each new replica. */
  readonly copyBytes: number;
}

/** Spreads each partition over the racks, then evens out the brokers' counts of replicas, then of preferred leaders. */
export function planRebalance(brokers: readonly PlannedBroker[], partitions: readonly PlannedPartition[]): Move[] {
  const layout = new Layout(brokers, partitions, []);
  for (const draft of layout.drafts) spreadOverRacks(layout, draft);
  evenReplicas(layout, false);
  evenLeaders(layout, layout.drafts);
  return movesOf(layout);
}

/**
 * Moves the replicas of the leaving brokers, and no others. Where every remaining broker has the partition already,
 * it ends with fewer replicas: the caller decides whether that will do.
 */
export function planDrain(
  brokers: readonly PlannedBroker[],
  partitions: readonly PlannedPartition[],
  leaving: readonly number[],
): Move[] {
  const layout = new Layout(brokers, partitions, leaving);
  for (const draft of layout.drafts) {
    for (const nodeId of draft.before.replicas) {
      if (leaving.includes(nodeId)) layout.replace(draft, nodeId, successorOf(layout, draft, nodeId));
    }
  }
  evenReplicas(layout, true);
  evenLeaders(layout, layout.drafts.filter(hasChanged));
  return movesOf(layout);
}

function movesOf(layout: Layout): Move[] {
  return layout.drafts.filter(hasChanged).map(({ before, replicas: to }) => {
    const { topic, partition, replicas: from, sizeBytes } = before;
    return { topic, partition, from, to, copyBytes: sizeBytes * to.filter((nodeId) => !from.includes(nodeId)).length };
  });
}
