import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { GroupSummary, OffsetMove, ResetRequest } from "../../../src/http/api/types.ts";
import { call } from "../../lib/api.ts";
import { count, grouped, plural, spelled, sumOf } from "../../lib/format.ts";
import { refresh } from "../../lib/poll.ts";
import { type Closable, Dialog } from "../../ui/dialog.tsx";
import { Choice, Field, useAction } from "../../ui/form.tsx";
import { Failed, Notice } from "../../ui/notice.tsx";
import { type Column, Table } from "../../ui/table.tsx";

const TARGETS = [
  ["earliest", "To the start"],
  ["latest", "To the end"],
  ["time", "To a time"],
  ["offset", "To an offset"],
  ["shift", "By a number of records"],
] as const;

type Target = (typeof TARGETS)[number][0];

const SHOWN_MOVES = 100;

const COLUMNS: Column<OffsetMove>[] = [
  { title: "Partition", class: "main wraps", cell: (it) => `${it.topic} ${it.partition}` },
  { title: "Now", class: "number", cell: (it) => count(it.previous) },
  { title: "After", class: "number", cell: (it) => <strong>{grouped(it.offset)}</strong> },
  { title: "Lag after", class: "number wide-only", cell: (it) => grouped(it.lag) },
];

function destination(target: Target, typed: string): ResetRequest["to"] {
  if (target === "time") return { timeMs: Date.parse(typed) };
  if (target === "offset") return { offset: Number(typed) };
  return target === "shift" ? { shiftBy: Number(typed) } : target;
}

/** Commits nothing but the offsets that it has shown, and Enter only ever previews. */
export function Reset({ group, onClose }: Closable & { group: GroupSummary }): VNode {
  const [topic, setTopic] = useState("");
  const [target, setTarget] = useState<Target>("earliest");
  const [typed, setTyped] = useState("");
  const [preview, setPreview] = useState<{ asked: string; moves: OffsetMove[] }>();
  const body = { topic: topic || undefined, to: destination(target, typed) };
  // Members may commit until they leave, which outdates what was previewed while they were there.
  const asked = JSON.stringify([body, group.members > 0]);
  const moves = preview?.asked === asked ? preview.moves : undefined;
  const query = { name: group.name };

  const look = useAction(async () =>
    setPreview({ asked, ...(await call("POST /api/group/preview", { query, body })) }),
  );
  const commit = useAction(async () => {
    const offsets = moves!.map(({ topic, partition, offset }) => ({ topic, partition, offset }));
    await call("PUT /api/group/offsets", { query, body: { offsets } });
    refresh();
    onClose();
  });
  const error = look.error ?? commit.error;
  const onTarget = (next: Target): void => {
    setTarget(next);
    setTyped("");
  };
  const amount = { required: true, value: typed, onValue: setTyped };
  return (
    <Dialog title={`Reset offsets of ${spelled(group.name)}`} shape="wide" onClose={onClose}>
      <form class="stack" onSubmit={look.submit}>
        {group.members > 0 && (
          <Notice tone="warning">
            The group has {plural(group.members, "member")}. Its offsets can be reset once it has none.
          </Notice>
        )}
        <div class="fields">
          <Choice
            label="Topic"
            value={topic}
            options={[["", "All topics"], ...group.topics.map((it) => [it, it] as const)]}
            onValue={setTopic}
          />
          <Choice label="Move" value={target} options={TARGETS} onValue={onTarget} />
        </div>
        {target === "time" && (
          <Field label="Time" type="datetime-local" hint="In this browser's time zone." {...amount} />
        )}
        {target === "offset" && <Field label="Offset" type="number" min={0} {...amount} />}
        {target === "shift" && <Field label="Records" type="number" hint="A negative number goes back." {...amount} />}
        {moves && <Preview moves={moves} />}
        {error && <Failed error={error} />}
        <footer class="row">
          <button class={moves ? undefined : "primary"} aria-busy={look.isBusy}>
            Preview
          </button>
          <button
            type="button"
            class={moves && "danger"}
            disabled={!moves?.length || group.members > 0}
            aria-busy={commit.isBusy}
            onClick={commit.submit}
          >
            {moves ? `Reset ${plural(moves.length, "offset")}` : "Reset"}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

/** Negative going back. Only offsets that are in the log count: what retention took is not skipped by the reset. */
function recordsPassedBy({ previous, offset, startOffset, lag }: OffsetMove): number {
  return offset - Math.min(offset + lag, Math.max(startOffset, previous ?? offset));
}

function Preview({ moves }: { moves: readonly OffsetMove[] }): VNode {
  const distance = (sign: number): number => sumOf(moves, (it) => Math.max(0, sign * recordsPassedBy(it)));
  const [back, forward] = [distance(-1), distance(1)];
  const effects = [
    back > 0 && `read ${plural(back, "record")} again`,
    forward > 0 && `skip ${plural(forward, "record")}`,
  ].filter(Boolean);
  const clamped = moves.filter(({ isClamped }) => isClamped).length;
  return (
    <>
      <Table
        label="Preview"
        rows={moves.slice(0, SHOWN_MOVES)}
        keyOf={(it) => `${it.topic}/${it.partition}`}
        columns={COLUMNS}
      />
      <p role="status">
        The group would {effects.join(", and ") || "go on from these offsets"}.
        {clamped > 0 &&
          ` In ${plural(clamped, "partition")} the target is outside the log, so its nearest end is used.`}
        {moves.length > SHOWN_MOVES && ` The table has the first ${SHOWN_MOVES} partitions.`}
      </p>
    </>
  );
}
