import { expect, test } from "vitest";
import { eventually, unique, useBroker } from "../rig/brokers.ts";
import { drain, gate, means, numbered, PROTOCOLS, quick } from "./means.ts";

const site = useBroker();
const { client, committed, consumer, write } = means(site);

const transactional = () => client().producer({ transactionalId: unique("transactions") });

async function all(topic: string, options = {}) {
  const { seen, ended } = drain(consumer({ topics: [topic], stopAtEnd: true, ...options }));
  await ended;
  return seen.map((each) => each.slice(2));
}

test("sees committed transactions only, and commits past their markers", async () => {
  const topic = await site.createTopic();
  const [one, other] = [transactional(), transactional()];
  const abort = (producer: typeof one, value: string, meanwhile?: () => Promise<unknown>) =>
    expect(
      producer.transaction(async (tx) => {
        await tx.send({ topic, value });
        await meanwhile?.();
        throw new Error("undo");
      }),
    ).rejects.toThrow("undo");
  await abort(one, "aborted", () => other.transaction((tx) => tx.send({ topic, value: "a" })));
  await write(topic, ["b"]);
  await one.transaction((tx) => tx.send({ topic, value: "c" }));
  await abort(one, "aborted");

  const group = unique("group");
  const { seen } = drain(consumer({ group, topics: [topic], commitIntervalMs: 10 }));
  await eventually(async () => expect(await committed(group, topic)).toEqual([9]));
  expect(seen).toEqual(["0:a", "0:b", "0:c"]);
  expect(await all(topic, { partitionFetchBytes: 1 })).toEqual(["a", "b", "c"]);
  expect(await all(topic, { isolation: "uncommitted" })).toEqual(["aborted", "a", "b", "c", "aborted"]);

  const [sent, end] = [gate(), gate()];
  const open = other.transaction((tx) => tx.send({ topic, value: "d" }).then(() => (sent.open(), end.opened)));
  await sent.opened;
  await write(topic, ["e"]);
  expect(await all(topic)).toEqual(["a", "b", "c"]);
  end.open();
  await open;
  await eventually(() => expect(seen.slice(3)).toEqual(["0:d", "0:e"]));
});

test.each(PROTOCOLS)("copies a topic exactly once through aborts, under the %s protocol", async (protocol) => {
  const [input, output, group] = [await site.createTopic(), await site.createTopic(), unique("group")];
  await write(input, numbered(0, 20));
  const producer = transactional();
  const options = { autoCommit: false, maxBatchRecords: 5, maxWaitMs: 20, ...quick(protocol) };
  const reader = consumer({ group, topics: [input], ...options });
  let tries = 0;
  for await (const { records } of reader.batches()) {
    try {
      await producer.transaction(async (tx) => {
        await tx.send(records.map(({ value }) => ({ topic: output, value })));
        await tx.commitOffsets(reader.progress());
        if (tries++ % 2 === 0) throw new Error("undo");
      });
      if (records.at(-1)!.offset === 19) break;
    } catch (error) {
      expect(error).toMatchObject({ message: "undo" });
      await reader.seek("committed");
    }
  }
  expect(tries).toBe(8);
  await eventually(async () => expect(await all(output)).toEqual(numbered(0, 20)));
  await eventually(async () => expect(await committed(group, input)).toEqual([20]));
});

test("refuses to mix transactions with automatic commits", () => {
  expect(() => consumer({ group: "g", topics: ["t"] }).progress()).toThrow("autoCommit: false");
});
