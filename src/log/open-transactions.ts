import { Queue } from "../base/queue.ts";
import { baseOffsetOf, isControl, isTransactional, producerIdOf } from "../protocol/records/batch.ts";
import { type Marker, markerIn } from "../protocol/records/marker.ts";
import type { EndingTransaction, OpenTransaction } from "./checkpoint/saved-state.ts";

export interface Abort {
  readonly producerId: number;
  readonly firstOffset: number;
  readonly markerOffset: number;
  /** Every transaction that began before this offset had ended by the marker. */
  readonly stableOffset: number;
}

/** The marker that a batch is, if it is one. */
export function markerOf(bytes: Uint8Array, at: number): Marker | undefined {
  return isControl(bytes, at) ? markerIn(bytes, at) : undefined;
}

/** The transactions that have records in a log and no marker yet, oldest first. */
export class OpenTransactions {
  readonly #byProducer = new Map<number, OpenTransaction>();
  /** Also those whose marker could still be lost, being above the high watermark. */
  readonly #unstable = new Set<OpenTransaction>();
  readonly #ending = new Queue<{ transaction: OpenTransaction; markerOffset: number }>();

  constructor(transactions: readonly (OpenTransaction | EndingTransaction)[]) {
    for (const transaction of transactions.toSorted((a, b) => a.firstOffset - b.firstOffset)) {
      if ("markerOffset" in transaction) this.#unstable.add(transaction);
      else this.#begin(transaction);
    }
    const ending = transactions.filter((it) => "markerOffset" in it).sort((a, b) => a.markerOffset - b.markerOffset);
    for (const transaction of ending) this.#ending.push({ transaction, markerOffset: transaction.markerOffset });
  }

  of(producerId: number): OpenTransaction | undefined {
    return this.#byProducer.get(producerId);
  }

  all(): OpenTransaction[] {
    return [...this.#byProducer.values()];
  }

  /** The open ones, and those whose marker could still be lost. */
  unstable(): OpenTransaction[] {
    return [...this.#unstable];
  }

  ending(): EndingTransaction[] {
    return this.#ending.toArray().map(({ transaction, markerOffset }) => ({ ...transaction, markerOffset }));
  }

  /** The unstable ones as they were when the log ended at that offset, which is not below the high watermark. */
  at(endOffset: number): (OpenTransaction | EndingTransaction)[] {
    const ending = this.ending().map(({ markerOffset, ...open }) =>
      markerOffset < endOffset ? { ...open, markerOffset } : open,
    );
    return [...ending, ...this.all()].filter((it) => it.firstOffset < endOffset);
  }

  /** Takes note of the batch at `position` of its segment. Returns what to index, if it aborts a transaction. */
  add(bytes: Uint8Array, at: number, position: number, marker: Marker | undefined): Abort | undefined {
    if (!isTransactional(bytes, at)) return undefined;
    const producerId = producerIdOf(bytes, at);
    const offset = baseOffsetOf(bytes, at);
    const transaction = this.#byProducer.get(producerId);
    if (transaction === undefined && !isControl(bytes, at)) this.#begin({ producerId, firstOffset: offset, position });
    if (transaction === undefined || marker === undefined) return undefined;
    this.#end(transaction, offset);
    return marker.committed ? undefined : this.#abortOf(transaction, offset);
  }

  /** Aborts them all, as if each had its marker at that offset. */
  abandon(markerOffset: number): Abort[] {
    return this.all().map((transaction) => {
      this.#end(transaction, markerOffset);
      return this.#abortOf(transaction, markerOffset);
    });
  }

  /** Forgets the transactions whose markers are below the high watermark. */
  settle(highWatermark: number): void {
    const ending = this.#ending;
    while (ending.length > 0 && ending.peek()!.markerOffset < highWatermark) {
      this.#unstable.delete(ending.shift()!.transaction);
    }
  }

  /** The oldest transaction whose outcome is not yet below the high watermark. */
  firstUnstable(highWatermark: number): OpenTransaction | undefined {
    this.settle(highWatermark);
    return this.#unstable.values().next().value;
  }

  #end(transaction: OpenTransaction, markerOffset: number): void {
    this.#byProducer.delete(transaction.producerId);
    this.#ending.push({ transaction, markerOffset });
  }

  #abortOf({ producerId, firstOffset }: OpenTransaction, markerOffset: number): Abort {
    const [oldest] = this.#byProducer.values();
    return { producerId, firstOffset, markerOffset, stableOffset: oldest?.firstOffset ?? markerOffset + 1 };
  }

  #begin(transaction: OpenTransaction): void {
    this.#byProducer.set(transaction.producerId, transaction);
    this.#unstable.add(transaction);
  }
}
