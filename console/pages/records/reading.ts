import type { RecordPage, RecordQuery, ShownRecord } from "../../../src/http/api/types.ts";
import { call } from "../../lib/api.ts";

const PAGE_RECORDS = 50;
const FOLLOWED_RECORDS = 200;
const FOLLOW_WAIT_MS = 2000;
const FOLLOW_PAUSE_MS = 500;
/** A search stops after this many reads, and asks before it goes on. */
const READS_PER_PAGE = 20;

export interface View extends Pick<RecordQuery, "partition" | "from" | "filter"> {
  readonly topic: string;
  readonly isFollowing: boolean;
  /** Where this page begins, if it is not the first. */
  readonly cursor?: string;
}

export interface Reading extends RecordPage {
  /** In the order shown: the newest first if it began at the newest. */
  readonly records: ShownRecord[];
  /** How many more reads it may make to fill the page. */
  readonly readsLeft: number;
  /** Records came faster than they can be shown, so that following passes some over. */
  readonly isSkipping: boolean;
}

/** Where the next page begins: from the newest an older one, and otherwise a later one. Null if there is none. */
export function onwardFrom({ from }: View, { olderCursor, cursor, isAtEnd }: Reading): string | null {
  return from === "newest" ? olderCursor : isAtEnd ? null : cursor;
}

/** One more read, on from `last`. */
export async function readOn(view: View, last: Reading | undefined, signal: AbortSignal): Promise<Reading> {
  if (last && view.isFollowing) return follow(view, last, signal);
  const cursor = last ? onwardFrom(view, last)! : view.cursor;
  const earlier = last?.records ?? [];
  const from = cursor === undefined ? view.from : { cursor };
  const page = await read(view, { from, limit: PAGE_RECORDS - earlier.length }, signal);
  return {
    ...page,
    records: [...earlier, ...(view.from === "newest" ? page.records.toReversed() : page.records)],
    scanned: (last?.scanned ?? 0) + page.scanned,
    readsLeft: (last?.readsLeft ?? READS_PER_PAGE) - 1,
    isSkipping: false,
  };
}

async function follow(view: View, last: Reading, signal: AbortSignal): Promise<Reading> {
  const from = { cursor: last.cursor };
  const page = await read(view, { from, limit: FOLLOWED_RECORDS, waitMs: FOLLOW_WAIT_MS }, signal);
  if (!page.isAtEnd && (!view.filter || page.records.length === FOLLOWED_RECORDS)) {
    return { ...(await readOn(view, undefined, signal)), isSkipping: true };
  }
  return {
    ...last,
    cursor: page.cursor,
    unavailable: page.unavailable,
    records: [...page.records.toReversed(), ...last.records].slice(0, FOLLOWED_RECORDS),
    scanned: last.scanned + page.scanned,
    isSkipping: false,
  };
}

function read({ topic, partition, filter }: View, query: RecordQuery, signal: AbortSignal): Promise<RecordPage> {
  return call("POST /api/topics/:topic/read", { topic, body: { ...query, partition, filter } }, signal);
}

/** How long until the next read, or null if there is to be none. */
export function pauseAfter(view: View, reading: Reading): number | null {
  if (view.isFollowing) return FOLLOW_PAUSE_MS;
  const { records, readsLeft, isCutShort } = reading;
  const hasMore = isCutShort && onwardFrom(view, reading) !== null;
  return hasMore && records.length < PAGE_RECORDS && readsLeft > 0 ? 0 : null;
}
