import { expect, test } from "vitest";
import { DeleteTopics } from "../../../src/protocol/messages/delete-topics.ts";
import { eventually, unique, useBroker } from "../rig/brokers.ts";
import { drain, gate, means, numbered, PROTOCOLS, quick, take, takeValues } from "./means.ts";

const site = useBroker();
const { committed, consumer, write } = means(site);

const remove = (name: string) => site.call(DeleteTopics, 5, { topicNames: [name], timeoutMs: 10_000 });

test.each(PROTOCOLS)(
  "a member that started at the end reads all of a topic that is made again (%s)",
  async (protocol) => {
    const name = await site.createTopic();
    const [revoking, written] = [gate(), gate()];
    const reader = consumer({
      group: unique("group"),
      topics: [name],
      from: "end",
      maxWaitMs: 20,
      ...quick(protocol),
      // Keeps the member from taking the new topic on before it has records.
      onRevoked: () => (revoking.open(), written.opened),
    });
    const { seen } = drain(reader);
    await eventually(() => expect(reader.positions()).toMatchObject([{ offset: 0, highWatermark: 0 }]));
    await remove(name);
    if (protocol === "consumer") await revoking.opened;
    await site.createTopic({ name });
    await write(name, ["a", "b"]);
    written.open();
    await eventually(() => expect(new Set(seen)).toEqual(new Set(["0:a", "0:b"])));
  },
);

test.each(["before", "after"])("a record's commit that begins %s its topic is made again is refused", async (when) => {
  const [name, group] = [await site.createTopic(), unique("group")];
  await write(name, numbered(0, 5));
  const reader = consumer({ group, partitions: [{ topic: name, partition: 0 }], autoCommit: false, maxWaitMs: 20 });
  const records = await take(reader, 5);
  await remove(name);
  const early = when === "before" ? reader.commit(records).catch((error) => error) : undefined;
  await site.createTopic({ name });
  await write(name, numbered(10, 20));
  await eventually(() => expect(reader.positions()).toMatchObject([{ offset: 0 }]));
  expect(await (early ?? reader.commit(records).catch((error) => error))).toMatchObject({ code: "NOT_ASSIGNED" });
  expect(await committed(group, name)).toEqual([-1]);
  await reader.commit(await take(reader, 2));
  expect(await committed(group, name)).toEqual([2]);
});

test("stopAtEnd throws if the topic goes before its end is reached", async () => {
  const name = await site.createTopic();
  await write(name, ["a", "b"]);
  const reader = consumer({ topics: [name], stopAtEnd: true });
  reader.pause();
  await reader.seek("beginning");
  await remove(name);
  reader.resume();
  await expect(takeValues(reader, 2)).rejects.toMatchObject({ code: "UNKNOWN_TOPIC_OR_PARTITION" });
});
