import { asBuffer, MIB } from "../../../base/bytes.ts";
import { pacer } from "../../../base/clock.ts";
import { AbortedFilter } from "../../../client/consumer/aborted.ts";
import { Errors } from "../../../protocol/errors.ts";
import { Fetch, READ_COMMITTED } from "../../../protocol/messages/fetch.ts";
import type { ReplyOf } from "../../../protocol/private/reports.ts";
import { MalformedError } from "../../../protocol/reader.ts";
import * as layout from "../../../protocol/records/batch.ts";
import { Cursor } from "../../../protocol/records/cursor.ts";
import { openRecords } from "../../../protocol/records/open.ts";
import { batchesIn, type DecodedRecord, readRecord } from "../../../protocol/records/read.ts";
import { ask } from "../asking.ts";
import { atLeaders } from "../locating.ts";
import type { Visit } from "../visit.ts";
import { Filter } from "./filter.ts";
import { type Lane, merged, rankIn } from "./lane.ts";
import { Portions, ROUND_BYTES } from "./portions.ts";
import { Sieve } from "./sieve.ts";

type Fetched = ReplyOf<typeof Fetch>["responses"][number]["partitions"][number];

/** It ends at the first of these, though never before it has got somewhere. Bytes count as fetched, and again as opened. */
const BUDGET = { sizeBytes: 32 * MIB, durationMs: 1500, heldHeaders: 200_000 };
/** Two bytes of a batch can be a header, and each becomes an object. */
const HEADER_LIMITS = { count: 1000, sizeBytes: MIB };
export const LANES_PER_ROUND = 100;
/** For records that must first be brought from an object store. */
const FETCH_WAIT_MS = 3000;
const RECORDS_PER_LOOK_AT_CLOCK = 32;
/** The last that names topics. */
const FETCH_VERSION = 12;

/** Reads committed records into the lanes, until no lane can have one that belongs on the page. */
export class Scan {
  scanned = 0;
  wasCutShort = false;
  readonly #visit: Visit;
  readonly #limit: number;
  readonly #filter: Filter;
  readonly #sieve: Sieve;
  readonly #portions: Portions;
  readonly #signal: AbortSignal;
  readonly #pace: () => Promise<void> | undefined;
  #untilMs: number | undefined;
  #spentBytes = 0;
  #heldHeaders = 0;

  constructor(visit: Visit, query: { limit: number; filter: string }, signal: AbortSignal) {
    this.#visit = visit;
    this.#limit = query.limit;
    this.#signal = signal;
    this.#pace = pacer(visit.services.host.clock);
    this.#filter = new Filter(query.filter, this.#pace);
    this.#sieve = new Sieve(query.filter);
    this.#portions = new Portions(query.filter !== "");
  }

