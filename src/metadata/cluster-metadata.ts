import { messageOf, StartError } from "../base/errors.ts";
import type { Host } from "../base/host.ts";
import type { Logger } from "../base/logger.ts";
import { Errors, Refusal } from "../protocol/errors.ts";
import { decodeRecords, encodeRecords } from "./encoding.ts";
import { type MetadataDelta, type MetadataImage, WritableImage } from "./image.ts";
import type { Decision, MetadataRecord } from "./records.ts";
import { type MetadataStore, type StoreEntry, StoreError } from "./store.ts";

/** Keeps an image in step with a store, and runs changes against it one at a time. */
export class ClusterMetadata {
  readonly #logger: Logger;
  readonly #store: MetadataStore;
  readonly #image = new WritableImage();
  readonly #listeners: ((delta: MetadataDelta) => void)[] = [];
  #complete: (records: readonly MetadataRecord[]) => MetadataRecord[] = () => [];
  #sequence = 0;
  /** Resolves when all that was asked for so far is over. */
  #idle: Promise<void> = Promise.resolve();

  /** Takes over the store, and closes it too if this throws `StartError`. */
  static async open(host: Pick<Host, "logger">, store: MetadataStore): Promise<ClusterMetadata> {
    const metadata = new ClusterMetadata(host.logger, store);
    try {
      await store.follow((entry) => metadata.#apply(entry));
      return metadata;
    } catch (cause) {
      await store.close();
      throw new StartError("DATA_DIR_UNUSABLE", `Cannot use ${store.location}: ${messageOf(cause)}.`, { cause });
    }
  }

  private constructor(logger: Logger, store: MetadataStore) {
    this.#logger = logger;
    this.#store = store;
  }

  /** Resolves, to the disk's error, if no change can be stored until a restart. */
  get failure(): Promise<unknown> {
    return this.#store.failure;
  }

  /** Holds only what is durable. */
  get image(): MetadataImage {
    return this.#image;
  }

  /** Where clients send admin requests. Any broker can serve those, so all name the same one: the lowest id. */
  get controllerId(): number {
    const { brokers } = this.#image;
    return brokers.size === 0 ? -1 : Math.min(...brokers.keys());
  }

  /** The listener is called right after each later change is applied. */
  subscribe(listener: (delta: MetadataDelta) => void): void {
    this.#listeners.push(listener);
  }

  /** Has each change stored together with the records that this function adds. Like a decision, it has no effects. */
  completeWith(complete: (records: readonly MetadataRecord[]) => MetadataRecord[]): void {
    this.#complete = complete;
  }

  /**
   * Resolves once the decision's records are durable and applied, and listeners have run. `decide` is called again
   * if another broker's change came first, so it must have no effects. Rejects with `StoreError`.
   */
  change<T>(decide: (image: MetadataImage) => Decision<T>): Promise<T> {
    const done = this.#idle.then(() => this.#commit(decide));
    this.#idle = done.then(
      () => this.#snapshotIfWanted(),
      () => {},
    );
    return done;
  }

  /** As `change`, for a request: a store that cannot be written is an error code in the reply. */
  async tryChange<T>(decide: (image: MetadataImage) => Decision<T>): Promise<T | Refusal> {
    try {
      return await this.change(decide);
    } catch (error) {
      if (error instanceof StoreError) return new Refusal(Errors.KAFKA_STORAGE_ERROR, error.message);
      throw error;
    }
  }

  /** Lets the changes already asked for finish. Later ones are refused by the closed store. */
  close(): Promise<void> {
    this.#idle = this.#idle.then(() => this.#store.close());
    return this.#idle;
  }

  async #commit<T>(decide: (image: MetadataImage) => Decision<T>): Promise<T> {
    for (;;) {
      const { records, result } = decide(this.#image);
      if (records.length === 0) return result;
      if (await this.#store.append(this.#sequence, encodeRecords(records.concat(this.#complete(records)))))
        return result;
    }
  }

  #apply({ sequence, bytes }: StoreEntry): void {
    const delta = this.#image.apply(decodeRecords(bytes));
    this.#sequence = sequence;
    for (const listener of this.#listeners) listener(delta);
  }

  async #snapshotIfWanted(): Promise<void> {
    if (!this.#store.wantsSnapshot) return;
    try {
      await this.#store.snapshot({ sequence: this.#sequence, bytes: encodeRecords(this.#image.snapshot()) });
    } catch (error) {
      this.#logger.warn(`A metadata snapshot is put off: ${messageOf(error)}`);
    }
  }
}
