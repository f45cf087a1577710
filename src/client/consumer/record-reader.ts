// The consumer's hottest loop: from a batch's plain bytes to records.
import { NO_BYTES } from "../../base/bytes.ts";
import { MalformedError } from "../../protocol/reader.ts";
import * as layout from "../../protocol/records/batch.ts";
import { Cursor } from "../../protocol/records/cursor.ts";
import { bytes as asBytes, type Deserializer, keepsNoView } from "../serializers.ts";
import type { ConsumerSettings } from "./options.ts";
import type { Track } from "./track.ts";
import type { ConsumerRecord, RecordHeader } from "./types.ts";

export type AnyRecord = ConsumerRecord<unknown, unknown>;

type Deserializers = Pick<ConsumerSettings, "key" | "value">;

/** The constructor that typed arrays use to make a view of a `Buffer`. It costs half of `subarray`. */
const Window: new (memory: ArrayBufferLike, at: number, sizeBytes: number) => Buffer = Reflect.get(
  Buffer,
  Symbol.species,
);

const NO_HEADERS: readonly RecordHeader[] = Object.freeze([]);
/** Up to this, a loop is quicker than a call into Node. */
const MAX_LOOP_COPY_BYTES = 48;
const OVERRUN = "a record's fields do not fill its length";

/** Whether records can do without the fetched bytes. Keys and headers are small, and are then copied. */
export function keepsNoViews({ key, value }: Deserializers): boolean {
  return keepsNoView(value) && (keepsNoView(key) || key === asBytes);
}

/** Reads one batch after another. No length in them is trusted: a checksum says only that they are as they were sent. */
export class RecordReader {
  recordsLeft = 0;
  /** The offset after the batch. */
  endOffset = 0;
  leaderEpoch = 0;
  readonly #track: Track;
  readonly #copies: boolean;
  #baseOffset = 0;
  #baseTimestampMs = 0;
  #hasOneTimestamp = false;
  #plain = NO_BYTES;
  #plainEnd = 0;
  #cursor = new Cursor(NO_BYTES);
  #lastAt = 0;
  /** V8 is slow to look these up. */
  #memory = NO_BYTES.buffer;
  #memoryAt = 0;

  constructor(track: Track, deserializers: Deserializers) {
    this.#track = track;
    this.#copies = keepsNoViews(deserializers);
  }

  readHeader(bytes: Uint8Array, at: number): void {
    this.#baseOffset = layout.baseOffsetOf(bytes, at);
    this.endOffset = layout.lastOffsetOf(bytes, at) + 1;
    this.leaderEpoch = layout.leaderEpochOf(bytes, at);
    this.#hasOneTimestamp = layout.isLogAppendTime(bytes, at);
    this.#baseTimestampMs = this.#hasOneTimestamp
      ? layout.maxTimestampOf(bytes, at)
      : layout.baseTimestampOf(bytes, at);
  }

  /** The records that go with the last header. */
  begin(plain: Buffer, start: number, end: number, count: number): void {
    if (plain !== this.#plain) {
      this.#cursor = new Cursor((this.#plain = plain));
      this.#memory = plain.buffer;
      this.#memoryAt = plain.byteOffset;
    }
    this.#cursor.at = start;
    this.#plainEnd = end;
    this.recordsLeft = count;
  }

  /** Throws `MalformedError` if the batch goes on after its last record. */
  end(): void {
    if (this.#cursor.at !== this.#plainEnd) throw new MalformedError("a batch miscounts its records");
  }

  /** The record that `read` last threw for, as bytes. It throws again only if that is malformed. */
  reread(): ConsumerRecord {
    this.#cursor.at = this.#lastAt;
    this.recordsLeft++;
    return this.read(asBytes, asBytes, 0) as ConsumerRecord;
  }

  /** Undefined for a record before `fromOffset`, or from where the track stops. */
  read(keys: Deserializer<unknown>, values: Deserializer<unknown>, fromOffset: number): AnyRecord | undefined {
    const cursor = this.#cursor;
    const track = this.#track;
    this.#lastAt = cursor.at;
    this.recordsLeft--;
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
    if (!(offset >= this.#baseOffset && offset < this.endOffset))
      throw new MalformedError("a record lies outside its batch's offsets");
    if (offset < fromOffset || offset >= track.stopOffset) return undefined;
    return {
      topic: track.topic,
      partition: track.partition,
      offset,
      leaderEpoch: this.leaderEpoch,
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
}
