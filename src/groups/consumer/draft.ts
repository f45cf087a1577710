import { Refusal } from "../../protocol/errors.ts";
import type { ConsumerRecord, GroupRecord } from "../records.ts";
import type { GroupDecision, GroupWorld } from "../world.ts";
import type { ConsumerGroup } from "./group.ts";

/** A decision in the making. Each step sees what the steps before it wrote. */
export interface Draft {
  readonly world: GroupWorld;
  readonly group: ConsumerGroup;
  /** Why the group needs a new assignment, once a step has found that it does. */
  rebalanceReason: string | undefined;
  readonly written: readonly GroupRecord[];
  readonly write: (record: GroupRecord) => void;
}

/** Runs the steps, and leaves the group as it was: it changes only if the records are stored. A refusal has none. */
export function decide<T>(world: GroupWorld, group: ConsumerGroup, steps: (draft: Draft) => T): GroupDecision<T> {
  const records: GroupRecord[] = [];
  const undo: ConsumerRecord[] = [];
  const write = (record: GroupRecord): void => {
    records.push(record);
    if (record.type !== "classic" && record.type !== "offset") undo.push(group.apply(record));
  };
  const result = steps({ world, group, rebalanceReason: undefined, written: records, write });
  for (const record of undo.reverse()) group.apply(record);
  return result instanceof Refusal ? { result } : { records, result };
}
