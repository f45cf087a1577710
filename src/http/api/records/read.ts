// One page of a topic's records: which partitions to read, from where, and what to give of them.
import type { Location } from "../../../api/observer/locate.ts";
import { MIB } from "../../../base/bytes.ts";
import { pacer } from "../../../base/clock.ts";
import { Slots } from "../../../base/concurrency.ts";
import { sumOf } from "../../../base/figures.ts";
import { sleep } from "../../../client/waiting.ts";
import type { TopicImage } from "../../../metadata/image.ts";
import { boundsOf, offsetsAt } from "../locating.ts";
import type { RecordPage, RecordQuery, ShownRecord } from "../types.ts";
import type { Visit } from "../visit.ts";
import { type Cursor, cursorAt, textOf } from "./cursor.ts";
import { Lane, merged } from "./lane.ts";
import { LANES_PER_ROUND, Scan } from "./scan.ts";
import { shown, weightOf } from "./show.ts";

type Query = Required<Omit<RecordQuery, "partition">> & Pick<RecordQuery, "partition">;
type Page = Omit<RecordPage, "cursor" | "olderCursor">;

interface Reading {
  readonly visit: Visit;
  readonly topic: string;
  readonly query: Query;
  readonly signal: AbortSignal;
}

const MAX_REPLY_BYTES = 2 * MIB;
const POLL = { leastMs: 200, msPerPartition: 0.1 };

/** Bounds the memory that all readers take together. */
const scans = new Slots(4);

export async function readRecords(
  visit: Visit,
  topic: TopicImage,
  query: Query,
  signal: AbortSignal,
): Promise<RecordPage> {
  const { clock } = visit.services.host;
  const cursor = cursorAt(topic, query.from);
  const partitions = query.partition === undefined ? [...topic.partitions.keys()] : [query.partition];
  const reading = { visit, topic: topic.name, query, signal };
  const untilMs = clock.elapsedMs() + query.waitMs;
  let olderCursor: string | null = null;
  for (;;) {
    const bounds = await placeCursor(visit, topic.name, partitions, cursor);
    let page: Page;
    if (cursor.isBackward) {
      const older = { ...cursor, offsets: [...cursor.offsets] };
      page = await readBackward(reading, bounds, older);
      const hasOlder = (partition: number): boolean =>
        !bounds.has(partition) || older.offsets[partition]! > bounds.get(partition)!.startOffset;
      if (partitions.some(hasOlder)) olderCursor = textOf(older);
      cursor.isBackward = false;
    } else page = await readForward(reading, bounds, cursor);
    page.unavailable = partitions
      .filter((it) => !bounds.has(it))
      .concat(page.unavailable)
      .sort((a, b) => a - b);
    const leftMs = untilMs - clock.elapsedMs();
    if (page.scanned > 0 || !page.isAtEnd || leftMs <= 0) return { ...page, cursor: textOf(cursor), olderCursor };
    await sleep(clock, Math.min(leftMs, Math.max(POLL.leastMs, partitions.length * POLL.msPerPartition)), signal);
  }
}

/** Gives the cursor an offset in each partition that it can, and returns those partitions' bounds. */
async function placeCursor(
  visit: Visit,
  topic: string,
  partitions: readonly number[],
  { offsets, start }: Cursor,
): Promise<Map<number, Location>> {
  const found = await boundsOf(
    visit,
    partitions.map((partition) => ({ topic, partition })),
  );
  const bounds = new Map(Array.from(found, ([{ partition }, location]) => [partition, location]));
  const unplaced = [...found.keys()].filter(({ partition }) => offsets[partition] === null);
  if (typeof start === "object" && "timeMs" in start) {
    for (const [place, offset] of await offsetsAt(visit, unplaced, start.timeMs, "committed")) {
      offsets[place.partition] = offset ?? found.get(place)!.lastStableOffset;
    }
  } else {
    for (const { partition } of unplaced) {
      offsets[partition] =
        start === "oldest" ? 0 : start === "newest" ? bounds.get(partition)!.lastStableOffset : start.offset;
    }
  }
  for (const { partition } of unplaced) if (offsets[partition] === null) bounds.delete(partition);
  return bounds;
}

