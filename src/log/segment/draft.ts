import { join } from "node:path";
import { pacer } from "../../base/clock.ts";
import { BATCH_HEADER_BYTES, batchSizeOf, isControl } from "../../protocol/records/batch.ts";
import { type BatchVisitor, scanBatches } from "./batch-scan.ts";
import type { Log } from "../log.ts";
import { swapFileName } from "../names.ts";
import { DamageError } from "./segment-file.ts";
import { Segment } from "./segment.ts";

const BATCHES_PER_PACE = 256;

/** How much of a batch indexing reads: the header, and of a marker also the record. */
export function indexedBytesOf(bytes: Uint8Array, at: number): number {
  return isControl(bytes, at) ? batchSizeOf(bytes, at) : BATCH_HEADER_BYTES;
}

/** The next revision of a segment, while compaction writes it. It counts for nothing until it is committed. */
export class Draft {
  readonly segment: Segment;
  readonly #log: Log;
  readonly #index: BatchVisitor;

  /** Makes an empty file, for another thread to fill. */
  constructor(log: Log, first: Segment) {
    const { baseOffset, openAtStart, startedAtMs } = first;
    const revision = first.revision + 1;
    const path = join(log.directory.path, swapFileName(baseOffset, revision));
    this.#log = log;
    this.segment = new Segment(log, { baseOffset, revision, hasGaps: true, openAtStart, startedAtMs }, path);
    this.#index = this.segment.indexer(this.segment.indexes);
    const { file } = this.segment;
    try {
      file.touch();
      log.storage.host.disk.truncate(file.fd(), 0);
    } catch (error) {
      this.segment.retire();
      throw error;
    }
  }

  /** How much to add between syncs. One sync of a whole segment would keep the disk from the journal for long. */
  get sliceBytes(): number {
    return this.#log.storage.host.disk.sliceBytes();
  }

  /** Checks and indexes what has been added to the file. */
  async grew(addedBytes: number): Promise<void> {
    const { file } = this.segment;
    const from = file.sizeBytes;
    file.found(addedBytes);
    const end = await scanBatches(file, from, file.sizeBytes, this.#index);
    if (end < file.sizeBytes) throw new DamageError(`${file.path} is damaged at byte ${end}.`);
  }

  /** As `grew`, with no read, for batches that the writer has checked: it gives the `indexedBytesOf` each, end to end. */
  async grewBy(headers: Uint8Array): Promise<void> {
    const { file } = this.segment;
    const pace = pacer(this.#log.storage.host.clock);
    for (let at = 0, count = 1; at < headers.length; at += indexedBytesOf(headers, at), count++) {
      this.#index(headers, at, file.sizeBytes);
      file.found(batchSizeOf(headers, at));
      if (count % BATCHES_PER_PACE === 0) await pace();
    }
    if (file.sizeBytes - file.syncedBytes >= this.sliceBytes) await this.sync();
  }

  sync(): Promise<void> {
    return this.#log.storage.syncSlots.run(() => this.segment.file.sync("gently"));
  }

  /** Puts it, synced, in the place of segments that the log still has. It is the log's even if this fails. */
  commit(sources: readonly Segment[]): Promise<void> {
    this.segment.modifiedAtMs = sources.at(-1)!.modifiedAtMs;
    this.segment.indexes.indexMaxTimestamp();
    return this.#log.housekeeper.replace(this.#log, sources, this.segment);
  }

  async abandon(): Promise<void> {
    this.segment.retire();
    if (!this.#log.retired) await this.#log.housekeeper.remove(this.segment.file.path);
  }
}
