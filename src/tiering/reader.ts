import { MIB, view } from "../base/bytes.ts";
import { Slots } from "../base/concurrency.ts";
import { countBefore } from "../base/search.ts";
import type { Log } from "../log/log.ts";
import type { RemoteLog, RemoteSegment } from "../metadata/tiers/remote-log.ts";
import { baseOffsetOf, batchSizeOf, lastOffsetOf } from "../protocol/records/batch.ts";
import type { RemoteRange, RemoteRead } from "../replication/tier.ts";
import { BlockCache, bytesOf, type OpenSegment } from "./block-cache.ts";
import type { Bucket } from "./bucket.ts";
import { IndexCache } from "./index-cache.ts";
import { partitionFolder } from "./layout.ts";
import { Pieces } from "./pieces.ts";
import { abortsIn } from "./segment-index.ts";

const BLOCKS_PER_RUN = 4;
/** For a reader that has come to what was read ahead for it. Any other gets one run. */
const READ_AHEAD_BYTES = 32 * MIB;
const READ_AHEAD_SEGMENTS = 8;
/** How long a reader rests at a gap between the tiers, until the leader has closed it. */
const GAP_WAIT_MS = 200;

/** A partition's remote log as it is now, and where its objects are. */
export interface Shelf {
  readonly remote: RemoteLog;
  readonly folder: string;
}

/** Serves fetches from the cache, and fills the cache ahead of them. */
export class RemoteReader {
  readonly indexes: IndexCache;
  readonly blocks: BlockCache;
  readonly #bucket: Bucket;

  constructor(bucket: Bucket) {
    const slots = new Slots(bucket.world.config.broker["remote.log.reader.threads"]);
    this.#bucket = bucket;
    this.indexes = new IndexCache(bucket, slots);
    this.blocks = new BlockCache(bucket, slots);
  }

  /** Aborts when the broker stops, after which no download's promise need settle. */
  get signal(): AbortSignal {
    return this.#bucket.signal;
  }

  /** Undefined unless the topic has tiering on. */
  shelfOf({ id }: Log): Shelf | undefined {
    const { clusterId, tiers } = this.#bucket.world.metadata.image;
    const generation = tiers.generationOf(id.topicId);
    if (generation === undefined) return undefined;
    return { remote: tiers.logOf(id)!, folder: partitionFolder(clusterId, { ...id, generation }) };
  }

  read(log: Log, range: RemoteRange): RemoteRead {
    const shelf = this.shelfOf(log)!;
    let { offset } = range;
    while (offset < log.startOffset) {
      const segment = shelf.remote.segmentFrom(offset);
      if (segment === undefined) return { kind: "loading", done: this.#bucket.pause(GAP_WAIT_MS) };
      const open = segment.sizeBytes === 0 ? undefined : this.indexes.open(shelf.folder, segment).take();
      if (open instanceof Promise) return { kind: "loading", done: open };
      const first = open === undefined ? 0 : blockAt(open, offset);
      if (open === undefined || first === open.blocks.length) {
        offset = segment.endOffset;
        continue;
      }
      const run = this.blocks.demand(open, first);
      const isSequential = open.runs.get(first)?.isAhead === true;
      const read: RemoteRead =
        run instanceof Promise ? { kind: "loading", done: run } : this.#gather(open, first, { ...range, offset });
      this.#readAhead(shelf, segment, first + 1, log.startOffset, isSequential);
      return read;
    }
    return { kind: "local", offset };
  }

  /** Whole batches, from as many of the segment's next blocks as are at hand. */
  #gather(open: OpenSegment, first: number, range: RemoteRange): RemoteRead {
    const records = new Pieces();
    let nextOffset = range.offset;
    let block = first;
    for (let isFull = false; !isFull; block++) {
      const run = open.runs.get(block);
      if (run?.load.value === undefined) break;
      const bytes = bytesOf(run, block);
      let from = 0;
      while (lastOffsetOf(bytes, from) < range.offset) from += batchSizeOf(bytes, from);
      let to = from;
      while (to < bytes.length && !isFull) {
        const takenBytes = records.length + to - from;
        const fits = takenBytes + batchSizeOf(bytes, to) <= range.maxBytes || (takenBytes === 0 && range.atLeastOne);
        isFull = !fits || baseOffsetOf(bytes, to) >= range.endOffset;
        if (isFull) break;
        nextOffset = lastOffsetOf(bytes, to) + 1;
        to += batchSizeOf(bytes, to);
      }
      if (to > from) records.add(view(bytes, from, to), run);
      if (to === bytes.length && block === run.first + run.count - 1) this.blocks.finish(run);
    }
    const aborts = range.readsCommitted ? abortsIn(open.blocks.slice(first, block), range.offset, nextOffset) : [];
    return { kind: "records", records, offsetCount: nextOffset - range.offset, aborts };
  }

  /** From that block on, and into the next segments as far as the local log lacks them. */
  #readAhead(shelf: Shelf, from: RemoteSegment, fromBlock: number, localOffset: number, isSequential: boolean): void {
    let leftBytes = isSequential ? Math.min(READ_AHEAD_BYTES, this.blocks.capacityBytes / 4) : 1;
    let segment: RemoteSegment | undefined = from;
    for (let count = 0; count < READ_AHEAD_SEGMENTS && leftBytes > 0; count++) {
      if (segment === undefined || segment.baseOffset >= localOffset) return;
      const open = segment.sizeBytes === 0 ? undefined : this.indexes.open(shelf.folder, segment).value;
      if (open === undefined) leftBytes -= segment.sizeBytes;
      for (
        let block = count === 0 ? fromBlock : 0;
        open !== undefined && block < open.blocks.length && leftBytes > 0;
      ) {
        const run = this.blocks.touch(open, block) ?? this.blocks.readAhead(open, block, missingFrom(open, block));
        if (run === undefined) return;
        leftBytes -= run.chargeBytes;
        block = run.first + run.count;
      }
      segment = shelf.remote.segmentFrom(segment.endOffset);
    }
  }
}

/** The first block that ends after the offset, or their count. */
export function blockAt({ blocks }: OpenSegment, offset: number): number {
  return countBefore(blocks.length, (i) => blocks[i]!.endOffset <= offset);
}

function missingFrom({ blocks, runs }: OpenSegment, first: number): number {
  let count = 1;
  while (count < BLOCKS_PER_RUN && first + count < blocks.length && !runs.has(first + count)) count++;
  return count;
}
