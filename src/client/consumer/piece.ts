// The consumer's hottest loop: from fetched bytes to records.
import { asBuffer, MIB, NO_BYTES, view } from "../../base/bytes.ts";
import { messageOf } from "../../base/errors.ts";
import { MalformedError } from "../../protocol/reader.ts";
import * as layout from "../../protocol/records/batch.ts";
import { Cursor } from "../../protocol/records/cursor.ts";
import { unpackRecords } from "../../protocol/records/pack.ts";
import type { TailraceErrorCode } from "../errors.ts";
import { bytes as asBytes, type Deserializer } from "../serializers.ts";
import { AbortedFilter, type AbortedList } from "./aborted.ts";
import { PartitionError } from "./errors.ts";
import type { ConsumerSettings } from "./options.ts";
import { Mark, type Track } from "./track.ts";
import type { ConsumerRecord, RecordHeader } from "./types.ts";

export type AnyRecord = ConsumerRecord<unknown, unknown>;

type Decoding = Pick<ConsumerSettings, "key" | "value" | "maxBatchRecords" | "maxDecompressedBytes">;

/** The constructor that typed arrays use to make a view of a `Buffer`. It costs half of `subarray`. */
const Window: new (memory: ArrayBufferLike, at: number, sizeBytes: number) => Buffer = Reflect.get(
  Buffer,
  Symbol.species,
);

const NO_HEADERS: readonly RecordHeader[] = Object.freeze([]);
const MAX_OPENED_BYTES = MIB;
/** Up to this, a loop is quicker than a call into Node. */
const MAX_LOOP_COPY_BYTES = 48;
const OVERRUN = "a record's fields do not fill its length";

/** Whether records can do without the fetched bytes. Keys and headers are small, and are then copied. */
export function keepsNoViews({ key, value }: Decoding): boolean {
  return value.copies === true && (key.copies === true || key === asBytes);
}

/** What one fetch brought for one partition. It is checked, opened and decoded only as its records are needed. */
export class Piece {
  readonly track: Track;
  readonly stamp: number;
  readonly sizeBytes: number;
  readonly highWatermark: number;
  /** Past the batches that `take` is through with, markers and aborted ones too. */
  readonly reached = new Mark();
  /** What stands right after the records that were last taken. Only past a `record` can it be read on. */
  obstacle: { readonly error: PartitionError; readonly record?: ConsumerRecord } | undefined;
  readonly #decoding: Decoding;
  readonly #copies: boolean;
  readonly #bytes: Buffer;
  readonly #aborted: AbortedFilter | undefined;
  #nextBatchAt = 0;

  // The batch that is open.
  #plain = NO_BYTES;
  /** V8 is slow to look these up. */
  #memory = NO_BYTES.buffer;
  #memoryAt = 0;
  #cursor = new Cursor(NO_BYTES);
  #plainEnd = 0;
  #recordsLeft = 0;
  #baseOffset = 0;
  #endOffset = 0;
  #leaderEpoch = 0;
  #baseTimestampMs = 0;
  #hasOneTimestamp = false;

  /** Moves the track's `fetched` past the whole batches. Undefined if there is none. */
  static of(track: Track, bytes: Uint8Array, aborted: AbortedList | null, decoding: Decoding): Piece | undefined {
    let lastAt = -1;
    let at = 0;
    let isSound = true;
    while (isSound && at + layout.LOG_OVERHEAD_BYTES <= bytes.length) {
      const sizeBytes = layout.batchSizeOf(bytes, at);
      if (at + sizeBytes > bytes.length) break;
      isSound = sizeBytes >= layout.BATCH_HEADER_BYTES && layout.magicOf(bytes, at) === layout.MAGIC;
      lastAt = at;
      at = isSound ? at + sizeBytes : bytes.length;
    }
    if (lastAt < 0) return undefined;
    const piece = new Piece(track, asBuffer(view(bytes, 0, at)), aborted, decoding);
    if (!isSound) track.isFaulted = true;
    else if (layout.lastOffsetOf(bytes, lastAt) >= track.fetched.offset) {
      track.fetched.set(layout.lastOffsetOf(bytes, lastAt) + 1, layout.leaderEpochOf(bytes, lastAt));
    }
    return piece;
  }

