import { describe, expect, test } from "vitest";
import { ZERO_UUID } from "../../src/base/uuid.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { CreatePartitions } from "../../src/protocol/messages/create-partitions.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DeleteTopics } from "../../src/protocol/messages/delete-topics.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { newTopic } from "../metadata/fixtures.ts";
import { temporaryFolder } from "../support/folder.ts";
import { connectToNewBroker, named, versionsOf } from "./topic-requests.ts";

const withConfig = (topic: string, name: string, value: string | null) =>
  newTopic(topic, 1, { configs: [{ name, value }] });

test("every version creates, grows and deletes", async () => {
  const { client, counts } = await connectToNewBroker();
  const succeeded = [{ name: "t", error: Errors.NONE }];
  for (const [i, version] of versionsOf(CreateTopics).entries()) {
    const created = await client.call(CreateTopics, version, { topics: [newTopic("t", 2)], validateOnly: false });
    expect(created.topics).toMatchObject(succeeded);
    const growth = { topics: [{ name: "t", count: 5, assignments: null }], timeoutMs: 1000, validateOnly: false };
    const grown = await client.call(CreatePartitions, Math.min(i, CreatePartitions.maxVersion), growth);
    expect(grown.results).toMatchObject(succeeded);
    expect(await counts()).toEqual({ t: 5 });
    const deletion = { topics: named("t"), topicNames: ["t"], timeoutMs: 1000 };
    expect((await client.call(DeleteTopics, i + 1, deletion)).responses).toMatchObject(succeeded);
    expect(await counts()).toEqual({});
  }
});

test("validateOnly answers as the real request would, and changes nothing", async () => {
  const { client, create, counts } = await connectToNewBroker();
  await create(newTopic("old"));
  const created = await client.call(CreateTopics, 7, {
    topics: [newTopic("t", 4), newTopic("old")],
    validateOnly: true,
  });
  expect(created.topics).toMatchObject([{ error: 0, numPartitions: 4 }, { error: Errors.TOPIC_ALREADY_EXISTS }]);
  const topics = ["old", "t"].map((name) => ({ name, count: 2, assignments: null }));
  const grown = await client.call(CreatePartitions, 3, { topics, timeoutMs: 1000, validateOnly: true });
  expect(grown.results).toMatchObject([{ error: 0 }, { error: Errors.UNKNOWN_TOPIC_OR_PARTITION }]);
  expect(await counts()).toEqual({ old: 1 });
});

describe("CreateTopics", () => {
  test("checks settings, and tells which of those in force are the topic's own", async () => {
    const { create, counts } = await connectToNewBroker();
    const [good, ...bad] = await create(
      withConfig("good", "retention.ms", "1234"),
      withConfig("unknown", "no.such.setting", "1"),
      withConfig("malformed", "retention.ms", "soon"),
      withConfig("null", "retention.ms", null),
    );
    expect(good!.configs).toContainEqual(expect.objectContaining({ name: "cleanup.policy", value: "delete" }));
    expect(good!.configs!.filter(({ configSource }) => configSource === 1)).toMatchObject([
      { name: "retention.ms", value: "1234" },
    ]);
    expect(bad.map(({ error }) => error)).toEqual(Array(3).fill(Errors.INVALID_CONFIG));
    expect(await counts()).toEqual({ good: 1 });
  });

  test("makes 10,000 partitions at once, within both limits", async () => {
    const { create, counts } = await connectToNewBroker({ config: { "max.partitions": 10_001 } });
    const refused = { error: Errors.POLICY_VIOLATION };
    expect(await create(newTopic("huge", 2 ** 31 - 1), newTopic("small"))).toMatchObject([refused, refused]);
    await create(newTopic("large", 10_000));
    expect(await create(newTopic("two", 2), newTopic("one"))).toMatchObject([refused, { error: Errors.NONE }]);
    expect(await counts()).toEqual({ large: 10_000, one: 1 });
  });
});

describe("DeleteTopics", () => {
  test("an old id does not delete a new topic of the same name", async () => {
    const { client, create, counts } = await connectToNewBroker();
    const { topicId } = (await create(newTopic("t")))[0]!;
    const deleteById = async () =>
      (await client.call(DeleteTopics, 6, { topics: [{ topicId }], timeoutMs: 1000 })).responses;
    expect(await deleteById()).toMatchObject([{ error: Errors.NONE, name: "t", topicId }]);
    await create(newTopic("t", 2));
    expect(await deleteById()).toMatchObject([{ error: Errors.UNKNOWN_TOPIC_ID, name: null, topicId }]);
    expect(await counts()).toEqual({ t: 2 });
  });

  test("obeys delete.topic.enable", async () => {
    const { client, create, counts } = await connectToNewBroker({ config: { "delete.topic.enable": false } });
    await create(newTopic("t"));
    for (const version of versionsOf(DeleteTopics)) {
      const request = { topics: named("t"), topicNames: ["t"], timeoutMs: 1000 };
      const error = version < 3 ? Errors.INVALID_REQUEST : Errors.TOPIC_DELETION_DISABLED;
      const { responses } = await client.call(DeleteTopics, version, request);
      expect(responses).toMatchObject([{ name: "t", topicId: ZERO_UUID, error }]);
    }
    expect(await counts()).toEqual({ t: 1 });
  });
});

test("a restart keeps the cluster's id and its topics, under new leader epochs", async () => {
  const dataDir = temporaryFolder();
  const first = await connectToNewBroker({ dataDir });
  const [kept] = await first.create(newTopic("kept", 2), newTopic("deleted"));
  await first.client.call(DeleteTopics, 6, { topics: named("deleted"), timeoutMs: 1000 });
  const before = await first.client.call(Metadata, 13, { topics: null });
  expect(before.topics).toMatchObject([{ partitions: [{ leaderEpoch: 0 }, { leaderEpoch: 0 }] }]);
  await first.stop();

  const { client } = await connectToNewBroker({ dataDir });
  expect(await client.call(Metadata, 13, { topics: null })).toMatchObject({
    clusterId: before.clusterId,
    topics: [{ name: "kept", topicId: kept!.topicId, partitions: [{ leaderEpoch: 2 }, { leaderEpoch: 2 }] }],
  });
});
