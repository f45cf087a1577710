// What clients have been told, and so what the broker owes them.
import assert from "node:assert/strict";
import { baseOffsetOf, batchSizeOf, LOG_OVERHEAD_BYTES, MAGIC_AT } from "../../../src/protocol/records/batch.ts";
import { type BatchOptions, buildBatch } from "../../../src/protocol/records/build.ts";
import type { Random } from "../world/random.ts";
import type { Settings } from "./requests.ts";

export interface Batch {
  readonly partition: Partition;
  readonly bytes: Buffer;
  readonly timestampsMs: readonly number[];
  /** The topic's `era` when the batch was first sent. */
  readonly era: number;
  /** Where the broker has said that it is, for as long as that binds the broker. */
  offset: number | undefined;
}

export const endOf = (batch: Batch) => batch.offset! + batch.timestampsMs.length;

/** The whole batches in a fetch's records. */
export function splitBatches(records: Uint8Array): Buffer[] {
  const batches: Buffer[] = [];
  let rest = Buffer.from(records.buffer, records.byteOffset, records.length);
  while (rest.length >= LOG_OVERHEAD_BYTES && rest.length >= batchSizeOf(rest)) {
    assert(batchSizeOf(rest) > MAGIC_AT, "A fetch returned damaged bytes");
    batches.push(rest.subarray(0, batchSizeOf(rest)));
    rest = rest.subarray(batchSizeOf(rest));
  }
  return batches;
}

/** The checksum and the rest of the header, which the broker must not change. */
const fingerprintOf = (bytes: Buffer) => bytes.toString("latin1", MAGIC_AT, 80);

/** One topic from its creation to its deletion. Another of the same name is another `Topic`. */
export class Topic {
  readonly name: string;
  readonly partitions: Partition[];
  id = "";
  state: "creating" | "live" | "deleting" | "deleted" = "creating";
  settings: Settings;
  /** A change of settings that was sent and not yet answered. */
  wanted: Settings | undefined;
  /** Rises with each change of settings. */
  era = 0;
  /** Batches from before this era may have been shown to consumers under a weaker promise. */
  firmFromEra = 0;

  constructor(name: string, partitionCount: number, settings: Settings) {
    this.name = name;
    this.settings = settings;
    this.partitions = Array.from({ length: partitionCount }, (_, index) => new Partition(this, index));
  }

  /** How many records up to the batch's end a power cut may take, now that it was read or acknowledged to `acks=all`. */
  recordsAtRisk(batch: Batch): number {
    if (this.wanted || batch.era < this.firmFromEra) return Infinity;
    return this.settings["durability"] === "page-cache" ? Number(this.settings["flush.messages"] ?? Infinity) - 1 : 0;
  }
}

export class Partition {
  readonly topic: Topic;
  readonly index: number;
  /** All below it survives a kill. */
  promisedEnd = 0;
  /** All below it survives a power cut. */
  durableEnd = 0;
  readonly placed = new Map<number, Batch>();
  readonly #sent = new Map<string, Batch>();

  constructor(topic: Topic, index: number) {
    this.topic = topic;
    this.index = index;
  }

  get name(): string {
    return `${this.topic.name}-${this.index}`;
  }

  /** A batch like no other, of about that size, with timestamps that are not quite in order. */
  newBatch(random: Random, sizeBytes: number, nowMs: number, options?: BatchOptions): Batch {
    const timestampsMs = Array.from({ length: random.integer(1, 4) }, () => nowMs - random.integer(0, 30));
    const records = timestampsMs.map((timestampMs) => ({
      timestampMs,
      key: random.bytes(8),
      value: Buffer.alloc(Math.ceil(sizeBytes / timestampsMs.length), random.bytes(61)),
    }));
    const bytes = buildBatch(records, options);
    const batch = { partition: this, bytes, timestampsMs, era: this.topic.era, offset: undefined };
    this.#sent.set(fingerprintOf(bytes), batch);
    return batch;
  }

  /** The broker has said, in a reply to a produce or a fetch, that the batch is at that offset. */
  place(batch: Batch, offset: number, recordsAtRisk: number): void {
    assert((batch.offset ?? offset) === offset, `${this.name} has one batch at both ${batch.offset} and ${offset}`);
    assert((this.placed.get(offset) ?? batch) === batch, `${this.name} lost the batch at ${offset} to another`);
    batch.offset = offset;
    this.placed.set(offset, batch);
    this.promisedEnd = Math.max(this.promisedEnd, endOf(batch));
    this.durableEnd = Math.max(this.durableEnd, endOf(batch) - recordsAtRisk);
  }

  /** Checks the records that a fetch from that offset returned. */
  read(records: Uint8Array, fromOffset: number): Batch[] {
    let previous: Batch | undefined;
    return splitBatches(records).map((bytes) => {
      const offset = baseOffsetOf(bytes);
      const batch = this.#sent.get(fingerprintOf(bytes));
      assert(batch, `${this.name} has a batch at ${offset} that was never sent to it`);
      assert(bytes.subarray(MAGIC_AT).equals(batch.bytes.subarray(MAGIC_AT)), `${this.name} is changed at ${offset}`);
      this.place(batch, offset, this.topic.recordsAtRisk(batch));
      const follows = previous ? offset === endOf(previous) : offset <= fromOffset && fromOffset < endOf(batch);
      assert(follows, `${this.name} lost its place: ${offset} came for ${previous ? endOf(previous) : fromOffset}`);
      return (previous = batch);
    });
  }

  /** Releases the broker from what it did not promise to have on disk. */
  powerWasCut(): void {
    for (const [offset, batch] of this.placed) {
      if (offset < this.durableEnd) continue;
      this.placed.delete(offset);
      batch.offset = undefined;
    }
    this.promisedEnd = this.durableEnd;
  }
}
