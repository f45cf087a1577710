import type { MaybePromise } from "../base/maybe-promise.ts";
import type { ClusterMetadata } from "./cluster-metadata.ts";
import type { MetadataImage } from "./image.ts";
import type { Decision } from "./records.ts";

const BLOCK_SIZE = 1000;

/** Hands out producer ids from blocks that are stored before use. A restart gives up the rest of its block. */
export class ProducerIds {
  readonly #metadata: ClusterMetadata;
  #next = 0;
  #end = 0;
  #claiming: Promise<void> | undefined;

  constructor(metadata: ClusterMetadata) {
    this.#metadata = metadata;
  }

  /** An id that nobody has had. Rejects with `StoreError` if a new block cannot be stored. */
  next(): MaybePromise<number> {
    if (this.#next < this.#end) return this.#next++;
    this.#claiming ??= this.#claim();
    return this.#claiming.then(() => this.next());
  }

  async #claim(): Promise<void> {
    try {
      this.#next = await this.#metadata.change(claimBlock);
      this.#end = this.#next + BLOCK_SIZE;
    } finally {
      this.#claiming = undefined;
    }
  }
}

/** The result is the block's first id. */
function claimBlock({ nextProducerId }: MetadataImage): Decision<number> {
  return { records: [{ type: "producer-ids", nextProducerId: nextProducerId + BLOCK_SIZE }], result: nextProducerId };
}
