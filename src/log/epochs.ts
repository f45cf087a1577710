import {
  BATCH_HEADER_BYTES,
  baseOffsetOf,
  batchSizeOf,
  lastOffsetOf,
  leaderEpochOf,
} from "../protocol/records/batch.ts";
import { looksLikeBatch } from "./segment/batch-scan.ts";
import type { PartitionDirectory } from "./directory/partition-directory.ts";
import type { EpochStart } from "./checkpoint/saved-state.ts";

/** Where each leader epoch's records start in a log (KIP-101). An epoch in which nothing was written has no entry. */
export class Epochs {
  /** Ascending in both fields. */
  readonly starts: EpochStart[];
  #changed = false;
  /** The last of `starts`, or -1. It spares most appends a look at the list. */
  latest: number;

  constructor(saved: EpochStart[]) {
    this.starts = saved;
    this.latest = saved.at(-1)?.epoch ?? -1;
  }

  /** Takes note of a batch that is now in the log. Epochs never fall, so an earlier, higher one came from damage. */
  add(epoch: number, baseOffset: number): void {
    if (epoch === this.latest) return;
    this.latest = epoch;
    const { starts } = this;
    while (starts.length > 0 && starts.at(-1)!.epoch > epoch) starts.pop();
    // One that starts here has had all its records deleted.
    if (starts.at(-1)?.startOffset === baseOffset) starts.pop();
    if (starts.at(-1)?.epoch !== epoch) starts.push({ epoch, startOffset: baseOffset });
    this.#changed = true;
  }

  /** Follows the log's start offset. */
  startAt(startOffset: number): void {
    const index = this.starts.findLastIndex((start) => start.startOffset <= startOffset);
    if (index < 0) return;
    this.starts.splice(0, index + 1, { epoch: this.starts[index]!.epoch, startOffset });
    this.#changed = true;
  }

  /** Forgets the epochs that start at the offset or after it. */
  endAt(endOffset: number): void {
    const { starts } = this;
    const keptCount = starts.findIndex((start) => start.startOffset >= endOffset);
    if (keptCount < 0) return;
    starts.length = keptCount;
    this.latest = starts.at(-1)?.epoch ?? -1;
    this.#changed = true;
  }

  /** The epoch in which the offset was written. */
  epochAt(offset: number): number | undefined {
    return this.starts.findLast((start) => start.startOffset <= offset)?.epoch;
  }

  /** The newest epoch with records that is not above the given one, and where its records end (KIP-279). */
  endOf(epoch: number, logEndOffset: number): { epoch: number; endOffset: number } {
    const index = this.starts.findLastIndex((start) => start.epoch <= epoch);
    return {
      epoch: this.starts[index]?.epoch ?? epoch,
      endOffset: this.starts[index + 1]?.startOffset ?? logEndOffset,
    };
  }

  /** Has the next `save` write the file. */
  markChanged(): void {
    this.#changed = this.starts.length > 0;
  }

  /** Kafka's file, for its tools. Start-up takes the epochs from our checkpoint. */
  save(directory: Pick<PartitionDirectory, "writeDerived">): void {
    if (!this.#changed) return;
    const lines = [0, this.starts.length, ...this.starts.map((start) => `${start.epoch} ${start.startOffset}`)];
    directory.writeDerived("leader-epoch-checkpoint", `${lines.join("\n")}\n`);
    this.#changed = false;
  }
}

/** The checksum does not cover the leader epoch, so a change of epoch needs the next batch to bear it out. */
export function hasLikelyEpoch(bytes: Uint8Array, at: number, lastEpoch: number): boolean {
  const epoch = leaderEpochOf(bytes, at);
  if (epoch === lastEpoch) return true;
  const nextAt = at + batchSizeOf(bytes, at);
  const hasNext =
    nextAt + BATCH_HEADER_BYTES <= bytes.length &&
    looksLikeBatch(bytes, nextAt, Infinity) &&
    baseOffsetOf(bytes, nextAt) === lastOffsetOf(bytes, at) + 1;
  if (!hasNext) return epoch > lastEpoch;
  const nextEpoch = leaderEpochOf(bytes, nextAt);
  // A next epoch below the last one is itself the odd one, and says nothing against a rise.
  return nextEpoch === epoch || (epoch > lastEpoch && (nextEpoch > epoch || nextEpoch < lastEpoch));
}
