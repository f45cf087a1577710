import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { ShownRecord, TopicSummary } from "../../../src/http/api/types.ts";
import { dateTime, grouped, plural, ranges } from "../../lib/format.ts";
import { amend, hrefWith, usePlace, wholeNumberIn } from "../../lib/place.ts";
import { usePoll } from "../../lib/poll.ts";
import { Empty } from "../../ui/layout.tsx";
import { Loaded, Notice } from "../../ui/notice.tsx";
import { type Column, Table } from "../../ui/table.tsx";
import { ProduceCommand } from "../topics/first-topic.tsx";
import { Controls, viewOf } from "./controls.tsx";
import { Glimpse } from "./payload.tsx";
import { onwardFrom, pauseAfter, type Reading, readOn, type View } from "./reading.ts";
import { RecordDrawer } from "./record.tsx";

const idOf = ({ partition, offset }: ShownRecord): string => `${partition}-${offset}`;

const COLUMNS: Column<ShownRecord>[] = [
  { title: "Time", class: "muted digits wide-only", cell: (it) => dateTime(it.timestampMs) },
  { title: "Partition", class: "number", cell: (it) => it.partition },
  {
    title: "Offset",
    class: "number",
    cell: (it) => (
      <a
        class="covers-row"
        href={hrefWith({ record: idOf(it) })}
        aria-label={`Offset ${grouped(it.offset)} of partition ${it.partition}`}
      >
        {grouped(it.offset)}
      </a>
    ),
  },
  { title: "Key", class: "bounded wide-only", cell: (it) => <Glimpse bytes={it.key} /> },
  { title: "Value", class: "main greedy", cell: (it) => <Glimpse bytes={it.value} /> },
];

export function Records({ topic }: { topic: TopicSummary }): VNode {
  const place = usePlace();
  const view = viewOf(topic.name, place);
  const [partition, offset] = (place.query.record ?? "").split("-").map(wholeNumberIn);
  return (
    <>
      <Controls topic={topic} view={view} />
      <Pages key={JSON.stringify(view)} view={view} isEmpty={topic.records === 0} />
      {partition !== undefined && offset !== undefined && (
        <RecordDrawer
          key={place.query.record}
          position={{ topic: topic.name, partition, offset }}
          onClose={() => amend({ record: undefined })}
        />
      )}
    </>
  );
}

function Pages({ view, isEmpty }: { view: View; isEmpty: boolean }): VNode {
  const { query } = usePlace();
  const cursor = view.isFollowing ? undefined : query.cursor;
  /** Where the pages before this one began, as far as they were seen here. */
  const earlier = useRef<(string | undefined)[]>([]);
  const turnTo = (next: string | undefined): void => {
    amend({ cursor: next });
    scrollTo(0, 0);
  };
  const goOn = (next: string): void => {
    earlier.current.push(cursor);
    turnTo(next);
  };
  const paged = { ...view, cursor };
  const [back, on] = view.from === "newest" ? ["Newer", "Older"] : ["Earlier", "Later"];
  const polled = usePoll<Reading>(
    (signal, last) => readOn(paged, last, signal),
    [cursor, isEmpty],
    (reading) => pauseAfter(paged, reading),
  );
  return (
    <Loaded from={polled}>
      {(reading) => (
        <>
          {reading.unavailable.length > 0 && (
            <Notice tone="warning">These partitions cannot be read just now: {ranges(reading.unavailable)}.</Notice>
          )}
          {reading.records.length > 0 ? (
            <Table label="Records" rows={reading.records} keyOf={idOf} columns={COLUMNS} />
          ) : isEmpty ? (
            <Empty title="No records yet">
              <p>Write one with Produce, or from a shell:</p>
              <ProduceCommand topic={view.topic} />
            </Empty>
          ) : (
            <Empty title={whyNone(paged, reading)} />
          )}
          <footer class="toolbar">
            <span class="note">{(reading.records.length > 0 || view.filter) && summaryOf(view, reading)}</span>
            {!view.isFollowing && (
              <div class="row toolbar-end">
                <button type="button" disabled={cursor === undefined} onClick={() => turnTo(earlier.current.pop())}>
                  {back}
                </button>
                <button
                  type="button"
                  disabled={[null, cursor].includes(onwardFrom(view, reading))}
                  onClick={() => goOn(onwardFrom(view, reading)!)}
                >
                  {on}
                </button>
              </div>
            )}
          </footer>
        </>
      )}
    </Loaded>
  );
}

function summaryOf({ from, filter, isFollowing }: View, reading: Reading): string {
  const { records, scanned, isAtEnd, olderCursor, isSkipping } = reading;
  const shown = `${plural(records.length, "record")}${filter ? ` of ${grouped(scanned)} searched` : ""}`;
  if (from !== "newest") return `${shown}, oldest first${isAtEnd ? ", up to the end" : ""}.`;
  if (isSkipping) return `${shown}, newest first. They come too fast to show them all.`;
  return `${shown}, newest first${olderCursor === null && !isFollowing ? ", back to the start" : ""}.`;
}

function whyNone(view: View, reading: Reading): string {
  if (pauseAfter(view, reading) === 0) return "Searching…";
  if (reading.isCutShort || reading.unavailable.length > 0) return "Nothing in the part that was searched";
  return view.filter ? "No record matches" : "No committed records here";
}
