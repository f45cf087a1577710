import type { Uuid } from "../base/uuid.ts";
import type { Partitions } from "../protocol/groups/assignor.ts";

export type { Partitions };

/** Partitions that a member has, each with the member epoch at which it got it (KIP-1251). */
export type Held = ReadonlyMap<Uuid, ReadonlyMap<number, number>>;

/** Partitions as messages list them. */
export type PartitionList = readonly { readonly topicId: Uuid; readonly partitions: readonly number[] }[];

export const NOTHING: ReadonlyMap<Uuid, never> = new Map<Uuid, never>();

export function listOf(partitions: Partitions | Held): { topicId: Uuid; partitions: readonly number[] }[] {
  return Array.from<[Uuid, readonly number[] | ReadonlyMap<number, number>], PartitionList[number]>(
    partitions,
    ([topicId, indexes]) => ({
      topicId,
      partitions: "get" in indexes ? [...indexes.keys()].sort((a, b) => a - b) : indexes,
    }),
  );
}

export function partitionsOf(list: PartitionList): Partitions {
  const filled = list.filter(({ partitions }) => partitions.length > 0);
  return new Map(filled.map(({ topicId, partitions }) => [topicId, partitions.toSorted((a, b) => a - b)]));
}

export function samePartitions(a: Partitions, b: Partitions): boolean {
  if (a.size !== b.size) return false;
  for (const [topicId, ours] of a) {
    const theirs = b.get(topicId);
    if (theirs?.length !== ours.length || ours.some((index, i) => theirs[i] !== index)) return false;
  }
  return true;
}

export function holdsAll(held: Held, list: PartitionList): boolean {
  return list.every(({ topicId, partitions }) => partitions.every((index) => held.get(topicId)?.has(index)));
}

export function holdsAny(held: Held, list: PartitionList): boolean {
  return list.some(({ topicId, partitions }) => partitions.some((index) => held.get(topicId)?.has(index)));
}

export function sameHeld(a: Held, b: Held): boolean {
  return a === b || (covers(a, b) && covers(b, a));
}

function covers(whole: Held, part: Held): boolean {
  for (const [topicId, byIndex] of part) {
    const ours = whole.get(topicId);
    if (ours !== byIndex) for (const index of byIndex.keys()) if (!ours?.has(index)) return false;
  }
  return true;
}

/** The partitions, all got at one epoch. */
export function heldSince(epoch: number, list: PartitionList): Held {
  return new Map(list.map(({ topicId, partitions }) => [topicId, new Map(partitions.map((index) => [index, epoch]))]));
}
