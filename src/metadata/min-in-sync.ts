import type { TopicSettings } from "../config/topic-settings.ts";
import type { PartitionImage } from "./records.ts";

/**
 * The fewest in-sync replicas with which a partition commits. Replicas that a reassignment is adding do not count
 * until it completes, so that a partition that grows does not stall while they catch up.
 */
export function minInSync(
  settings: Pick<TopicSettings, "min.insync.replicas">,
  { replicas, adding }: Pick<PartitionImage, "replicas" | "adding">,
): number {
  const count = Math.max(1, replicas.length - adding.length);
  return Math.min(count, settings["min.insync.replicas"] ?? (count >= 3 ? 2 : 1));
}
