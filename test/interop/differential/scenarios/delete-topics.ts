import { ZERO_UUID } from "../../../../src/base/uuid.ts";
import { DeleteTopics } from "../../../../src/protocol/messages/delete-topics.ts";
import { Metadata } from "../../../../src/protocol/messages/metadata.ts";
import type { Peer } from "../peer.ts";
import { append, batchOf, compareLog, createTopic, TIMEOUT_MS, type Topic, UNKNOWN_TOPIC } from "../requests.ts";
import { scenario } from "../scenario.ts";

async function compareSurvivors(peer: Peer, topics: Topic[]): Promise<void> {
  await peer.settle();
  await peer.ask("what is left", Metadata, 12, { topics, allowAutoTopicCreation: false });
}

export default [
  scenario(DeleteTopics, "by name", async (peer, v) => {
    const [a, b, c] = [await createTopic(peer), await createTopic(peer), await createTopic(peer)];
    await append(peer, a, batchOf(3));
    const ask = (label: string, ...topicNames: string[]) =>
      peer.ask(label, DeleteTopics, v, {
        topicNames,
        topics: topicNames.map((name) => ({ name, topicId: ZERO_UUID })),
        timeoutMs: TIMEOUT_MS,
      });
    await ask("none");
    await ask("known and unknown", a.name, UNKNOWN_TOPIC.name, "a b", "");
    await ask("again", a.name);
    await ask("twice in one request", b.name, c.name, b.name);
    await compareSurvivors(peer, [a, b, c]);
    await compareLog(peer, "a new topic of the same name is empty", await createTopic(peer, { name: a.name }));
  }),

  scenario(
    DeleteTopics,
    "by id",
    async (peer, v) => {
      const [a, b] = [await createTopic(peer), await createTopic(peer)];
      const ask = (label: string, ...topics: { name?: string; topicId: string }[]) =>
        peer.ask(label, DeleteTopics, v, { topics, timeoutMs: TIMEOUT_MS });
      await ask("known and unknown", { topicId: a.id }, { topicId: UNKNOWN_TOPIC.id });
      await ask("again", { topicId: a.id });
      await ask("twice in one request", { topicId: b.id }, { topicId: b.id });
      await ask("a name and an id together", { name: b.name, topicId: b.id });
      await ask("once by name and once by id", { name: b.name, topicId: ZERO_UUID }, { topicId: b.id });
      await ask("neither", { topicId: ZERO_UUID });
      await compareSurvivors(peer, [a, b]);
    },
    { from: 6 },
  ),
];
