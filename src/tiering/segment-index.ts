// A remote segment's index. It divides the segment into blocks of whole batches, which are downloaded and checked
// whole, and says all that a reader needs of each: so no read of one segment depends on another.
import { getInt32, getInt64, setInt32 } from "../base/bytes.ts";
import { crc32c } from "../base/crc32c.ts";
import type { AbortedTransaction } from "../log/segment/indexes.ts";
import { DamageError } from "../log/segment/segment-file.ts";
import type { SegmentName } from "../metadata/tiers/remote-log.ts";
import { Codec } from "../protocol/codec.ts";
import { array, bytes, int32, int64, type Read, string, type Written } from "../protocol/schema.ts";
import { Writer } from "../protocol/writer.ts";

const VERSION = 0;
const HEADER_BYTES = 6;
const ABORT_BYTES = 24;

const block = {
  position: int32,
  sizeBytes: int32,
  /** After its last batch. */
  endOffset: int64,
  maxTimestampMs: int64,
  /** Unlike the batches' own, it covers their offsets and leader epochs. */
  crc: int32,
  /** The aborted transactions that overlap it, wherever their markers are. Packed, as there may be very many. */
  aborts: bytes,
};

const index = {
  topic: string,
  nonce: int32,
  newestAtMs: int64,
  epochs: array({ epoch: int32, startOffset: int64 }),
  blocks: array(block),
};

const codec = new Codec(index, 0);

export type Block = Read<typeof block>;
export type SegmentIndex = Read<typeof index>;

export function encodeIndex(fields: Written<typeof index>): Buffer {
  const writer = new Writer();
  writer.int32(0);
  writer.int16(VERSION);
  codec.write(writer, VERSION, fields);
  const encoded = writer.written();
  setInt32(encoded, 0, crc32c(encoded.subarray(4)));
  return encoded;
}

/** Throws `DamageError` unless it is sound, and that segment's. */
export function decodeIndex(encoded: Buffer, key: string, { nonce }: SegmentName): SegmentIndex {
  if (encoded.length < HEADER_BYTES || getInt32(encoded, 0) !== crc32c(encoded.subarray(4))) {
    throw new DamageError(`The object ${key} fails its checksum.`);
  }
  if (encoded.readInt16BE(4) > VERSION) throw new DamageError(`The object ${key} is from a later release.`);
  const decoded = codec.decode(encoded.subarray(HEADER_BYTES), VERSION);
  if (decoded.nonce !== nonce) throw new DamageError(`The object ${key} is the index of another segment.`);
  return decoded;
}

export function packAborts(aborts: readonly AbortedTransaction[]): Buffer {
  const writer = new Writer(aborts.length * ABORT_BYTES);
  for (const { producerId, firstOffset, markerOffset } of aborts) {
    writer.int64(producerId);
    writer.int64(firstOffset);
    writer.int64(markerOffset);
  }
  return writer.written();
}

/** Those of the blocks' that overlap the offsets, by first offset. */
export function abortsIn(blocks: readonly Block[], fromOffset: number, toOffset: number): AbortedTransaction[] {
  const found = new Map<string, AbortedTransaction>();
  for (const { aborts } of blocks) {
    for (let at = 0; at < aborts.length; at += ABORT_BYTES) {
      const [firstOffset, markerOffset] = [getInt64(aborts, at + 8), getInt64(aborts, at + 16)];
      if (firstOffset >= toOffset || markerOffset < fromOffset) continue;
      const producerId = getInt64(aborts, at);
      found.set(`${producerId} ${markerOffset}`, { producerId, firstOffset, markerOffset });
    }
  }
  return [...found.values()].sort((a, b) => a.firstOffset - b.firstOffset);
}
