import type { Access } from "../security/acl/access.ts";
import { listTopics, type PartitionSet } from "../transactions/partition-set.ts";

/** A transaction's partitions, without the topics that the caller may not describe. */
export function visibleTopics(
  partitions: PartitionSet,
  access: Access<"describe topic">,
): { topic: string; partitions: number[] }[] {
  return listTopics(partitions)
    .filter(({ name }) => access.holds("describe topic", name))
    .map(({ name, partitions }) => ({ topic: name, partitions }));
}
