import type { MaybePromise } from "../../base/maybe-promise.ts";
import type { IndexFile } from "./index-file.ts";
import type { Indexes } from "./indexes.ts";
import type { PartitionDirectory } from "../directory/partition-directory.ts";
import type { Storage } from "../storage.ts";

export interface IndexedSegment {
  readonly baseOffset: number;
  readonly indexes: Indexes;
  /** Indexes the first `sizeBytes` of the segment anew. */
  reindex(sizeBytes: number, withAborts: boolean): Promise<Indexes>;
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

  /** Loads the indexes if the question cannot be answered from memory. */
  ask<T>(question: (indexes: Indexes) => T | undefined): MaybePromise<T> {
    return question(this.#segment.indexes) ?? this.#loaded().then(() => this.ask(question));
  }

  /** Rebuilds the files that are missing or bad. The next `save` writes them. */
  async restore(): Promise<void> {
    await this.#loaded();
    this.#needsRewrite = true;
  }

  /** Keeps `save` from writing a new segment's files, until the returned function does. */
  postpone(sizeBytes: number): () => void {
    const { files } = this.#segment.indexes;
    for (const file of files) file.countAsSaved();
    this.#coveredBytes = sizeBytes;
    return () => {
      for (const file of files) file.countAsUnsaved();
      this.#needsRewrite = true;
      this.save(sizeBytes);
    };
  }

  save(sizeBytes: number): void {
    const { files, aborts } = this.#segment.indexes;
    const { disk } = this.#storage.host;
    const rewrite = this.#needsRewrite || (this.#coveredBytes === 0 && sizeBytes > 0);
    const due = files.filter((file) => {
      if (file.count > file.saved.count) return true;
      // As in Kafka, a segment without aborts has no file for them.
      return rewrite && (file !== aborts || disk.sizeOf(this.#pathOf(file)) !== undefined);
    });
    this.#needsRewrite = rewrite;
    for (const file of due) file.save(disk, this.#pathOf(file));
    this.#coveredBytes = sizeBytes;
    this.#needsRewrite = false;
    if (due.length === 0) return;
    if (files.every((file) => file.isWhole)) this.#keep();
    else this.unload();
  }

  unload(): void {
    for (const file of this.#segment.indexes.files) file.unload();
  }

  retire(): void {
    this.#storage.indexCache.forget(this);
  }

  #loaded(): Promise<void> {
    return (this.#loading ??= this.#load().finally(() => (this.#loading = undefined)));
  }

  async #load(): Promise<void> {
    const { files, aborts } = this.#segment.indexes;
    const { disk, logger } = this.#storage.host;
    const saved: (Uint8Array | undefined)[] = [];
    for (const file of files) saved.push(await file.readSaved(disk, this.#pathOf(file)));
    const bad = files.find((_, i) => saved[i] === undefined);
    if (bad !== undefined) logger.info(`Rebuilding ${this.#pathOf(bad)}, which is missing or out of date.`);
    // A sound index of aborts is kept, since it outlasts damage to a marker. The other two must match each other.
    const keepsAborts = saved[files.indexOf(aborts)] !== undefined;
    const rebuilt = bad && (await this.#segment.reindex(this.#coveredBytes, !keepsAborts)).files;
    files.forEach((file, i) => {
      if (rebuilt === undefined || (file === aborts && keepsAborts)) file.load(saved[i]!);
      else file.replaceSaved(rebuilt[i]!);
    });
    this.#needsRewrite ||= bad !== undefined;
    this.#keep();
  }

  #keep(): void {
    const sizeBytes = this.#segment.indexes.files.reduce((sum, file) => sum + file.memoryBytes, 0);
    this.#storage.indexCache.keep(this, sizeBytes);
  }

  #pathOf(file: IndexFile): string {
    return this.#directory.segmentPath(this.#segment.baseOffset, file.layout.suffix);
  }
}