  private constructor(track: Track, bytes: Buffer, aborted: AbortedList | null, decoding: Decoding) {
    this.track = track;
    this.stamp = track.stamp;
    this.sizeBytes = bytes.length;
    this.highWatermark = track.highWatermark;
    this.reached.copy(track.fetched);
    this.#decoding = decoding;
    this.#copies = keepsNoViews(decoding);
    this.#bytes = bytes;
    this.#aborted = aborted?.length ? new AbortedFilter(aborted) : undefined;
  }

  get frame(): ArrayBufferLike {
    return this.#bytes.buffer;
  }

  get isSpent(): boolean {
    return this.#recordsLeft === 0 && this.#nextBatchAt === this.#bytes.length;
  }

  /** The next records, of which there may be none. It opens no further batch once it has decompressed a fair amount. */
  take(): AnyRecord[] {
    const records: AnyRecord[] = [];
    let openedBytes = 0;
    try {
      while (records.length < this.#decoding.maxBatchRecords && this.obstacle === undefined && !this.isSpent) {
        if (this.#recordsLeft > 0) this.#decode(records);
        else if (openedBytes < MAX_OPENED_BYTES) openedBytes += this.#open();
        else break;
      }
    } catch (error) {
      if (!(error instanceof MalformedError)) throw error;
      this.#block("CORRUPT_MESSAGE", `${error.message}.`);
    }
    return records;
  }

  /** Returns how many bytes that took to go through. */
  #open(): number {
    const bytes = this.#bytes;
    const at = this.#nextBatchAt;
    const sizeBytes = layout.batchSizeOf(bytes, at);
    const magic = layout.magicOf(bytes, at);
    if (sizeBytes > layout.MAGIC_AT && (magic === 0 || magic === 1)) {
      return this.#block("UNSUPPORTED_FOR_MESSAGE_FORMAT", "its records are in a format from before Kafka 0.11.");
    }
    if (sizeBytes < layout.BATCH_HEADER_BYTES || magic !== layout.MAGIC)
      throw new MalformedError("a batch has no valid header");
    if (!layout.hasValidCrc(bytes, at)) throw new MalformedError("a batch does not match its checksum");
    const end = (this.#nextBatchAt = at + sizeBytes);
    this.#baseOffset = layout.baseOffsetOf(bytes, at);
    this.#endOffset = layout.lastOffsetOf(bytes, at) + 1;
    this.#leaderEpoch = layout.leaderEpochOf(bytes, at);
    const count = layout.recordCountOf(bytes, at);
    if (count < 0) throw new MalformedError("a batch miscounts its records");
    const isHidden = this.#aborted?.hides(view(bytes, at, end)) === true || layout.isControl(bytes, at);
    if (isHidden || count === 0 || this.#baseOffset >= this.track.stopOffset) {
      this.#reach(this.#endOffset);
      return sizeBytes;
    }
    let plain = bytes;
    let plainAt = at + layout.BATCH_HEADER_BYTES;
    this.#plainEnd = end;
    if (layout.compressionOf(bytes, at) !== "none") {
      const { maxDecompressedBytes } = this.#decoding;
      const unpacked = unpackRecords(view(bytes, at, end), maxDecompressedBytes);
      if (unpacked === "corrupt") throw new MalformedError("a batch cannot be decompressed");
      if (unpacked === "too-large") {
        return this.#block(
          "MESSAGE_TOO_LARGE",
          `a batch decompresses to over maxDecompressedBytes, ${maxDecompressedBytes}.`,
        );
      }
      plain = asBuffer(unpacked);
      plainAt = 0;
      this.#plainEnd = plain.length;
    }
    if (plain !== this.#plain) {
      this.#cursor = new Cursor((this.#plain = plain));
      this.#memory = plain.buffer;
      this.#memoryAt = plain.byteOffset;
    }
    this.#cursor.at = plainAt;
    this.#recordsLeft = count;
    this.#hasOneTimestamp = layout.isLogAppendTime(bytes, at);
    this.#baseTimestampMs = this.#hasOneTimestamp
      ? layout.maxTimestampOf(bytes, at)
      : layout.baseTimestampOf(bytes, at);
    return this.#plainEnd - plainAt;
  }

