import { getInt32, NO_BYTES, view } from "../base/bytes.ts";
import { crc32c } from "../base/crc32c.ts";
import { sourceOf } from "../base/object-store.ts";
import type { Throttle } from "../base/throttle.ts";
import type { Damage } from "../log/checkpoint/saved-state.ts";
import { REPAIR_ADVICE, Survey } from "../log/damage/survey.ts";
import type { Log } from "../log/log.ts";
import { DamageError } from "../log/segment/segment-file.ts";
import type { Segment } from "../log/segment/segment.ts";
import type { Upload } from "../metadata/tiers/decisions.ts";
import type { RemoteEpoch, RemoteSegment, SegmentName } from "../metadata/tiers/remote-log.ts";
import { batchSizeOf, maxTimestampOf } from "../protocol/records/batch.ts";
import { Writer } from "../protocol/writer.ts";
import type { Partition } from "../replication/partition.ts";
import type { Bucket } from "./bucket.ts";
import { objectKey } from "./layout.ts";
import { type Block, encodeIndex, packAborts, type SegmentIndex } from "./segment-index.ts";

export interface Destination {
  readonly bucket: Bucket;
  readonly folder: string;
  readonly leaderEpoch: number;
  readonly throttle: Throttle;
  readonly signal: AbortSignal;
}

/**
 * Uploads a closed segment from that offset on, which lies inside it where the last leader's segments ended elsewhere.
 * Every transaction in it must be decided. The index goes last, so that it vouches for the records.
 */
export async function upload(partition: Partition, baseOffset: number, to: Destination): Promise<Upload> {
  const { log } = partition;
  const { bucket, folder, leaderEpoch, throttle, signal } = to;
  const segment = log.segments[log.segmentIndexOf(baseOffset)]!;
  const endOffset = log.endOffsetOf(segment.baseOffset);
  const epochs = epochsBetween(log, baseOffset, endOffset);
  const name = { baseOffset, endOffset, leaderEpoch, nonce: getInt32(log.storage.host.randomBytes(4), 0) };
  const known = segment.damages.find(({ nextOffset }) => nextOffset > baseOffset);
  if (known !== undefined) throw damageError(log, segment, known);
  const first = await segment.findOffset(baseOffset, segment.file.sizeBytes);
  if (first === undefined) return { segment: emptySegment(name), epochs };

  const source = new BlockSource(partition, segment, baseOffset, first.position);
  const sizeBytes = segment.file.sizeBytes - first.position;
  const fill = async (into: Buffer): Promise<void> => {
    await throttle.spend(into.length);
    await source.fill(into, signal);
  };
  await bucket.store.put(objectKey(folder, name, ".log"), sizeBytes, fill, signal);
  const index = {
    topic: log.id.topic,
    nonce: name.nonce,
    newestAtMs: segment.newestAtMs,
    epochs,
    blocks: source.blocks,
  };
  const encoded = encodeIndex(index);
  await bucket.store.put(objectKey(folder, name, ".index"), encoded.length, sourceOf(encoded), signal);
  return uploadOf(name, index, encoded.length);
}

export function uploadOf(name: SegmentName, { blocks, newestAtMs, epochs }: SegmentIndex, indexBytes: number): Upload {
  const sizeBytes = blocks.reduce((sum, block) => sum + block.sizeBytes, 0);
  const maxTimestampMs = blocks.reduce((greatestMs, block) => Math.max(greatestMs, block.maxTimestampMs), -1);
  return { segment: { ...name, sizeBytes, indexBytes, maxTimestampMs, newestAtMs }, epochs };
}

/** It has no objects. */
export function emptySegment(name: SegmentName): RemoteSegment {
  return { ...name, sizeBytes: 0, indexBytes: 0, maxTimestampMs: -1, newestAtMs: -1 };
}

function damageError({ storage }: Log, { file }: Segment, { fromPosition }: Damage): DamageError {
  return new DamageError(`${file.path} is damaged at byte ${fromPosition}. ${REPAIR_ADVICE} on ${storage.path}`);
}

function epochsBetween({ epochs }: Log, fromOffset: number, toOffset: number): RemoteEpoch[] {
  const epoch = epochs.epochAt(fromOffset);
  const later = epochs.starts.filter(({ startOffset }) => fromOffset < startOffset && startOffset < toOffset);
  return epoch === undefined ? later : [{ epoch, startOffset: fromOffset }, ...later];
}

/** Reads a segment once, and gives out the very bytes that it has checked and indexed. */
class BlockSource {
  readonly blocks: Block[] = [];
  readonly #partition: Partition;
  readonly #segment: Segment;
  readonly #survey: Survey;
  readonly #firstOffset: number;
  readonly #firstPosition: number;
  readonly #writer = new Writer();
  /** What is left of the last block. */
  #rest = NO_BYTES;

  constructor(partition: Partition, segment: Segment, offset: number, position: number) {
    this.#partition = partition;
    this.#segment = segment;
    this.#survey = new Survey(segment.file, segment.vetting.facts(), position === 0 ? undefined : { position });
    this.#firstOffset = offset;
    this.#firstPosition = position;
  }

  async fill(into: Buffer, signal: AbortSignal): Promise<void> {
    for (let at = 0; at < into.length;) {
      signal.throwIfAborted();
      if (this.#rest.length === 0) this.#rest = await this.#nextBlock();
      const copiedBytes = this.#rest.copy(into, at);
      this.#rest = this.#rest.subarray(copiedBytes);
      at += copiedBytes;
    }
  }

  async #nextBlock(): Promise<Buffer> {
    const { log, reader } = this.#partition;
    const { file, vetting } = this.#segment;
    const [survey, writer] = [this.#survey, this.#writer];
    const position = survey.position - this.#firstPosition;
    let maxTimestampMs = -1;
    let damage: Damage | undefined;
    writer.reset();
    await survey.run({
      batch(bytes, at) {
        writer.raw(view(bytes, at, at + batchSizeOf(bytes, at)));
        maxTimestampMs = Math.max(maxTimestampMs, maxTimestampOf(bytes, at));
        // Only a survey that runs to its end notices missing batches there.
        return writer.length < log.storage.tuning.remoteBlockBytes || survey.position === file.sizeBytes;
      },
      damage: (range) => void (damage ??= range),
    });
    if (damage !== undefined) {
      // Once the log knows of it, a sound replica takes over.
      await vetting.vetAll();
      throw damageError(log, this.#segment, damage);
    }
    const endOffset = survey.offset;
    const aborts = packAborts(
      await reader.abortsBetween(this.blocks.at(-1)?.endOffset ?? this.#firstOffset, endOffset),
    );
    if (!log.has(this.#segment)) throw new Error("its segment was deleted meanwhile");
    const bytes = writer.written();
    this.blocks.push({ position, sizeBytes: bytes.length, endOffset, maxTimestampMs, crc: crc32c(bytes), aborts });
    return bytes;
  }
}
