import type { RecordPage, RecordQuery, ShownRecord } from "../../../src/http/api/types.ts";
import { call } from "../../lib/api.ts";

export const PAGE_RECORDS = 50;
const FOLLOWED_RECORDS = 200;
const FOLLOW_WAIT_MS = 2000;
const FOLLOW_PAUSE_MS = 500;
/** A search stops after this many reads, and asks before it goes on. */
const READS_PER_PAGE = 20;

export interface View extends Pick<RecordQuery, "partition" | "from" | "filter"> {
  readonly topic: string;
  readonly isFollowing: boolean;
}

export interface Reading extends RecordPage {
  /** In the order shown: the newest first if it began at the newest. */
  readonly records: ShownRecord[];
  /** How many more reads it may make to fill the page. */
  readonly readsLeft: number;
  /** Records came faster than they can be shown, so that following passes some over. */
  readonly isSkipping: boolean;
}

/** One more read, on from `last`. */
export async function readOn(view: View, last: Reading | undefined, signal: AbortSignal): Promise<Reading> {
  const { topic, partition, filter, isFollowing } = view;
  const isTail = view.from === "newest";
  const body: RecordQuery = last
    ? { from: { cursor: last.cursor }, limit: isTail ? FOLLOWED_RECORDS : PAGE_RECORDS - last.records.length }
    : { from: view.from, limit: PAGE_RECORDS };
  const waitMs = last && isFollowing ? FOLLOW_WAIT_MS : undefined;
  const page = await call(
    "POST /api/topics/:topic/read",
    { topic, body: { ...body, partition, filter, waitMs } },
    signal,
  );
  if (isTail && !page.isAtEnd && (!filter || page.records.length === FOLLOWED_RECORDS)) {
    return { ...(await readOn(view, undefined, signal)), isSkipping: true };
  }
  const earlier = last?.records ?? [];
  return {
    ...page,
    records: isTail
      ? [...page.records.toReversed(), ...earlier].slice(0, FOLLOWED_RECORDS)
      : [...earlier, ...page.records],
    scanned: (last?.scanned ?? 0) + page.scanned,
    readsLeft: (last?.readsLeft ?? READS_PER_PAGE) - 1,
    isCutShort: isTail && last ? last.isCutShort : page.isCutShort,
    isSkipping: false,
  };
}

/** How long until the next read, or null if there is to be none. */
export function pauseAfter(view: View, reading: Reading): number | null {
  if (view.isFollowing) return FOLLOW_PAUSE_MS;
  const { isAtEnd, records, readsLeft } = reading;
  return view.from === "newest" || isAtEnd || records.length >= PAGE_RECORDS || readsLeft <= 0 ? null : 0;
}
