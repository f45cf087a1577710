import { isControl, isTransactional, lastOffsetOf, producerIdOf } from "../../protocol/records/batch.ts";
import { markerIn } from "../../protocol/records/marker.ts";

export type AbortedList = readonly { readonly producerId: number; readonly firstOffset: number }[];

/** Tells which batches of one fetch were aborted (KIP-98). It must be shown each of them, markers too, in order. */
export class AbortedFilter {
  /** The next one last. */
  readonly #ahead: AbortedList[number][];
  readonly #abortingProducers = new Set<number>();

  constructor(aborted: AbortedList) {
    this.#ahead = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  }

  hides(batch: Uint8Array): boolean {
    if (!isTransactional(batch)) return false;
    const offset = lastOffsetOf(batch);
    while (this.#ahead.length > 0 && this.#ahead.at(-1)!.firstOffset <= offset) {
      this.#abortingProducers.add(this.#ahead.pop()!.producerId);
    }
    const producerId = producerIdOf(batch);
    if (!this.#abortingProducers.has(producerId)) return false;
    if (isControl(batch) && markerIn(batch)?.committed === false) this.#abortingProducers.delete(producerId);
    return true;
  }
}
