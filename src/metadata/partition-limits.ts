import { Errors, Refusal } from "../protocol/errors.ts";

/** Kafka's bound on the partitions that one request adds, over all its topics. */
export const MAX_PARTITIONS_PER_REQUEST = 10_000;

/** Takes the number that the request would add to each topic. A refusal applies to the whole request. */
export function checkRequestTotal(counts: readonly number[]): Refusal | undefined {
  const total = counts.reduce((sum, count) => sum + Math.max(0, count), 0);
  if (total <= MAX_PARTITIONS_PER_REQUEST) return undefined;
  return new Refusal(
    Errors.POLICY_VIOLATION,
    `The request adds ${total} partitions, and one request may add ${MAX_PARTITIONS_PER_REQUEST}.`,
  );
}

export function checkClusterTotal(total: number, maxPartitions: number): Refusal | undefined {
  if (total <= maxPartitions) return undefined;
  return new Refusal(
    Errors.POLICY_VIOLATION,
    `The cluster would have ${total} partitions, and max.partitions is ${maxPartitions}.`,
  );
}
