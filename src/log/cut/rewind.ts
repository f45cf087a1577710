// A log's producers and transactions as they were at an earlier place. Above the high watermark, memory has most of
// it. Below, which takes an unclean election, the log is read.
import { lastOffsetOf, producerIdOf } from "../../protocol/records/batch.ts";
import type { OpenTransaction, Producer, SavedStretch } from "../checkpoint/saved-state.ts";
import type { Mark } from "../commit/progress.ts";
import { abortInDoubt } from "../damage/doubt.ts";
import type { Log } from "../log.ts";
import { markerOf, OpenTransactions } from "../open-transactions.ts";
import { ProducerHistory } from "../producer-history.ts";
import { Producers, REMEMBERED_BATCHES } from "../producers.ts";
import { Indexes } from "../segment/indexes.ts";
import { scanSound } from "../segment/sound-scan.ts";

export async function producersAt(log: Log, end: Mark): Promise<Producers> {
  const { producers } = log;
  // The high watermark may rise during a read, and memory then lets go of what is below it.
  const all = producers.all();
  const stretches = producers.history?.upTo(end.offset) ?? [];
  const start = producers.history?.upTo(end.offset).at(-1) ?? { fromOffset: 0, before: [] };
  const transactions =
    end.offset >= log.highWatermark.offset
      ? (producers.transactions?.at(end.offset) ?? [])
      : await openTransactionsAt(log, end);
  const ids = new Set(all.filter((it) => it.lastOffset >= end.offset).map((it) => it.id));
  for (const { producerId } of transactions) if (producers.get(producerId) === undefined) ids.add(producerId);
  const replayed = await replay(log, ids, start, end);
  const rewound = [...ids].flatMap((id) => withRemembered(replayed.get(id), producers.get(id), end.offset) ?? []);
  const result = new Producers([...all.filter((it) => !ids.has(it.id)), ...rewound], transactions);
  result.history = new ProducerHistory(end.offset, stretches.length > 0 ? stretches : undefined);
  return result;
}

/** Follows those producers from their state at one offset to the end. */
async function replay(
  log: Log,
  ids: ReadonlySet<number>,
  { fromOffset, before }: SavedStretch,
  end: Mark,
): Promise<Producers> {
  const producers = new Producers(before, []);
  if (ids.size === 0 || fromOffset >= end.offset) return producers;
  const nowMs = log.storage.host.clock.nowMs();
  for (const segment of log.segments.slice(log.segmentIndexOf(fromOffset), log.segments.indexOf(end.segment) + 1)) {
    const relative = fromOffset - segment.baseOffset;
    const from = relative <= 0 ? 0 : await segment.indexStore.ask((indexes) => indexes.positionOfOffset(relative));
    await scanSound(segment, from, segment === end.segment ? end.position : segment.file.sizeBytes, {
      batch(bytes, at) {
        const isWanted = lastOffsetOf(bytes, at) >= fromOffset && ids.has(producerIdOf(bytes, at));
        if (isWanted) producers.remember(bytes, at, markerOf(bytes, at), nowMs);
        return true;
      },
      damage: () => true,
    });
  }
  return producers;
}

/** Retention or compaction may have taken batches that are still remembered, and those are of the latest epoch. */
function withRemembered(
  replayed: Readonly<Producer> | undefined,
  latest: Readonly<Producer> | undefined,
  endOffset: number,
): Producer | undefined {
  const found = replayed !== undefined && replayed.lastOffset >= 0 ? replayed : undefined;
  const remembered = latest?.batches.filter((batch) => batch.baseOffset < endOffset) ?? [];
  const last = remembered.at(-1);
  if (latest === undefined || last === undefined) return found;
  const older = found?.epoch === latest.epoch ? found.batches : [];
  const batches = [...older.filter((it) => it.baseOffset < remembered[0]!.baseOffset), ...remembered];
  const ending = { lastOffset: last.baseOffset + last.lastOffsetDelta, lastTimestampMs: last.timestampMs };
  const state =
    found !== undefined && found.lastOffset >= ending.lastOffset
      ? found
      : { ...latest, ...ending, coordinatorEpoch: found?.coordinatorEpoch ?? -1 };
  return { ...state, batches: batches.slice(-REMEMBERED_BATCHES) };
}

/**
 * A segment's list of open transactions only says how far back to read: compaction may since have moved their first
 * batches, or removed them with their markers.
 */
async function openTransactionsAt(log: Log, end: Mark): Promise<OpenTransaction[]> {
  const transactions = new OpenTransactions([]);
  const first = log.segmentIndexOf(end.segment.openAtStart[0]?.firstOffset ?? end.segment.baseOffset);
  for (const segment of log.segments.slice(first, log.segments.indexOf(end.segment) + 1)) {
    let nextOffset = segment.baseOffset;
    await scanSound(segment, 0, segment === end.segment ? end.position : segment.file.sizeBytes, {
      batch(bytes, at, position) {
        nextOffset = lastOffsetOf(bytes, at) + 1;
        transactions.add(bytes, at, position, markerOf(bytes, at));
        transactions.settle(nextOffset);
        return true;
      },
      async damage(damage) {
        await abortInDoubt(log.storage.host, segment.file, damage, nextOffset, transactions, new Indexes());
        nextOffset = damage.nextOffset;
        return true;
      },
    });
  }
  return transactions.all();
}
