import type { MaybePromise } from "../base/maybe-promise.ts";
import { Refusal } from "../protocol/errors.ts";
import type { ClusterMetadata } from "./cluster-metadata.ts";
import type { MetadataImage } from "./image.ts";
import type { Decision } from "./records.ts";
import { StoreError } from "./store.ts";

const BLOCK_SIZE = 1000;

/**
 * Hands out producer ids from blocks that are stored before use. A restart gives up the rest of them. In a cluster
 * one block is kept in hand, so that producers can start while the store is away.
 */
export class ProducerIds {
  readonly #metadata: ClusterMetadata;
  #next = 0;
  #end = 0;
  /** The first id of a block that has not been begun. */
  #spare: number | undefined;
  #claiming: Promise<void> | undefined;

  constructor(metadata: ClusterMetadata) {
    this.#metadata = metadata;
    this.#claimAhead();
  }

  /** An id that nobody has had. Rejects with `StoreError` if a new block cannot be stored, or not in time. */
  next(): MaybePromise<number> {
    if (this.#next === this.#end) {
      if (this.#spare === undefined) return this.#claim().then(() => this.next());
      [this.#next, this.#end, this.#spare] = [this.#spare, this.#spare + BLOCK_SIZE, undefined];
    }
    this.#claimAhead();
    return this.#next++;
  }

  #claimAhead(): void {
    if (this.#metadata.isShared && this.#spare === undefined) this.#claim().catch(() => {});
  }

  #claim(): Promise<void> {
    return (this.#claiming ??= this.#metadata.tryChange(claimBlock).then((first) => {
      this.#claiming = undefined;
      if (first instanceof Refusal) throw new StoreError(first.errorMessage!);
      this.#spare = first;
    }));
  }
}

/** The result is the block's first id. */
function claimBlock({ nextProducerId }: MetadataImage): Decision<number> {
  return { records: [{ type: "producer-ids", nextProducerId: nextProducerId + BLOCK_SIZE }], result: nextProducerId };
}
