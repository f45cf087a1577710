import type { PartitionImage, PartitionRun } from "./records.ts";

/** How many of the latest states a new object is compared with, in case it is their equal. */
const LOOK_BACK = 12;

/** Numbers states from 0 as they come. Equal ones mostly get one number, and always if they are one object. */
export class DistinctStates {
  readonly #states: PartitionImage[] = [];
  readonly #numbers = new Map<PartitionImage, number>();

  get size(): number {
    return this.#states.length;
  }

  numberOf(state: PartitionImage): number {
    let number = this.#numbers.get(state);
    if (number === undefined) this.#numbers.set(state, (number = this.#equalOf(state) ?? this.#states.push(state) - 1));
    return number;
  }

  #equalOf(state: PartitionImage): number | undefined {
    for (let number = this.size - 1; number >= Math.max(0, this.size - LOOK_BACK); number--) {
      if (isSameState(this.#states[number]!, state)) return number;
    }
    return undefined;
  }
}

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
