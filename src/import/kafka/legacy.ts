// Messages in formats 0 and 1, from before Kafka 0.11, as batches in format 2 with the same offsets and times.
import { crc32 } from "@node-rs/crc32";
import { asBuffer, getInt32, INT32_MAX, KIB, MIB } from "../../base/bytes.ts";
import type { BatchSource } from "../../log/segment/batch-scan.ts";
import { compressors } from "../../protocol/compression/compressors.ts";
import { type Compression, COMPRESSIONS } from "../../protocol/compression/names.ts";
import { xxhash32 } from "../../protocol/compression/xxhash32.ts";
import { MalformedError, Reader } from "../../protocol/reader.ts";
import * as layout from "../../protocol/records/batch.ts";
import { buildBatch } from "../../protocol/records/build.ts";
import { MAX_DECOMPRESSED_BYTES } from "../../protocol/records/pack.ts";

/** Plain messages are gathered into batches of about this size. */
const BATCH_BYTES = 16 * KIB;
const WINDOW_BYTES = MIB;

interface Message {
  readonly offset: number;
  readonly magic: number;
  readonly compression: Compression;
  readonly isLogAppendTime: boolean;
  readonly timestampMs: number;
  readonly key: Uint8Array | null;
  readonly value: Uint8Array | null;
}

interface Stretch {
  readonly position: number;
  readonly sizeBytes: number;
  /** The messages' offsets must be from this one to before `endOffset`. */
  readonly offset: number;
  readonly endOffset: number;
}

/** Returns the position of the first entry that is not a sound old message. */
export async function convertLegacy(
  source: BatchSource,
  stretch: Stretch,
  take: (batch: Buffer) => void,
): Promise<number> {
  let { position, offset } = stretch;
  let gathered: Message[] = [];
  let gatheredBytes = 0;
  const flush = (compression: Compression = "none"): void => {
    if (gathered.length > 0) take(batchOf(gathered, compression));
    [gathered, gatheredBytes] = [[], 0];
  };
  let rest: Uint8Array = new Uint8Array(0);
  const has = async (length: number): Promise<boolean> => {
    if (length > Math.min(stretch.sizeBytes - position, MAX_DECOMPRESSED_BYTES)) return false;
    if (length > rest.length)
      rest = await source.readAsync(Buffer.allocUnsafe(Math.max(length, WINDOW_BYTES)), position);
    return length <= rest.length;
  };
  while ((await has(layout.MAGIC_AT + 1)) && layout.magicOf(rest) < layout.MAGIC) {
    const sizeBytes = layout.batchSizeOf(rest);
    if (sizeBytes <= layout.MAGIC_AT || !(await has(sizeBytes))) break;
    const entry = soundEntry(asBuffer(rest.subarray(0, sizeBytes)), offset, stretch.endOffset);
    if (entry === undefined) break;
    const { outer, messages } = entry;
    if (outer.compression !== "none" || gatheredBytes >= BATCH_BYTES || !canFollow(gathered[0], outer)) flush();
    for (const message of messages) gathered.push(message);
    gatheredBytes += sizeBytes;
    if (outer.compression !== "none") flush(outer.compression);
    offset = messages.at(-1)!.offset + 1;
    position += sizeBytes;
    rest = rest.subarray(sizeBytes);
  }
  flush();
  return position;
}

/** A batch has one kind of timestamp, and only one time if that is the broker's. */
function canFollow(first: Message | undefined, next: Message): boolean {
  if (first?.isLogAppendTime !== next.isLogAppendTime || next.offset - first.offset > INT32_MAX) return false;
  return !first.isLogAppendTime || first.timestampMs === next.timestampMs;
}

function soundEntry(
  bytes: Buffer,
  offset: number,
  endOffset: number,
): { outer: Message; messages: Message[] } | undefined {
  try {
    const outer = readMessage(new Reader(bytes), bytes);
    const messages = outer.compression === "none" ? [outer] : unwrap(outer);
    const isOrdered = messages.every((message, i) => message.offset > (messages[i - 1]?.offset ?? offset - 1));
    return isOrdered && messages.at(-1)!.offset < endOffset ? { outer, messages } : undefined;
  } catch (error) {
    if (error instanceof MalformedError) return undefined;
    throw error;
  }
}

function readMessage(reader: Reader, bytes: Buffer): Message {
  const offset = reader.int64();
  const sizeBytes = reader.int32();
  if (sizeBytes < 4) throw new MalformedError("a message is too short");
  const at = reader.skip(sizeBytes);
  if ((crc32(bytes.subarray(at + 4, at + sizeBytes)) | 0) !== getInt32(bytes, at)) {
    throw new MalformedError("a message fails its checksum");
  }
  const fields = new Reader(bytes, at + 4, at + sizeBytes);
  const payload = (): Uint8Array | null => {
    const length = fields.int32();
    return length < 0 ? null : fields.records(length);
  };
  const [magic, attributes] = [fields.int8(), fields.int8()];
  const compression = COMPRESSIONS[attributes & layout.COMPRESSION_BITS];
  if (magic < 0 || magic > 1 || compression === undefined) throw new MalformedError("a message is of an unknown kind");
  const isLogAppendTime = magic === 1 && (attributes & layout.LOG_APPEND_TIME_BIT) !== 0;
  const timestampMs = magic === 1 ? fields.int64() : layout.NO_TIMESTAMP;
  return { offset, magic, compression, isLogAppendTime, timestampMs, key: payload(), value: payload() };
}

/** In format 1 the inner offsets are relative, and the wrapper has the last one's, or 0 if they are not (KIP-31). */
function unwrap(outer: Message): Message[] {
  const packed = Buffer.from(outer.value ?? []);
  // Format 0 took the checksum of an LZ4 frame's header over the wrong bytes (KIP-57).
  if (outer.magic === 0 && outer.compression === "lz4") packed[6] = xxhash32(packed.subarray(4, 6)) >> 8;
  const plain = compressors[outer.compression].decompress(packed, MAX_DECOMPRESSED_BYTES);
  if (typeof plain === "string" || plain.length === 0) throw new MalformedError("a message cannot be decompressed");
  const bytes = Buffer.from(plain);
  const inner: Message[] = [];
  for (const reader = new Reader(bytes); reader.remaining > 0;) inner.push(readMessage(reader, bytes));
  const shift = outer.magic === 0 || outer.offset === 0 ? 0 : outer.offset - inner.at(-1)!.offset;
  const { isLogAppendTime } = outer;
  return inner.map((message) => ({
    ...message,
    offset: message.offset + shift,
    isLogAppendTime,
    timestampMs: (isLogAppendTime ? outer : message).timestampMs,
  }));
}

function batchOf(messages: readonly Message[], compression: Compression): Buffer {
  const { offset: baseOffset, isLogAppendTime } = messages[0]!;
  const records = messages.map(({ key, value, timestampMs, offset }) => ({
    key,
    value,
    timestampMs,
    offsetDelta: offset - baseOffset,
  }));
  const batch = buildBatch(records, { baseOffset, compression });
  if (!isLogAppendTime) return batch;
  batch[layout.ATTRIBUTES_AT + 1]! |= layout.LOG_APPEND_TIME_BIT;
  layout.renewCrc(batch);
  return batch;
}
