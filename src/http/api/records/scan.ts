import { asBuffer, KIB, MIB } from "../../../base/bytes.ts";
import { pacer } from "../../../base/clock.ts";
import { AbortedFilter } from "../../../client/consumer/aborted.ts";
import { Errors } from "../../../protocol/errors.ts";
import { Fetch, READ_COMMITTED } from "../../../protocol/messages/fetch.ts";
import type { ReplyOf } from "../../../protocol/private/reports.ts";
import { MalformedError } from "../../../protocol/reader.ts";
import * as layout from "../../../protocol/records/batch.ts";
import { openRecords } from "../../../protocol/records/open.ts";
import { batchesIn, recordsIn } from "../../../protocol/records/read.ts";
import { ask } from "../asking.ts";
import { atLeaders } from "../locating.ts";
import type { Visit } from "../visit.ts";
import { Filter } from "./filter.ts";
import { type Lane, merged, rankIn } from "./lane.ts";

type Fetched = ReplyOf<typeof Fetch>["responses"][number]["partitions"][number];

/** It ends at the first of these, though never before it has got somewhere. Bytes count as fetched, and again as opened. */
const BUDGET = { sizeBytes: 32 * MIB, durationMs: 1500, heldHeaders: 200_000 };
/** Two bytes of a batch can be a header, and each becomes an object. */
const HEADER_LIMITS = { count: 1000, sizeBytes: MIB };
export const LANES_PER_ROUND = 100;
/** For records that must first be brought from an object store. */
const FETCH_WAIT_MS = 3000;
const ROUND_BYTES = 2 * MIB;
const FIRST_FETCH_BYTES = 16 * KIB;
const RECORDS_PER_LOOK_AT_CLOCK = 32;
/** The last that names topics. */
const FETCH_VERSION = 12;

/** Reads committed records into the lanes, until no lane can have one that belongs on the page. */
export class Scan {
  scanned = 0;
  wasCutShort = false;
  readonly #visit: Visit;
  readonly #lanes: readonly Lane[];
  readonly #limit: number;
  readonly #filter: Filter;
  readonly #signal: AbortSignal;
  readonly #pace: () => Promise<void> | undefined;
  #spentBytes = 0;
  #heldHeaders = 0;

  constructor(visit: Visit, lanes: readonly Lane[], query: { limit: number; filter: string }, signal: AbortSignal) {
    this.#visit = visit;
    this.#lanes = lanes;
    this.#limit = query.limit;
    this.#signal = signal;
    this.#pace = pacer(visit.services.host.clock);
    this.#filter = new Filter(query.filter, this.#pace);
  }

  async run(): Promise<void> {
    const { clock } = this.#visit.services.host;
    const untilMs = clock.elapsedMs() + BUDGET.durationMs;
    for (
      let lanes = this.#promising(), laneBytes = FIRST_FETCH_BYTES;
      lanes.length > 0;
      laneBytes = Math.min(MIB, 4 * laneBytes)
    ) {
      this.wasCutShort = this.#isOverBudget || clock.elapsedMs() > untilMs || this.#signal.aborted;
      if (this.wasCutShort) return;
      await this.#round(lanes, laneBytes);
      await this.#pace();
      lanes = this.#promising();
    }
  }

  /** Those that have not been read go first, since only a fetch's first partition gets a batch of any size. */
  #promising(): Lane[] {
    const lastMs = merged(this.#lanes, this.#limit)[this.#limit - 1]?.record.timestampMs;
    const nearnessOf = (lane: Lane): number =>
      lane.horizonMs === undefined ? Number.MIN_SAFE_INTEGER : rankIn(lane, lane.horizonMs);
    const isBeaten = (lane: Lane): boolean => lastMs !== undefined && nearnessOf(lane) >= rankIn(lane, lastMs);
    return this.#lanes
      .filter((lane) => !lane.isAtEnd && !lane.hasFailed && lane.matches.length < this.#limit && !isBeaten(lane))
      .sort((a, b) => nearnessOf(a) - nearnessOf(b))
      .slice(0, LANES_PER_ROUND)
      .sort((a, b) => Number(a.wasRead) - Number(b.wasRead));
  }

  async #round(lanes: readonly Lane[], partitionMaxBytes: number): Promise<void> {
    const spentBefore = this.#spentBytes;
    const replies = new Map<number, Fetched>();
    await atLeaders(this.#visit, lanes, async (leader, part) => {
      const partitions = part.map(({ partition, fetchOffset }) => ({ partition, fetchOffset, partitionMaxBytes }));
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
    try {
      for (const batch of records ? batchesIn(records) : []) {
        if (!layout.hasValidCrc(batch)) throw new MalformedError("a batch fails its checksum");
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
    const plain = await openRecords(batch, this.#visit.services.host.jobs);
    this.#spentBytes += plain.length;
    let count = 0;
    for (const record of recordsIn(batch, asBuffer(plain), HEADER_LIMITS)) {
      if (record.offset >= lane.untilOffset) break;
      if (lane.matches.length >= this.#limit || this.#heldHeaders > BUDGET.heldHeaders) return false;
      if (record.offset >= lane.fetchOffset) {
        this.scanned++;
        const verdict = this.#filter.matches(record);
        const isMatch = verdict instanceof Promise ? await verdict : verdict;
        const heldBefore = lane.heldHeaders;
        lane.look(record, isMatch, this.#limit);
        this.#heldHeaders += lane.heldHeaders - heldBefore;
      }
      if (++count % RECORDS_PER_LOOK_AT_CLOCK === 0) await this.#pace();
    }
    return true;
  }

  get #isOverBudget(): boolean {
    return this.#spentBytes > BUDGET.sizeBytes || this.#heldHeaders > BUDGET.heldHeaders;
  }
}
