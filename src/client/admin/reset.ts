import { TailraceError } from "../errors.ts";
import type { Admin } from "./admin.ts";
import type { CallOptions } from "./asking.ts";
import type { OffsetTarget, PartitionOffset } from "./offsets.ts";
import { keyOf, type TopicPartition } from "./partitions.ts";

export type ResetTarget = OffsetTarget | { readonly offset: number } | { readonly shiftBy: number };

export interface OffsetMove extends PartitionOffset {
  readonly previous: number | null;
  /** After the move. */
  readonly lag: number;
  /** What was asked for is outside the log, so this is its nearest end. */
  readonly isClamped: boolean;
}

/** Where a group with those committed offsets would go on after a reset. It changes nothing. */
export async function planReset(
  admin: Admin,
  partitions: readonly TopicPartition[],
  committed: readonly PartitionOffset[],
  to: ResetTarget,
  options: CallOptions = {},
): Promise<OffsetMove[]> {
  const [starts, ends, timed] = await Promise.all([
    admin.listOffsets(partitions, "earliest", options),
    admin.listOffsets(partitions, "latest", options),
    typeof to === "object" && "timestampMs" in to ? admin.listOffsets(partitions, to, options) : [],
  ]);
  const before = new Map(committed.map((it) => [keyOf(it), it.offset]));
  const wantedIn = (at: number, previous: number | null): number => {
    if (typeof to === "string") return (to === "earliest" ? starts : ends)[at]!.offset;
    if ("offset" in to) return to.offset;
    if ("timestampMs" in to) return timed[at]!.offset;
    if (previous !== null) return previous + to.shiftBy;
    throw new TailraceError(
      "INVALID_STATE",
      `The group has no offset to shift in ${keyOf(partitions[at]!)}; choose another target.`,
    );
  };
  return partitions.map(({ topic, partition }, at) => {
    const [start, end] = [starts[at]!.offset, ends[at]!.offset];
    const previous = before.get(keyOf({ topic, partition })) ?? null;
    const wanted = wantedIn(at, previous);
    const offset = Math.min(end, Math.max(start, wanted));
    return { topic, partition, previous, offset, lag: end - offset, isClamped: offset !== wanted };
  });
}