  #decode(records: AnyRecord[]): void {
    const { key, value, maxBatchRecords } = this.#decoding;
    const cursor = this.#cursor;
    let left = this.#recordsLeft;
    while (left > 0 && records.length < maxBatchRecords) {
      const at = cursor.at;
      left--;
      try {
        const record = this.#read(key, value);
        if (record !== undefined) records.push(record);
      } catch (cause) {
        // Read as bytes, a record throws only if it is malformed.
        cursor.at = at;
        const record = this.#read(asBytes, asBytes) as ConsumerRecord;
        const why = `its deserializer rejected the record (${messageOf(cause)}). Seek past it, or set onBadRecord.`;
        this.obstacle = {
          error: new PartitionError("DESERIALIZATION_FAILED", this.track, record.offset, why, cause),
          record,
        };
        break;
      }
    }
    this.#recordsLeft = left;
    if (left > 0) return;
    if (cursor.at !== this.#plainEnd) throw new MalformedError("a batch miscounts its records");
    this.#reach(this.#endOffset);
  }

  /** Undefined for a record before the offset that was asked for, or past where the track stops. */
  #read(keys: Deserializer<unknown>, values: Deserializer<unknown>): AnyRecord | undefined {
    const cursor = this.#cursor;
    const track = this.track;
    const end = cursor.enterRecord();
    const timestampDeltaMs = cursor.signed();
    const offset = this.#baseOffset + cursor.signed();
    const keyBytes = cursor.signed();
    const keyAt = cursor.at;
    if (keyBytes > 0) cursor.at += keyBytes;
    const valueBytes = cursor.signed();
    const valueAt = cursor.at;
    if (valueBytes > 0) cursor.at += valueBytes;
    const headerCount = cursor.signed();
    if (!(end <= this.#plainEnd)) throw new MalformedError(OVERRUN);
    const headers = headerCount === 0 ? NO_HEADERS : this.#readHeaders(headerCount, end);
    if (cursor.at !== end) throw new MalformedError(OVERRUN);
    if (!(offset >= this.#baseOffset && offset < this.#endOffset))
      throw new MalformedError("a record lies outside its batch's offsets");
    if (offset < this.reached.offset || offset >= track.stopOffset) return undefined;
    return {
      topic: track.topic,
      partition: track.partition,
      offset,
      leaderEpoch: this.#leaderEpoch,
      timestampMs: this.#hasOneTimestamp ? this.#baseTimestampMs : this.#baseTimestampMs + timestampDeltaMs,
      key: keyBytes < 0 ? null : this.#payload(keys, keyAt, keyBytes),
      value: valueBytes < 0 ? null : this.#payload(values, valueAt, valueBytes),
      headers,
    };
  }

  #payload(deserializer: Deserializer<unknown>, at: number, sizeBytes: number): unknown {
    return deserializer === asBytes
      ? this.#bytesAt(at, sizeBytes)
      : deserializer.deserialize(this.#plain, at, at + sizeBytes);
  }

  #bytesAt(at: number, sizeBytes: number): Buffer {
    const plain = this.#plain;
    if (!this.#copies) return new Window(this.#memory, this.#memoryAt + at, sizeBytes);
    const copy = Buffer.allocUnsafe(sizeBytes);
    if (sizeBytes > MAX_LOOP_COPY_BYTES) plain.copy(copy, 0, at, at + sizeBytes);
    else for (let index = 0; index < sizeBytes; index++) copy[index] = plain[at + index]!;
    return copy;
  }

  #readHeaders(count: number, end: number): RecordHeader[] {
    const cursor = this.#cursor;
    const headers: RecordHeader[] = [];
    while (headers.length !== count) {
      const keyBytes = cursor.signed();
      const keyAt = cursor.at;
      cursor.at += keyBytes;
      const valueBytes = cursor.signed();
      const valueAt = cursor.at;
      if (valueBytes > 0) cursor.at += valueBytes;
      if (!(count > 0 && keyBytes >= 0 && cursor.at <= end)) throw new MalformedError(OVERRUN);
      headers.push({
        key: this.#plain.toString("utf8", keyAt, keyAt + keyBytes),
        value: valueBytes < 0 ? null : this.#bytesAt(valueAt, valueBytes),
      });
    }
    return headers;
  }

  #reach(offset: number): void {
    const capped = Math.min(offset, this.track.stopOffset);
    if (capped > this.reached.offset) this.reached.set(capped, this.#leaderEpoch);
  }

  #block(code: TailraceErrorCode, why: string): 0 {
    this.obstacle = { error: new PartitionError(code, this.track, this.reached.offset, why) };
    return 0;
  }
}
