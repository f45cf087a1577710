import { KIB, MIB } from "../../base/bytes.ts";
import { Queue } from "../../base/queue.ts";
import type { Producer, ProducerOptions, ProducerRecord, Receipt } from "../../client.ts";
import { hasCode } from "../../client/errors.ts";
import { abortable, onAbort } from "../../client/waiting.ts";
import { size } from "./format.ts";
import { MAX_LINE_BYTES } from "./lines.ts";
import type { Session } from "./session.ts";
import { CommandError } from "./status.ts";

/** Records that go in one call. */
interface Run {
  readonly records: ProducerRecord[];
  sizeBytes: number;
  /** Set for a record that goes alone. */
  readonly lineNumber?: number;
}

const MIN_WINDOW_BYTES = MIB;
/** Records beyond what the requests in flight can hold would only wait, and be copied by each garbage collection. */
const USUAL_WINDOW_BYTES = 4 * MIB;
/** Keys spread the window over every partition, and a broker's work goes by the number of batches. */
const WIDE_WINDOW = { bytesPerPartition: 16 * KIB, mostBytes: 64 * MIB };
/** A partition has five batches in flight, so their size sets its pace. This is half of what a broker takes by default. */
const BATCH_BYTES = 512 * KIB;
/** What a record under way takes in memory beside its bytes, so that short lines fill the window too. */
const RECORD_WEIGHT_BYTES = 64;
/** Lines in no order of size set few records for length. After this many, the topic is asked what it takes. */
const LONE_RECORDS_BEFORE_ASKING = 16;
const SIZE_LIMITS = ["max.message.bytes", "max.decompressed.message.bytes", "segment.bytes"];

/** Sends a stream of records in order, keeps count of those that are stored, and stops at the first failure. */
export class Upload {
  storedRecords = 0;
  storedBytes = 0;
  /** Those of calls that failed. Some may be stored. */
  doubtfulRecords = 0;
  readonly #failure = new AbortController();
  readonly failed: AbortSignal = this.#failure.signal;
  readonly #unreachable = new AbortController();
  readonly #session: Session;
  readonly #producer: Producer;
  readonly #runs = new Queue<Run>();
  readonly #calls = new Queue<{ done: Promise<void>; weightBytes: number }>();
  readonly #startMs = performance.now();
  #open: Run | undefined;
  #weightBytes = 0;
  #maxWindowBytes = USUAL_WINDOW_BYTES;
  /** A longer record goes alone: if it is too large, its line is then known, and nothing after it is sent. */
  #longestBytes = 4 * KIB;
  #loneRecords = 0;
  readonly #addedBytes: number;

  /** Every record has `addedBytes` beyond its line. */
  constructor(session: Session, options: ProducerOptions, addedBytes: number) {
    this.#session = session;
    this.#addedBytes = addedBytes;
    this.#producer = session.client.producer({ ...options, batchBytes: BATCH_BYTES, bufferBytes: 2 * MAX_LINE_BYTES });
    onAbort(session.signal, () => {
      if (session.signalled !== undefined) return;
      this.#failure.abort(session.signal.reason);
      this.#unreachable.abort();
    });
  }

  add(record: ProducerRecord, sizeBytes: number, lineNumber: number): void {
    if (sizeBytes > this.#longestBytes) {
      this.#longestBytes = sizeBytes;
      this.#runs.push({ records: [record], sizeBytes, lineNumber });
      this.#open = undefined;
      return;
    }
    if (this.#open === undefined) this.#runs.push((this.#open = { records: [], sizeBytes: 0 }));
    this.#open.records.push(record);
    this.#open.sizeBytes += sizeBytes;
  }

  /** Sends what was added, and resolves when it is time for more. */
  async send(): Promise<void> {
    this.#open = undefined;
    for (let run; !this.failed.aborted && (run = this.#runs.shift()) !== undefined;) {
      const weightBytes = run.sizeBytes + run.records.length * RECORD_WEIGHT_BYTES;
      this.#calls.push({ done: this.#call(run), weightBytes });
      this.#weightBytes += weightBytes;
      // About a second's worth is under way, so that on a slow link no record times out in the queue.
      const bytesPerSecond = (1000 * this.storedBytes) / (performance.now() - this.#startMs);
      const windowBytes = Math.min(this.#maxWindowBytes, Math.max(MIN_WINDOW_BYTES, bytesPerSecond));
      await this.#drainTo(run.lineNumber === undefined ? windowBytes : 0);
    }
    this.failed.throwIfAborted();
  }

  async finish(): Promise<void> {
    await this.send().catch(() => {});
    // What is under way is waited for after a refusal too, so that the counts are right. Its failures go to `failed`.
    await this.#producer.close({ signal: this.#unreachable.signal }).catch(() => {});
    for (let call; (call = this.#calls.shift()) !== undefined;) await call.done;
    this.failed.throwIfAborted();
  }

  async #drainTo(weightBytes: number): Promise<void> {
    while (this.#weightBytes > weightBytes) {
      await abortable(this.#calls.peek()!.done, this.failed).catch(() => this.failed.throwIfAborted());
      this.#weightBytes -= this.#calls.shift()!.weightBytes;
    }
  }

  /** Lets records that are sure to fit go together. Without an answer, as for want of permission, they go on alone. */
  async #learnLimit(name: string): Promise<void> {
    const { admin, signal } = this.#session;
    const asked = admin.describeConfigs([{ type: "topic", name }], { names: SIZE_LIMITS, signal });
    const [entries = []] = await asked.catch(() => []);
    const limits = entries.map(({ value }) => Number(value)).filter((limit) => limit > 0);
    if (limits.length === 0) return;
    // Half leaves room for the framing, and for a codec that makes a record larger.
    this.#longestBytes = Math.max(this.#longestBytes, Math.min(...limits) / 2 - this.#addedBytes);
  }

  #widenFor(receipts: readonly Receipt[]): void {
    const partitions = 1 + receipts.reduce((highest, { partition }) => Math.max(highest, partition), 0);
    const wantedBytes = Math.min(WIDE_WINDOW.mostBytes, partitions * WIDE_WINDOW.bytesPerPartition);
    this.#maxWindowBytes = Math.max(this.#maxWindowBytes, wantedBytes);
  }

  #call({ records, sizeBytes, lineNumber }: Run): Promise<void> {
    const count = records.length;
    const isKeyed = records[0]!.partition === undefined && Boolean(records[0]!.key);
    return this.#producer.send(records).then(
      (receipts) => {
        if (lineNumber !== undefined && ++this.#loneRecords === LONE_RECORDS_BEFORE_ASKING) {
          void this.#learnLimit(receipts[0]!.topic);
        }
        if (isKeyed) this.#widenFor(receipts);
        this.storedRecords += count;
        this.storedBytes += sizeBytes;
      },
      (error) => {
        if (lineNumber !== undefined && hasCode(error, "MESSAGE_TOO_LARGE")) {
          const advice = "raise the topic's max.message.bytes, or try --compression";
          return this.#failure.abort(
            new CommandError(`Line ${lineNumber} is too large, at ${size(sizeBytes)}: ${advice}.`),
          );
        }
        this.doubtfulRecords += count;
        this.#failure.abort(error);
      },
    );
  }
}