/** Moves the cursor back over what it gives. Partitions whose newest record is too old are never read. */
async function readBackward(reading: Reading, bounds: ReadonlyMap<number, Location>, cursor: Cursor): Promise<Page> {
  const { offsets } = cursor;
  const isAtEnd = [...bounds].every(([partition, { lastStableOffset }]) => offsets[partition]! >= lastStableOffset);
  const lanes = Array.from(bounds, ([partition, { startOffset, lastStableOffset, newestAtMs }]) => {
    const lane = new Lane(reading.topic, partition, startOffset, Math.min(offsets[partition]!, lastStableOffset), true);
    if (newestAtMs >= 0) lane.horizonMs = newestAtMs;
    return lane;
  });
  const scan = new Scan(reading.visit, reading.query, reading.signal);
  if (lanes.length > 0) await scans.run(() => scan.run(lanes));
  const page = await pageFrom(reading, scan, lanes);
  for (const lane of lanes) offsets[lane.partition] = lane.previousEnd;
  return { ...page, records: page.records.reverse(), isAtEnd };
}

/** Moves the cursor past what it gives. Partitions take turns if too many have records. */
async function readForward(reading: Reading, bounds: ReadonlyMap<number, Location>, cursor: Cursor): Promise<Page> {
  const { offsets, turn } = cursor;
  const nextIn = (partition: number): number => Math.max(bounds.get(partition)!.startOffset, offsets[partition]!);
  const endOf = (partition: number): number => bounds.get(partition)!.lastStableOffset;
  const rankOf = (partition: number): number => partition + (partition < turn ? offsets.length : 0);
  const pending = [...bounds.keys()].filter((it) => nextIn(it) < endOf(it)).sort((a, b) => rankOf(a) - rankOf(b));
  const lanes: Lane[] = [];
  const scan = new Scan(reading.visit, reading.query, reading.signal);
  const takeTurns = async (): Promise<void> => {
    for (let found = 0; lanes.length < pending.length && found < reading.query.limit && !scan.wasCutShort;) {
      const next = pending
        .slice(lanes.length, lanes.length + LANES_PER_ROUND)
        .map((it) => new Lane(reading.topic, it, nextIn(it), endOf(it), false));
      await scan.run(next);
      // A turn that the budget had no room for comes first on the next page.
      if (lanes.length === 0 || !scan.wasCutShort || next.some((lane) => lane.wasRead)) lanes.push(...next);
      found += sumOf(next, (lane) => lane.matches.length);
    }
  };
  if (pending.length > 0) await scans.run(takeTurns);
  const page = await pageFrom(reading, scan, lanes);
  for (const lane of lanes) offsets[lane.partition] = lane.nextOffset;
  const working = lanes.filter((lane) => !lane.hasFailed);
  cursor.turn = pending[lanes.length] ?? working.find((lane) => !lane.wasRead)?.partition ?? turn;
  const isAtEnd = pending.length === lanes.length && working.every((lane) => lane.isSpent);
  return { ...page, isAtEnd, isCutShort: !isAtEnd && page.records.length < reading.query.limit };
}

/** In the order of the scan. */
async function pageFrom({ visit, query }: Reading, scan: Scan, lanes: readonly Lane[]): Promise<Omit<Page, "isAtEnd">> {
  const pace = pacer(visit.services.host.clock);
  const found = merged(lanes, query.limit);
  const records: ShownRecord[] = [];
  let roomBytes = MAX_REPLY_BYTES;
  for (const { lane, record } of found) {
    if (roomBytes <= 0) break;
    records.push(shown(lane.partition, record, query.whole));
    roomBytes -= weightOf(records.at(-1)!);
    lane.givenCount++;
    await pace();
  }
  const unavailable = lanes.filter((lane) => lane.hasFailed).map((lane) => lane.partition);
  return { records, scanned: scan.scanned, unavailable, isCutShort: scan.wasCutShort || records.length < found.length };
}
