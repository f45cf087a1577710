import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { TopicSummary } from "../../../src/http/api/types.ts";
import { dateTime } from "../../lib/format.ts";
import { amendList, type Place, usePlace, wholeNumberIn } from "../../lib/place.ts";
import { refresh } from "../../lib/poll.ts";
import { Choice } from "../../ui/form.tsx";
import { Search } from "../../ui/list-controls.tsx";
import type { View } from "./reading.ts";

const STARTS = [
  ["newest", "Newest"],
  ["oldest", "Oldest"],
  ["offset", "An offset"],
  ["time", "A time"],
] as const;
const DEFAULT_AGE_MS = 15 * 60_000;

/** The URL has times in UTC, so that a link means the same in every zone. */
export function viewOf(topic: string, { query }: Place): View {
  const starts: Record<string, View["from"]> = {
    oldest: "oldest",
    offset: { offset: wholeNumberIn(query.offset) ?? 0 },
    time: { timeMs: Math.max(0, Date.parse(query.time ?? "") || 0) },
  };
  const from = query.from !== undefined && Object.hasOwn(starts, query.from) ? starts[query.from]! : "newest";
  const isFollowing = from === "newest" && query.follow === "true";
  return { topic, partition: wholeNumberIn(query.partition), from, filter: query.filter, isFollowing };
}

const NO_START = { from: undefined, offset: undefined, time: undefined, follow: undefined };

export function Controls({ topic, view }: { topic: TopicSummary; view: View }): VNode {
  const { from, isFollowing } = view;
  const { query } = usePlace();
  const start = STARTS.find(([name]) => name === query.from)?.[0] ?? "newest";
  const onStart = (next: typeof start): void => {
    const time = next === "time" ? `${new Date(Date.now() - DEFAULT_AGE_MS).toISOString().slice(0, 19)}Z` : undefined;
    amendList({ ...NO_START, from: next === "newest" ? undefined : next, time });
  };
  return (
    <div class="toolbar">
      <Search name="filter" label="Filter by key, value or header" />
      <Parameter
        label="Partition"
        type="number"
        max={topic.partitions - 1}
        placeholder="All"
        value={query.partition ?? ""}
        onValue={(value) => amendList({ partition: value || undefined })}
      />
      <Choice label="From" value={start} options={STARTS} onValue={onStart} />
      {start === "offset" && (
        <Parameter
          label="Offset"
          type="number"
          placeholder="0"
          value={query.offset ?? ""}
          onValue={(value) => amendList({ offset: value || undefined })}
        />
      )}
      {typeof from === "object" && "timeMs" in from && (
        <Parameter
          label="Time"
          type="datetime-local"
          value={dateTime(from.timeMs).slice(0, 19).replace(" ", "T")}
          onValue={(value) => Date.parse(value) >= 0 && amendList({ time: new Date(value).toISOString() })}
        />
      )}
      <div class="row toolbar-end">
        <button type="button" disabled={isFollowing} onClick={refresh}>
          Refresh
        </button>
        <button
          type="button"
          class="follow"
          aria-pressed={isFollowing}
          onClick={() => amendList({ ...NO_START, follow: !isFollowing })}
        >
          Follow
        </button>
      </div>
    </div>
  );
}

interface ParameterProps {
  label: string;
  type: "number" | "datetime-local";
  value: string;
  placeholder?: string;
  max?: number;
  onValue: (value: string) => unknown;
}

/** Takes effect when it is left, or on Enter. Until then a redraw leaves what is typed alone. */
function Parameter({ label, type, value, onValue, ...rest }: ParameterProps): VNode {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (document.activeElement !== input.current) input.current!.value = value;
  }, [value]);
  return (
    <label class="field">
      <span>{label}</span>
      <input
        ref={input}
        type={type as "text"}
        min={0}
        step={1}
        onChange={(event) => onValue(event.currentTarget.value)}
        {...rest}
      />
    </label>
  );
}
