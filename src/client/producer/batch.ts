import { NO_BYTES, setInt16, setInt32, setInt64, view } from "../../base/bytes.ts";
import * as layout from "../../protocol/records/batch.ts";
import { Cursor } from "../../protocol/records/cursor.ts";
import { packRecords } from "../../protocol/records/pack.ts";
import type { TailraceError } from "../errors.ts";
import type { BufferPool } from "./buffers.ts";
import type { Entry } from "./entry.ts";
import type { ProducerSettings } from "./options.ts";
import { lengthOf, putField, putVarint, varintBytes } from "./payloads.ts";
import type { Send, Stub } from "./send.ts";

/** A record's promise and receipt count toward `bufferBytes`, or tiny records would take memory without bound. */
export const RECORD_OVERHEAD_BYTES = 200;
/** The most that a record's length, attributes and two deltas take. */
export const MAX_PREFIX_BYTES = 21;

export interface Claim {
  readonly producerId: number;
  readonly producerEpoch: number;
}

/** Records of one partition, encoded as they come, and who waits for each. */
export class Batch {
  readonly createdAtMs: number;
  sizeBytes: number = layout.BATCH_HEADER_BYTES;
  /** Takes no more records. */
  isSealed = false;
  isInFlight = false;
  /** An attempt ended with no word of whether the broker stored it. */
  isInDoubt = false;
  /** It was cut from a batch that was in doubt. */
  isPartOfDoubt = false;
  isDone = false;
  /** -1 until it is first sent, and again when its partition starts a new epoch. */
  baseSequence = -1;
  attempts = 0;
  readonly #pool: BufferPool;
  readonly #stubs: Stub[] = [];
  readonly #sends: Send[] = [];
  #bytes: Buffer;
  #packed: Uint8Array | undefined;
  #baseTimestampMs = 0;
  #maxTimestampMs = 0;

  constructor(pool: BufferPool, capacityBytes: number, createdAtMs: number) {
    this.#pool = pool;
    this.#bytes = pool.take(capacityBytes);
    this.createdAtMs = createdAtMs;
  }

  get count(): number {
    return this.#stubs.length;
  }

  append(entry: Entry, stub: Stub, send: Send): void {
    let at = this.#begin(entry.fieldsBytes, stub, send);
    const bytes = this.#bytes;
    const { headers } = entry;
    at = putField(bytes, at, entry.key, entry.keyLength);
    at = putField(bytes, at, entry.value, entry.valueLength);
    at = putVarint(bytes, at, headers.length >> 1);
    for (let i = 0; i < headers.length; i++) at = putField(bytes, at, headers[i]!, lengthOf(headers[i]!));
  }

