import { tally } from "../../base/maps.ts";
import type { LiveConfig } from "../../config/live-config.ts";
import type { PartitionImage, TopicImage } from "../../metadata/image.ts";
import { minInSync } from "../../metadata/min-in-sync.ts";
import { NO_LEADER } from "../../metadata/records.ts";

/** How a topic's partitions stand, by the metadata alone. */
export interface Standing {
  offline: number;
  underReplicated: number;
  /** Counts of partitions by broker. */
  readonly leaders: Map<number, number>;
  readonly replicas: Map<number, number>;
}

/** A topic's image is never modified. */
const standings = new WeakMap<TopicImage["partitions"], Standing>();

export function standingOf({ partitions }: TopicImage): Standing {
  let standing = standings.get(partitions);
  if (standing !== undefined) return standing;
  standing = { offline: 0, underReplicated: 0, leaders: new Map(), replicas: new Map() };
  for (const state of partitions) {
    if (state.leader === NO_LEADER) standing.offline++;
    else tally(standing.leaders, state.leader, 1);
    if (isUnderReplicated(state)) standing.underReplicated++;
    for (const nodeId of state.replicas) tally(standing.replicas, nodeId, 1);
  }
  standings.set(partitions, standing);
  return standing;
}

/** As in Kafka, it has a leader, and replicas that a reassignment is adding do not count. */
export function isUnderReplicated({ leader, isr, replicas, adding }: PartitionImage): boolean {
  return leader !== NO_LEADER && isr.length < replicas.length - adding.length;
}

export function countUnderMinInSync(topic: TopicImage, config: LiveConfig): number {
  if (standingOf(topic).underReplicated === 0) return 0;
  const settings = config.topic(topic.configs);
  return topic.partitions.filter((it) => it.leader !== NO_LEADER && it.isr.length < minInSync(settings, it)).length;
}