  /** All its runs share one budget. */
  async run(all: readonly Lane[]): Promise<void> {
    const { clock } = this.#visit.services.host;
    const untilMs = (this.#untilMs ??= clock.elapsedMs() + BUDGET.durationMs);
    for (let lanes = this.#promising(all); lanes.length > 0; lanes = this.#promising(all)) {
      this.wasCutShort = this.#isOverBudget || clock.elapsedMs() > untilMs || this.#signal.aborted;
      if (this.wasCutShort) return;
      await this.#round(this.#portions.next(lanes));
      await this.#pace();
    }
  }

  /** Those that have not been read go first, since only a fetch's first partition gets a batch of any size. */
  #promising(lanes: readonly Lane[]): Lane[] {
    const lastMs = merged(lanes, this.#limit)[this.#limit - 1]?.record.timestampMs;
    const nearnessOf = (lane: Lane): number =>
      lane.horizonMs === undefined ? Number.MIN_SAFE_INTEGER : rankIn(lane, lane.horizonMs);
    const isBeaten = (lane: Lane): boolean => lastMs !== undefined && nearnessOf(lane) >= rankIn(lane, lastMs);
    return lanes
      .filter((lane) => !lane.isAtEnd && !lane.hasFailed && lane.matches.length < this.#limit && !isBeaten(lane))
      .sort((a, b) => nearnessOf(a) - nearnessOf(b))
      .slice(0, LANES_PER_ROUND)
      .sort((a, b) => Number(a.wasRead) - Number(b.wasRead));
  }

  async #round(portions: ReadonlyMap<Lane, number>): Promise<void> {
    const lanes = [...portions.keys()];
    const spentBefore = this.#spentBytes;
    const replies = new Map<number, Fetched>();
    await atLeaders(this.#visit, lanes, async (leader, part) => {
      const partitions = part.map((lane) => {
        return { partition: lane.partition, fetchOffset: lane.fetchOffset, partitionMaxBytes: portions.get(lane)! };
      });
      const topics = [{ topic: part[0]!.topic, partitions }];
      const body = {
        maxWaitMs: FETCH_WAIT_MS,
        minBytes: 1,
        maxBytes: ROUND_BYTES,
        isolationLevel: READ_COMMITTED,
        topics,
      };
      const reply = await ask(this.#visit, leader, Fetch, body, { line: "records", version: FETCH_VERSION });
      for (const it of reply?.responses[0]?.partitions ?? []) replies.set(it.partitionIndex, it);
      return reply !== undefined;
    });
    for (const lane of lanes) {
      const reply = replies.get(lane.partition);
      if (reply?.error !== Errors.NONE) lane.hasFailed = true;
      else if (!this.#isOverBudget) await this.#take(lane, reply);
    }
    for (const { records } of replies.values()) this.#spentBytes += records?.length ?? 0;
    // Each was known to have records, and the first had room for any batch.
    if (this.#spentBytes === spentBefore) for (const lane of lanes) lane.hasFailed = true;
  }

  async #take(lane: Lane, { records, abortedTransactions }: Fetched): Promise<void> {
    const aborted = new AbortedFilter(abortedTransactions ?? []);
    lane.emptyFetches++;
    try {
      for (const batch of records ? batchesIn(records) : []) {
        if (!layout.hasValidCrc(batch)) throw new MalformedError("a batch fails its checksum");
        lane.emptyFetches = 0;
        this.#portions.note(batch);
        lane.enterBatch(layout.baseOffsetOf(batch));
        const isHidden = aborted.hides(batch) || layout.isControl(batch);
        if (!isHidden && !(await this.#lookThrough(lane, batch))) return;
        if (!lane.pass(layout.lastOffsetOf(batch) + 1) || this.#isOverBudget) return;
        await this.#pace();
      }
    } catch (error) {
      if (!(error instanceof MalformedError)) throw error;
      lane.hasFailed = true;
    }
  }

  /** Returns false if it stopped inside the batch, because the lane has all that it can use or hold. */
  async #lookThrough(lane: Lane, batch: Uint8Array): Promise<boolean> {
    const plain = asBuffer(await openRecords(batch, this.#visit.services.host.jobs));
    this.#spentBytes += plain.length;
    this.#sieve.load(plain);
    const baseOffset = layout.baseOffsetOf(batch);
    const baseMs = layout.recordTimestampOf(batch, 0);
    const hasOneTime = layout.isLogAppendTime(batch);
    const cursor = new Cursor(plain);
    for (let start = 0, count = 1; start < plain.length; count++) {
      cursor.at = start;
      const end = cursor.enterRecord();
      const deltaMs = cursor.signed();
      const offset = baseOffset + cursor.signed();
      if (!(cursor.at <= end && end <= plain.length)) throw new MalformedError("a record does not fit its length");
      if (offset >= lane.untilOffset) break;
      if (lane.matches.length >= this.#limit || this.#heldHeaders > BUDGET.heldHeaders) return false;
      if (offset >= lane.fetchOffset) {
        if (this.#sieve.passes(start, end)) {
          cursor.at = start;
          const record = readRecord(cursor, batch, HEADER_LIMITS);
          const verdict = this.#filter.matches(record);
          if (verdict instanceof Promise ? await verdict : verdict) this.#keep(lane, record);
        }
        this.scanned++;
        lane.look(offset, hasOneTime ? baseMs : baseMs + deltaMs);
      }
      start = end;
      const pause = count % RECORDS_PER_LOOK_AT_CLOCK === 0 ? this.#pace() : undefined;
      if (pause !== undefined) await pause;
    }
    return true;
  }

  #keep(lane: Lane, record: DecodedRecord): void {
    const heldBefore = lane.heldHeaders;
    lane.keep(record, this.#limit);
    this.#heldHeaders += lane.heldHeaders - heldBefore;
  }

  get #isOverBudget(): boolean {
    return this.#spentBytes > BUDGET.sizeBytes || this.#heldHeaders > BUDGET.heldHeaders;
  }
}
