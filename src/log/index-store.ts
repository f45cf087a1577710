import type { MaybePromise } from "../base/maybe-promise.ts";
import type { Indexes } from "./indexes.ts";
import type { PartitionDirectory } from "./partition-directory.ts";
import type { Storage } from "./storage.ts";

export interface IndexedSegment {
  readonly baseOffset: number;
  readonly indexes: Indexes;
  /** Indexes the first `sizeBytes` of the segment anew. */
  reindex(sizeBytes: number): Promise<Indexes>;
}

/** Moves a segment's indexes between memory and their files. */
export class IndexStore {
  readonly #storage: Storage;
  readonly #directory: PartitionDirectory;
  readonly #segment: IndexedSegment;
  /** How much of the segment the saved entries cover. */
  #coveredBytes: number;
  #needsRewrite = false;
  #loading: Promise<void> | undefined;

  constructor(storage: Storage, directory: PartitionDirectory, segment: IndexedSegment, coveredBytes: number) {
    this.#storage = storage;
    this.#directory = directory;
    this.#segment = segment;
    this.#coveredBytes = coveredBytes;
  }

  /** The files cannot be saved meanwhile. */
  get loading(): Promise<void> | undefined {
    return this.#loading;
  }

  /** Loads the indexes if `lookUp` cannot answer from memory. */
  position(lookUp: (indexes: Indexes) => number | undefined): MaybePromise<number> {
    return lookUp(this.#segment.indexes) ?? this.#loaded().then(() => this.position(lookUp));
  }

  save(sizeBytes: number): void {
    const { offsets, times } = this.#segment.indexes;
    const { disk } = this.#storage.host;
    const rewrite = this.#needsRewrite || (this.#coveredBytes === 0 && sizeBytes > 0);
    if (!rewrite && sizeBytes === this.#coveredBytes && times.count === times.saved.count) return;
    if (rewrite || offsets.count > offsets.saved.count) offsets.save(disk, this.#path(".index"));
    if (rewrite || times.count > times.saved.count) times.save(disk, this.#path(".timeindex"));
    this.#coveredBytes = sizeBytes;
    this.#needsRewrite = false;
    if (offsets.isWhole && times.isWhole) this.#keep();
    else this.unload();
  }

  unload(): void {
    this.#segment.indexes.offsets.unload();
    this.#segment.indexes.times.unload();
  }

  retire(): void {
    this.#storage.indexCache.forget(this);
  }

  #loaded(): Promise<void> {
    return (this.#loading ??= this.#load().finally(() => (this.#loading = undefined)));
  }

  async #load(): Promise<void> {
    const { offsets, times } = this.#segment.indexes;
    const { disk, logger } = this.#storage.host;
    const savedOffsets = await offsets.readSaved(disk, this.#path(".index"));
    const savedTimes = await times.readSaved(disk, this.#path(".timeindex"));
    if (savedOffsets !== undefined && savedTimes !== undefined) {
      offsets.load(savedOffsets);
      times.load(savedTimes);
    } else {
      logger.info(`Rebuilding ${this.#path(".index")} and its time index, which are missing or out of date.`);
      const rebuilt = await this.#segment.reindex(this.#coveredBytes);
      offsets.replaceSaved(rebuilt.offsets);
      times.replaceSaved(rebuilt.times);
      this.#needsRewrite = true;
    }
    this.#keep();
  }

  #keep(): void {
    const { offsets, times } = this.#segment.indexes;
    this.#storage.indexCache.keep(this, offsets.memoryBytes + times.memoryBytes);
  }

  #path(suffix: ".index" | ".timeindex"): string {
    return this.#directory.segmentPath(this.#segment.baseOffset, suffix);
  }
}
