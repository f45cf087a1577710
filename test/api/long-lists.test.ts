// Replies that are encoded in slices, against the same entries asked for a few at a time.
import { expect, test } from "vitest";
import { ResourceType } from "../../src/protocol/config-codes.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DescribeConfigs } from "../../src/protocol/messages/describe-configs.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { newTopic } from "../metadata/fixtures.ts";
import { WireClient } from "../support/wire-client.ts";
import { connectToNewBroker, named, versionsOf } from "./topic-requests.ts";

const NAMES = Array.from({ length: 2000 }, (_, i) => `t${i}`);
const resourcesOf = (names: string[]) =>
  names.map((resourceName) => ({ resourceType: ResourceType.TOPIC, resourceName, configurationKeys: null }));

test("a long list has the entries that short ones have, in every version", async () => {
  const { client, create } = await connectToNewBroker({ config: { "auto.create.topics.enable": false } });
  const names = NAMES.slice(0, 40);
  await create(...names.slice(5).map((name, i) => newTopic(name, 1 + (i % 3))));
  const expectSame = async (ask: (names: string[]) => Promise<unknown[]>) =>
    expect(await ask(names)).toEqual((await Promise.all(names.map((name) => ask([name])))).flat());
  for (const version of versionsOf(Metadata)) {
    await expectSame(async (some) => (await client.call(Metadata, version, { topics: named(...some) })).topics);
  }
  for (const version of versionsOf(DescribeConfigs)) {
    await expectSame(
      async (some) =>
        (await client.call(DescribeConfigs, version, { resources: resourcesOf(some), includeSynonyms: true })).results,
    );
  }
  for (const version of versionsOf(CreateTopics)) {
    await expectSame(async (some) => {
      const { topics } = await client.call(CreateTopics, version, {
        topics: some.map((name) => newTopic(name)),
        validateOnly: true,
      });
      return topics.map((topic) => ({ ...topic, topicId: undefined }));
    });
  }
});

test("several long replies at once are each whole, and keep their place among their connection's", async () => {
  const { bootstrap, create } = await connectToNewBroker();
  await create(...NAMES.map((name) => newTopic(name)));
  const ask = async () => {
    const client = await WireClient.connect(bootstrap);
    const [{ results }, { topics }] = await Promise.all([
      client.call(DescribeConfigs, 4, { resources: resourcesOf(NAMES), includeSynonyms: false }),
      client.call(Metadata, 13, { topics: null }),
    ]).finally(() => client.close());
    expect(results.map(({ resourceName, error }) => error === Errors.NONE && resourceName)).toEqual(NAMES);
    expect(topics.map(({ name }) => name)).toEqual(NAMES);
  };
  await Promise.all(Array.from({ length: 4 }, ask));
});
