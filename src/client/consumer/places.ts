// Checks on the partitions, and the places in them, that a caller names.
import { invalidArgument } from "../errors.ts";
import type { SeekTarget, Start, TopicPartition } from "./types.ts";

export function checkTarget(target: SeekTarget): SeekTarget {
  return target === "committed" ? target : checkStart(target);
}

export function checkStart(start: Start): Start {
  if (start === "beginning" || start === "end") return start;
  const [[name, value] = [], ...others] = Object.entries(start ?? {});
  if ((name === "offset" || name === "timestampMs") && others.length === 0 && isCount(value)) return { ...start };
  throw invalidArgument(
    'A place in a partition is "beginning", "end", { offset } or { timestampMs }, with a whole number of 0 or more.',
  );
}

export function isCount(value: unknown): boolean {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

export function checkPartitions<T extends TopicPartition>(partitions: readonly T[]): readonly T[] {
  if (Array.isArray(partitions) && partitions.every((each) => isName(each?.topic) && isCount(each.partition))) {
    return partitions;
  }
  throw invalidArgument("Partitions are given as an array of { topic, partition }.");
}

export function isName(value: unknown): boolean {
  return typeof value === "string" && value !== "";
}
