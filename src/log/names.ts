// Kafka's names for a partition's directory and files.

export const INDEX_SUFFIXES = [".index", ".timeindex", ".txnindex"] as const;

export type SegmentSuffix = ".log" | (typeof INDEX_SUFFIXES)[number];

export function partitionDirectoryName(topic: string, partition: number): string {
  return `${topic}-${partition}`;
}

export function isPartitionDirectoryName(name: string): boolean {
  return /^.+-\d+$/.test(name);
}

export function splitPartitionDirectoryName(name: string): { topic: string; partition: number } {
  const dash = name.lastIndexOf("-");
  return { topic: name.slice(0, dash), partition: Number(name.slice(dash + 1)) };
}

export function segmentFileName(baseOffset: number, suffix: SegmentSuffix): string {
  return String(baseOffset).padStart(20, "0") + suffix;
}

/** Where compaction writes a segment's next revision. */
export function swapFileName(baseOffset: number, revision: number): string {
  return `${segmentFileName(baseOffset, ".log")}.${revision}.swap`;
}

/** The base offset of the segment that a file belongs to, if it belongs to one. */
export function baseOffsetIn(name: string): number | undefined {
  return /^\d{20}\./.test(name) ? Number(name.slice(0, 20)) : undefined;
}

/** The base offsets of the segments among these file names, ascending. */
export function segmentBaseOffsets(names: readonly string[]): number[] {
  return names
    .filter((name) => /^\d{20}\.log$/.test(name))
    .map((name) => Number(name.slice(0, 20)))
    .sort((a, b) => a - b);
}
