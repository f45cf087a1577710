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
  return partitions.map((it, at) => {
    const marks = { start: starts[at]!.offset, end: ends[at]!.offset, timed: timed[at]?.offset };
    return moveOf(it, before.get(keyOf(it)) ?? null, marks, to);
  });
}

/** `timed` is where a target that is a time was found. By default, at the end. */
export function moveOf(
  { topic, partition }: TopicPartition,
  previous: number | null,
  { start, end, timed = end }: { start: number; end: number; timed?: number },
  to: ResetTarget,
): OffsetMove {
  let wanted: number;
  if (typeof to === "string") wanted = to === "earliest" ? start : end;
  else if ("offset" in to) wanted = to.offset;
  else if ("timestampMs" in to) wanted = timed;
  else if (previous !== null) wanted = previous + to.shiftBy;
  else
    throw new TailraceError(
      "INVALID_STATE",
      `The group has no offset to shift in ${topic}:${partition}; choose another target.`,
    );
  const offset = Math.min(end, Math.max(start, wanted));
  return { topic, partition, previous, offset, lag: end - offset, isClamped: offset !== wanted };
}
