// The batches whose headers stay, if need be with no records, because state is rebuilt from them: by a replica that
// copies the compacted log, and by one that cuts its own.
import { countBefore } from "../base/search.ts";
import { baseOffsetOf, isControl, lastOffsetOf, producerIdOf } from "../protocol/records/batch.ts";
import type { Partition } from "../replication/partition.ts";

export interface AnchorList {
  /** An offset in each. */
  readonly offsets: Float64Array;
  /** The producers whose last batch is above the high watermark. A cut would make an earlier one the last. */
  readonly unsettledIds: Float64Array;
}

export function listAnchors({ log, state, highWatermark }: Partition): AnchorList {
  const isReplicated = state.replicas.length > 1;
  // Where an epoch starts is where a replica that missed it diverges (KIP-101).
  const offsets = isReplicated ? log.epochs.starts.map(({ startOffset }) => startOffset) : [];
  const unsettledIds = [];
  for (const { id, batches, lastOffset } of log.producers.all()) {
    if (isReplicated) offsets.push(lastOffset, ...batches.map(({ baseOffset }) => baseOffset));
    else offsets.push(batches.at(-1)?.baseOffset ?? lastOffset);
    if (lastOffset >= highWatermark.offset) unsettledIds.push(id);
  }
  return { offsets: Float64Array.from(offsets), unsettledIds: Float64Array.from(unsettledIds) };
}

const NOT_SEEN = -1;

export class Anchors {
  #offsets: Float64Array;
  /** By unsettled producer, the offsets of its last mapped batch of records and of its last mapped marker. */
  readonly #lastSeen = new Map<number, [number, number]>();

  constructor({ offsets, unsettledIds }: AnchorList) {
    this.#offsets = offsets;
    for (const id of unsettledIds) this.#lastSeen.set(id, [NOT_SEEN, NOT_SEEN]);
  }

  mapped(batch: Uint8Array): void {
    const lastSeen = this.#lastSeenFor(batch);
    if (lastSeen !== undefined) lastSeen[Number(isControl(batch))] = baseOffsetOf(batch);
  }

  /** Ends the mapping. */
  seal(): void {
    this.#offsets = Float64Array.from([...this.#offsets, ...[...this.#lastSeen.values()].flat()]).sort();
  }

  /** Where the mapping met none of an unsettled producer's batches, any earlier one may be its last. */
  includes(batch: Uint8Array): boolean {
    if (this.#lastSeenFor(batch)?.[Number(isControl(batch))] === NOT_SEEN) return true;
    return this.hasBetween(baseOffsetOf(batch), lastOffsetOf(batch) + 1);
  }

  /** For offsets that have been mapped. */
  hasBetween(fromOffset: number, toOffset: number): boolean {
    const offsets = this.#offsets;
    const index = countBefore(offsets.length, (i) => offsets[i]! < fromOffset);
    return index < offsets.length && offsets[index]! < toOffset;
  }

  #lastSeenFor(batch: Uint8Array): [number, number] | undefined {
    return this.#lastSeen.size === 0 ? undefined : this.#lastSeen.get(producerIdOf(batch));
  }
}
