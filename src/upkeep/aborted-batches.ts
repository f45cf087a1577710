import type { AbortedTransaction } from "../log/segment/indexes.ts";
import { baseOffsetOf, isTransactional, producerIdOf } from "../protocol/records/batch.ts";

/** Tells which of a segment's batches were aborted. It is asked about them in order. */
export class AbortedBatches {
  /** Each producer's aborted transactions, the next one last. */
  readonly #byProducer = new Map<number, AbortedTransaction[]>();

  /** Takes those that overlap the segment, by first offset. */
  constructor(aborts: readonly AbortedTransaction[]) {
    for (const abort of aborts.toReversed()) {
      const later = this.#byProducer.get(abort.producerId);
      if (later === undefined) this.#byProducer.set(abort.producerId, [abort]);
      else later.push(abort);
    }
  }

  includes(batch: Uint8Array): boolean {
    const aborts = isTransactional(batch) ? this.#byProducer.get(producerIdOf(batch)) : undefined;
    if (aborts === undefined) return false;
    const offset = baseOffsetOf(batch);
    while (aborts.length > 0 && aborts.at(-1)!.markerOffset < offset) aborts.pop();
    return aborts.length > 0 && aborts.at(-1)!.firstOffset <= offset;
  }
}
