import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { TopicSummary } from "../../../src/http/api/types.ts";
import { call } from "../../lib/api.ts";
import { plural } from "../../lib/format.ts";
import { go } from "../../lib/place.ts";
import { refresh } from "../../lib/poll.ts";
import { type Closable, Deletion, FormDialog } from "../../ui/dialog.tsx";
import { Field, numberIn, type Pair, Pairs } from "../../ui/form.tsx";

export function CreateTopic({ onClose }: Closable): VNode {
  const [name, setName] = useState("");
  const [partitions, setPartitions] = useState("");
  const [replicas, setReplicas] = useState("");
  const [settings, setSettings] = useState<Pair[]>([]);
  const act = async (): Promise<void> => {
    const body = {
      name: name.trim(),
      partitions: numberIn(partitions),
      replicationFactor: numberIn(replicas),
      settings: Object.fromEntries(settings.map(([setting, value]) => [setting.trim(), value])),
    };
    await call("POST /api/topics", { body });
    go(["topics", body.name]);
  };
  return (
    <FormDialog title="Create a topic" verb="Create" act={act} onClose={onClose}>
      <Field
        label="Name"
        required
        hint="Letters, digits, dots, dashes and underscores."
        value={name}
        onValue={setName}
      />
      <div class="fields">
        <Field
          label="Partitions"
          type="number"
          min={1}
          placeholder="Default"
          value={partitions}
          onValue={setPartitions}
        />
        <Field label="Replicas" type="number" min={1} placeholder="Default" value={replicas} onValue={setReplicas} />
      </div>
      <Pairs noun="setting" pairs={settings} onPairs={setSettings} />
    </FormDialog>
  );
}

export function GrowTopic({ topic, onClose }: Closable & { topic: TopicSummary }): VNode {
  const [total, setTotal] = useState(String(topic.partitions + 1));
  const act = async (): Promise<void> => {
    await call("PATCH /api/topics/:topic", { topic: topic.name, body: { partitions: Number(total) } });
    refresh();
    onClose();
  };
  return (
    <FormDialog title="Add partitions" verb="Add" act={act} onClose={onClose}>
      <p>
        It has {plural(topic.partitions, "partition")}, and can never have fewer. With more, a key's new records may go
        to another partition than its old ones.
      </p>
      <Field label="New total" type="number" required min={topic.partitions + 1} value={total} onValue={setTotal} />
    </FormDialog>
  );
}

export function DeleteTopic({ topic, onClose }: Closable & { topic: TopicSummary }): VNode {
  const act = async (): Promise<void> => {
    await call("DELETE /api/topics/:topic", { topic: topic.name });
    go(["topics"]);
  };
  return (
    <Deletion noun="topic" name={topic.name} act={act} onClose={onClose}>
      All of its records are removed, from every broker.
    </Deletion>
  );
}
