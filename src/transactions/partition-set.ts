/** Partition indexes by topic name. */
export type PartitionSet = ReadonlyMap<string, ReadonlySet<number>>;

export const NO_PARTITIONS: PartitionSet = new Map();

export function addPartition(set: Map<string, Set<number>>, topic: string, index: number): void {
  const indexes = set.get(topic);
  if (indexes === undefined) set.set(topic, new Set<number>().add(index));
  else indexes.add(index);
}

/** Returns the same set if it has them all. */
export function withPartitions(set: PartitionSet, added: PartitionSet): PartitionSet {
  if (set.size === 0) return added;
  let union: Map<string, ReadonlySet<number>> | undefined;
  for (const [topic, indexes] of added) {
    const known = set.get(topic) ?? new Set();
    const missing = [...indexes].filter((index) => !known.has(index));
    if (missing.length > 0) (union ??= new Map(set)).set(topic, new Set([...known, ...missing]));
  }
  return union ?? set;
}

export function partitionSetOf(topics: readonly { name: string; partitions: readonly number[] }[]): PartitionSet {
  const set = new Map<string, Set<number>>();
  for (const { name, partitions } of topics) for (const index of partitions) addPartition(set, name, index);
  return set;
}

export function listTopics(set: PartitionSet): { name: string; partitions: number[] }[] {
  const topics = [];
  for (const [name, indexes] of set) topics.push({ name, partitions: [...indexes] });
  return topics;
}