  /** The bytes to send. They are compressed once, and stamped for each attempt. */
  stamp(claim: Claim, settings: ProducerSettings): Uint8Array {
    const packed = (this.#packed ??= this.#pack(settings));
    setInt64(packed, layout.PRODUCER_ID_AT, claim.producerId);
    setInt16(packed, layout.PRODUCER_EPOCH_AT, claim.producerEpoch);
    setInt32(packed, layout.BASE_SEQUENCE_AT, claim.producerId < 0 ? -1 : this.baseSequence);
    layout.renewCrc(packed);
    return packed;
  }

  /** `baseOffset` and `appendTimeMs` are -1 where the broker gave none. */
  succeed(baseOffset: number, appendTimeMs: number): void {
    const stubs = this.#stubs;
    const sends = this.#sends;
    this.#release();
    for (let i = 0; i < stubs.length; i++) {
      const stub = stubs[i]!;
      if (baseOffset >= 0) stub.offset = baseOffset + i;
      if (appendTimeMs >= 0) stub.timestampMs = appendTimeMs;
      sends[i]!.done();
    }
  }

  fail(error: TailraceError): void {
    this.#release();
    for (const send of this.#sends) send.done(error);
  }

  /** Ends this batch. Each record moves to the part that `sort` numbers, or fails with the error that it gives. */
  divide(sort: (index: number) => number | TailraceError): Batch[] {
    const parts: Batch[] = [];
    const cursor = new Cursor(this.#bytes);
    cursor.at = layout.BATCH_HEADER_BYTES;
    for (const [index, send] of this.#sends.entries()) {
      const end = cursor.enterRecord();
      // The two deltas are written anew.
      cursor.signed();
      cursor.signed();
      const fate = sort(index);
      if (typeof fate === "number") {
        const part = (parts[fate] ??= new Batch(this.#pool, layout.BATCH_HEADER_BYTES, this.createdAtMs));
        const at = part.#begin(end - cursor.at, this.#stubs[index]!, send);
        this.#bytes.copy(part.#bytes, at, cursor.at, end);
        part.isSealed = true;
        part.isInDoubt = part.isPartOfDoubt = this.isInDoubt;
      } else {
        send.done(fate);
      }
      cursor.at = end;
    }
    this.#release();
    return parts;
  }

  /** Writes what comes before a record's key, and returns where that goes. May replace `#bytes`. */
  #begin(fieldsBytes: number, stub: Stub, send: Send): number {
    const index = this.#stubs.length;
    const { timestampMs } = stub;
    if (index === 0) this.#baseTimestampMs = timestampMs;
    if (timestampMs > this.#maxTimestampMs) this.#maxTimestampMs = timestampMs;
    const deltaMs = timestampMs - this.#baseTimestampMs;
    const recordBytes = 1 + varintBytes(deltaMs) + varintBytes(index) + fieldsBytes;
    const start = this.sizeBytes;
    this.sizeBytes = start + varintBytes(recordBytes) + recordBytes;
    if (this.sizeBytes > this.#bytes.length) this.#grow(start);
    this.#stubs.push(stub);
    this.#sends.push(send);
    this.#pool.usedBytes += RECORD_OVERHEAD_BYTES;
    const bytes = this.#bytes;
    const at = putVarint(bytes, start, recordBytes);
    bytes[at] = 0;
    return putVarint(bytes, putVarint(bytes, at + 1, deltaMs), index);
  }

  #grow(filledBytes: number): void {
    const larger = this.#pool.take(Math.max(this.sizeBytes, this.#bytes.length * 2));
    this.#bytes.copy(larger, 0, 0, filledBytes);
    this.#pool.give(this.#bytes);
    this.#bytes = larger;
  }

  #pack({ compression, compressionLevel, transactionalId }: ProducerSettings): Uint8Array {
    this.isSealed = true;
    const plain = view(this.#bytes, 0, this.sizeBytes);
    layout.stampBatch(plain, 0, -1);
    setInt32(plain, layout.LENGTH_AT, this.sizeBytes - layout.LOG_OVERHEAD_BYTES);
    plain[layout.MAGIC_AT] = layout.MAGIC;
    setInt16(plain, layout.ATTRIBUTES_AT, transactionalId === undefined ? 0 : layout.TRANSACTIONAL_BIT);
    setInt32(plain, layout.LAST_OFFSET_DELTA_AT, this.count - 1);
    setInt64(plain, layout.BASE_TIMESTAMP_AT, this.#baseTimestampMs);
    setInt64(plain, layout.MAX_TIMESTAMP_AT, this.#maxTimestampMs);
    setInt32(plain, layout.RECORD_COUNT_AT, this.count);
    if (compression === "none") return plain;
    return packRecords(plain, view(plain, layout.BATCH_HEADER_BYTES, plain.length), compression, compressionLevel);
  }

  #release(): void {
    this.isDone = true;
    this.#pool.usedBytes -= this.count * RECORD_OVERHEAD_BYTES;
    this.#pool.give(this.#bytes);
    this.#bytes = NO_BYTES;
    this.#packed = undefined;
  }
}
