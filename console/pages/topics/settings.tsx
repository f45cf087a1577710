import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Setting } from "../../../src/http/api/types.ts";
import { call } from "../../lib/api.ts";
import { duration, size, UNKNOWN } from "../../lib/format.ts";
import { usePlace, wholeNumberIn } from "../../lib/place.ts";
import { POLL_MS, refresh, usePoll } from "../../lib/poll.ts";
import { type Closable, FormDialog } from "../../ui/dialog.tsx";
import { Field } from "../../ui/form.tsx";
import { Badge, Empty } from "../../ui/layout.tsx";
import { Search, Toggle } from "../../ui/list-controls.tsx";
import { Loaded } from "../../ui/notice.tsx";
import { type Column, Table } from "../../ui/table.tsx";

const isOwn = ({ source }: Setting): boolean => source === "topic";

/** A length of time or a size, as people say it. */
function spoken(name: string, value: string | null): string | undefined {
  const amount = wholeNumberIn(value ?? undefined);
  if (amount === undefined || amount < 1000) return undefined;
  return name.endsWith(".ms") ? duration(amount) : name.endsWith(".bytes") ? size(amount) : undefined;
}

export function Settings({ topic }: { topic: string }): VNode {
  const { search = "", own } = usePlace().query;
  const [edited, setEdited] = useState<Setting>();
  const polled = usePoll((signal) => call("GET /api/topics/:topic/settings", { topic }, signal), [topic], 5 * POLL_MS);
  const columns: Column<Setting>[] = [
    {
      title: "Setting",
      class: "main greedy wraps",
      cell: ({ name, help }) => (
        <>
          <span class="name">{name.split(/(?<=\.)/).flatMap((part) => [part, <wbr />])}</span>
          <p class="note wide-only">{help}</p>
        </>
      ),
    },
    {
      title: "Value",
      class: "bounded",
      cell: ({ name, value }) => (
        <>
          <code class="clipped">{value || UNKNOWN}</code>
          <p class="note">{spoken(name, value)}</p>
        </>
      ),
    },
    {
      title: "Source",
      class: "wide-only",
      cell: (it) =>
        isOwn(it) ? <Badge tone="good">This topic</Badge> : <span class="muted capital">{it.source}</span>,
    },
    {
      title: "Change",
      class: "number",
      isUntitled: true,
      cell: (it) => (
        <button type="button" class="link" aria-label={`Edit ${it.name}`} onClick={() => setEdited(it)}>
          Edit
        </button>
      ),
    },
  ];
  return (
    <>
      <div class="toolbar">
        <Search label="Find a setting" />
        <Toggle name="own" label="Only those that this topic sets" />
      </div>
      <Loaded from={polled}>
        {({ settings }) => {
          const rows = settings
            .filter((it) => it.name.includes(search.trim().toLowerCase()) && (own !== "true" || isOwn(it)))
            .sort((a, b) => Number(isOwn(b)) - Number(isOwn(a)));
          if (rows.length === 0) return <Empty title="No setting matches" />;
          return <Table label="Settings" rows={rows} keyOf={(it) => it.name} columns={columns} />;
        }}
      </Loaded>
      {edited && <EditSetting topic={topic} setting={edited} onClose={() => setEdited(undefined)} />}
    </>
  );
}

function EditSetting({ topic, setting, onClose }: Closable & { topic: string; setting: Setting }): VNode {
  const { name, help } = setting;
  const [value, setValue] = useState(setting.value ?? "");
  const [isUnset, setUnset] = useState(false);
  const act = async (): Promise<void> => {
    await call("PATCH /api/topics/:topic/settings", {
      topic,
      body: isUnset ? { unset: [name] } : { set: { [name]: value } },
    });
    refresh();
    onClose();
  };
  return (
    <FormDialog title={name} verb="Save" act={act} onClose={onClose}>
      {help && <p>{help}</p>}
      <Field label="Value" hint={spoken(name, value)} disabled={isUnset} value={value} onValue={setValue} />
      {isOwn(setting) && (
        <label class="toggle">
          <input type="checkbox" checked={isUnset} onChange={() => setUnset(!isUnset)} />
          Go back to the default
        </label>
      )}
    </FormDialog>
  );
}
