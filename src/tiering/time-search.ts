import { view } from "../base/bytes.ts";
import type { TimedOffset } from "../log/log-reader.ts";
import type { Log } from "../log/log.ts";
import type { RemoteSegment } from "../metadata/tiers/remote-log.ts";
import { batchSizeOf, lastOffsetOf, maxTimestampOf } from "../protocol/records/batch.ts";
import { firstRecordAtOrAfter } from "../protocol/records/search.ts";
import { RemoteTimeoutError } from "../replication/tier.ts";
import { bytesOf, type OpenSegment } from "./block-cache.ts";
import { blockAt, type RemoteReader } from "./reader.ts";

/** One search by time in a partition's remote log, which may shrink or go meanwhile. */
export class TimeSearch {
  readonly #reader: RemoteReader;
  readonly #log: Log;
  readonly #deadlineMs: number;

  constructor(reader: RemoteReader, log: Log, deadlineMs: number) {
    this.#reader = reader;
    this.#log = log;
    this.#deadlineMs = deadlineMs;
  }

  async find(timestampMs: number, fromOffset: number, toOffset: number): Promise<TimedOffset | undefined> {
    const { jobs } = this.#log.storage.host;
    for (let offset = fromOffset; offset < toOffset;) {
      const shelf = this.#reader.shelfOf(this.#log);
      offset = Math.max(offset, shelf?.remote.startOffset ?? 0);
      const segment = shelf?.remote.segmentFromTime(offset, timestampMs);
      if (segment === undefined || segment.baseOffset >= toOffset) break;
      const open = await this.#open(shelf!.folder, segment);
      for (let block = blockAt(open, offset); block < open.blocks.length; block++) {
        if (open.blocks[block]!.maxTimestampMs < timestampMs) continue;
        for (const batch of await this.#batchesIn(open, block, offset, timestampMs)) {
          const found = await firstRecordAtOrAfter(batch, timestampMs, offset, jobs);
          if (found !== undefined) return found.offset < toOffset ? found : undefined;
        }
      }
      offset = segment.endOffset;
    }
    return undefined;
  }

  /** The metadata has it, unless the newest record may be one that DeleteRecords has taken from the first segment. */
  async maxTimestamp(): Promise<number> {
    const shelf = this.#reader.shelfOf(this.#log);
    if (shelf === undefined || shelf.remote.count === 0) return -1;
    const { remote, folder } = shelf;
    const { startOffset } = remote;
    const first = remote.segment(0);
    let greatestMs = remote.maxTimestampFrom(first.endOffset);
    if (first.baseOffset === startOffset || first.maxTimestampMs <= greatestMs) {
      return Math.max(greatestMs, first.maxTimestampMs);
    }
    const open = await this.#open(folder, first);
    const block = blockAt(open, startOffset);
    for (const later of open.blocks.slice(block + 1)) greatestMs = Math.max(greatestMs, later.maxTimestampMs);
    for (const batch of block < open.blocks.length ? await this.#batchesIn(open, block, startOffset, greatestMs) : []) {
      greatestMs = Math.max(greatestMs, maxTimestampOf(batch));
    }
    return greatestMs;
  }

  async #open(folder: string, segment: RemoteSegment): Promise<OpenSegment> {
    if (segment.sizeBytes === 0) return { key: "", blocks: [], runs: new Map() };
    return this.#whenReady(() => this.#reader.indexes.open(folder, segment).take());
  }

  /** Those that reach both the offset and the time. */
  async #batchesIn(open: OpenSegment, block: number, offset: number, timestampMs: number): Promise<Uint8Array[]> {
    const { blocks } = this.#reader;
    const bytes = await this.#whenReady<Buffer>(() => {
      const run = blocks.demand(open, block);
      if (run instanceof Promise) return run;
      if (!run.isAhead) blocks.finish(run);
      return Buffer.from(bytesOf(run, block));
    });
    const batches = [];
    for (let at = 0; at < bytes.length; at += batchSizeOf(bytes, at)) {
      if (lastOffsetOf(bytes, at) < offset || maxTimestampOf(bytes, at) < timestampMs) continue;
      batches.push(view(bytes, at, at + batchSizeOf(bytes, at)));
    }
    return batches;
  }

  async #whenReady<T>(look: () => T | Promise<void>): Promise<T> {
    const { clock } = this.#log.storage.host;
    const { signal } = this.#reader;
    for (;;) {
      const found = look();
      if (!(found instanceof Promise)) return found;
      const leftMs = this.#deadlineMs - clock.elapsedMs();
      if (leftMs <= 0 || this.#log.retired || signal.aborted) throw new RemoteTimeoutError();
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          timer.cancel();
          signal.removeEventListener("abort", wake);
          resolve();
        };
        const timer = clock.after(leftMs, wake);
        signal.addEventListener("abort", wake);
        void found.then(wake);
      });
    }
  }
}
