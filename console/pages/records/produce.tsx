import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Bytes, TopicSummary } from "../../../src/http/api/types.ts";
import { call } from "../../lib/api.ts";
import { grouped } from "../../lib/format.ts";
import { go } from "../../lib/place.ts";
import { refresh } from "../../lib/poll.ts";
import { type Closable, FormDialog } from "../../ui/dialog.tsx";
import { Choice, Field, numberIn, type Pair, Pairs } from "../../ui/form.tsx";
import { Notice } from "../../ui/notice.tsx";

const FORMS = [
  ["text", "Text"],
  ["base64", "Base64"],
  ["null", "Null"],
] as const;

type Form = (typeof FORMS)[number][0];

function bytesFrom(form: Form, typed: string): Bytes | null {
  return form === "null" ? null : form === "text" ? { text: typed } : { base64: typed.replace(/\s/g, "") };
}

/** It stays open, for another record like the last. */
export function Produce({ topic, onClose }: Closable & { topic: TopicSummary }): VNode {
  const [key, setKey] = useState("");
  const [keyForm, setKeyForm] = useState<Form>("text");
  const [value, setValue] = useState("");
  const [valueForm, setValueForm] = useState<Form>("text");
  const [partition, setPartition] = useState("");
  const [headers, setHeaders] = useState<Pair[]>([]);
  const [stored, setStored] = useState<{ partition: number; offset: number }>();
  const act = async (): Promise<void> => {
    const body = {
      partition: numberIn(partition),
      key: key === "" ? null : bytesFrom(keyForm, key),
      value: bytesFrom(valueForm, value),
      headers: headers.map(([name, text]) => ({ name, value: { text } })),
    };
    setStored(undefined);
    setStored(await call("POST /api/topics/:topic/records", { topic: topic.name, body }));
    refresh();
  };
  const show = (): void => {
    onClose();
    go(["topics", topic.name, "records"], { record: `${stored!.partition}-${stored!.offset}` });
  };
  return (
    <FormDialog
      title="Produce a record"
      shape="wide"
      verb="Produce"
      leaveVerb={stored && "Done"}
      act={act}
      onClose={onClose}
    >
      <div class="fields lopsided">
        <Field label="Key" placeholder="None" value={key} onValue={setKey} />
        <Choice label="Key as" value={keyForm} options={FORMS.slice(0, 2)} onValue={setKeyForm} />
      </div>
      <Field label="Value" type="lines" disabled={valueForm === "null"} value={value} onValue={setValue} />
      <div class="fields">
        <Choice label="Value as" value={valueForm} options={FORMS} onValue={setValueForm} />
        <Field
          label="Partition"
          type="number"
          min={0}
          max={topic.partitions - 1}
          placeholder="By the key"
          value={partition}
          onValue={setPartition}
        />
      </div>
      <Pairs noun="header" pairs={headers} onPairs={setHeaders} />
      {stored && (
        <Notice tone="good" icon="check">
          Stored at offset {grouped(stored.offset)} of partition {stored.partition}.{" "}
          <button type="button" class="link" onClick={show}>
            Show it
          </button>
        </Notice>
      )}
    </FormDialog>
  );
}
