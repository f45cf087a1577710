import { asBuffer, MIB, view } from "../../base/bytes.ts";
import { messageOf } from "../../base/errors.ts";
import { MalformedError } from "../../protocol/reader.ts";
import * as layout from "../../protocol/records/batch.ts";
import { unpackRecords } from "../../protocol/records/pack.ts";
import type { TailraceErrorCode } from "../errors.ts";
import { AbortedFilter, type AbortedList } from "./aborted.ts";
import { PartitionError } from "./errors.ts";
import type { ConsumerSettings } from "./options.ts";
import { type AnyRecord, RecordReader } from "./record-reader.ts";
import { Mark, type Track } from "./track.ts";
import type { ConsumerRecord } from "./types.ts";

type Decoding = Pick<ConsumerSettings, "key" | "value" | "maxBatchRecords" | "maxDecompressedBytes">;

const MAX_OPENED_BYTES = MIB;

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
  readonly #reader: RecordReader;
  readonly #bytes: Buffer;
  readonly #aborted: AbortedFilter | undefined;
  #nextBatchAt = 0;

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
    this.#reader = new RecordReader(track, decoding);
    this.#bytes = bytes;
    this.#aborted = aborted?.length ? new AbortedFilter(aborted) : undefined;
  }

  get frame(): ArrayBufferLike {
    return this.#bytes.buffer;
  }

  get isSpent(): boolean {
    return this.#reader.recordsLeft === 0 && this.#nextBatchAt === this.#bytes.length;
  }

  /** The next records, of which there may be none. It opens no further batch once it has decompressed a fair amount. */
  take(): AnyRecord[] {
    const records: AnyRecord[] = [];
    let openedBytes = 0;
    try {
      while (records.length < this.#decoding.maxBatchRecords && this.obstacle === undefined && !this.isSpent) {
        if (this.#reader.recordsLeft > 0) this.#decode(records);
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
    this.#reader.readHeader(bytes, at);
    const count = layout.recordCountOf(bytes, at);
    if (count < 0) throw new MalformedError("a batch miscounts its records");
    const isHidden = this.#aborted?.hides(view(bytes, at, end)) === true || layout.isControl(bytes, at);
    if (isHidden || count === 0 || layout.baseOffsetOf(bytes, at) >= this.track.stopOffset) {
      this.#passBatch();
      return sizeBytes;
    }
    if (layout.compressionOf(bytes, at) === "none") {
      this.#reader.begin(bytes, at + layout.BATCH_HEADER_BYTES, end, count);
      return sizeBytes;
    }
    const { maxDecompressedBytes } = this.#decoding;
    const plain = unpackRecords(view(bytes, at, end), maxDecompressedBytes);
    if (plain === "corrupt") throw new MalformedError("a batch cannot be decompressed");
    if (plain === "too-large") {
      return this.#block(
        "MESSAGE_TOO_LARGE",
        `a batch decompresses to over maxDecompressedBytes, ${maxDecompressedBytes}.`,
      );
    }
    this.#reader.begin(asBuffer(plain), 0, plain.length, count);
    return plain.length;
  }

  #decode(records: AnyRecord[]): void {
    const { key, value, maxBatchRecords } = this.#decoding;
    const reader = this.#reader;
    const fromOffset = this.reached.offset;
    try {
      while (reader.recordsLeft > 0 && records.length < maxBatchRecords) {
        const record = reader.read(key, value, fromOffset);
        if (record !== undefined) records.push(record);
      }
    } catch (cause) {
      const record = reader.reread();
      const why = `its deserializer rejected the record (${messageOf(cause)}). Seek past it, or set onBadRecord.`;
      const error = new PartitionError("DESERIALIZATION_FAILED", this.track, record.offset, why, cause);
      this.obstacle = { error, record };
    }
    if (reader.recordsLeft > 0) return;
    reader.end();
    this.#passBatch();
  }

  #passBatch(): void {
    const capped = Math.min(this.#reader.endOffset, this.track.stopOffset);
    if (capped > this.reached.offset) this.reached.set(capped, this.#reader.leaderEpoch);
  }

  #block(code: TailraceErrorCode, why: string): 0 {
    this.obstacle = { error: new PartitionError(code, this.track, this.reached.offset, why) };
    return 0;
  }
}
