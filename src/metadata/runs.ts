import type { PartitionImage, PartitionRun } from "./records.ts";

/** Groups partitions that are numbered from `first` on. */
export function runsOf(partitions: readonly PartitionImage[], first = 0): PartitionRun[] {
  const runs: { first: number; count: number; state: PartitionImage }[] = [];
  partitions.forEach((state, i) => {
    const last = runs.at(-1);
    if (last !== undefined && isSameState(last.state, state)) last.count++;
    else runs.push({ first: first + i, count: 1, state });
  });
  return runs;
}

/** A copy of the partitions with the runs laid over them. */
export function withRuns(partitions: readonly PartitionImage[], runs: readonly PartitionRun[]): PartitionImage[] {
  const changed = partitions.slice();
  for (const { first, count, state } of runs) {
    for (let index = first; index < first + count; index++) changed[index] = state;
  }
  return changed;
}

export function isSameState(a: PartitionImage, b: PartitionImage): boolean {
  return (
    a === b ||
    (a.leader === b.leader &&
      a.leaderEpoch === b.leaderEpoch &&
      a.partitionEpoch === b.partitionEpoch &&
      a.lastLeader === b.lastLeader &&
      isSameList(a.replicas, b.replicas) &&
      isSameList(a.isr, b.isr) &&
      isSameList(a.elr, b.elr) &&
      isSameList(a.adding, b.adding) &&
      isSameList(a.removing, b.removing))
  );
}

export function isSameList(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((nodeId, i) => nodeId === b[i]);
}
