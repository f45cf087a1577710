import { entryOf } from "../../base/maps.ts";
import type { TopicPartition } from "../consumer/types.ts";
import { integerOption } from "../settings.ts";

export type { TopicPartition };

/** For maps and for messages. A topic's name has no colon. */
export function keyOf({ topic, partition }: TopicPartition): string {
  return `${topic}:${partition}`;
}

export function comparePartitions(a: TopicPartition, b: TopicPartition): number {
  return compareText(a.topic, b.topic) || a.partition - b.partition;
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** A number that must be given. The encoder would write anything else as some other number. */
export function wholeNumber(name: string, value: number, max?: number): number {
  return integerOption(name, value ?? NaN, 0, 0, max);
}

/** Nests partitions under their topics, as requests have them. */
export function byTopic<T extends TopicPartition, Entry>(
  items: readonly T[],
  entry: (item: T) => Entry,
): { name: string; partitions: Entry[] }[] {
  const topics = new Map<string, Entry[]>();
  for (const item of items) {
    wholeNumber("partition", item.partition);
    entryOf(topics, item.topic, () => []).push(entry(item));
  }
  return [...topics].map(([name, partitions]) => ({ name, partitions }));
}

/** The other way, for responses. */
export function flatten<Entry extends { partitionIndex: number }>(
  topics: readonly { name: string; partitions: readonly Entry[] }[],
): (Entry & TopicPartition)[] {
  return topics.flatMap(({ name, partitions }) =>
    partitions.map((entry) => ({ ...entry, topic: name, partition: entry.partitionIndex })),
  );
}
