import { ZERO_UUID } from "../../../../src/base/uuid.ts";
import { Metadata } from "../../../../src/protocol/messages/metadata.ts";
import { HISTORY } from "../history.ts";
import { errorsIn } from "../normalise.ts";
import { createTopic, deleteTopic, UNKNOWN_TOPIC } from "../requests.ts";
import { scenario } from "../scenario.ts";

const named = (...names: string[]) => ({ topics: names.map((name) => ({ name })), allowAutoTopicCreation: false });

export default [
  scenario(Metadata, "by name", async (peer, v) => {
    const [a, b] = [await createTopic(peer, { partitions: 3 }), await createTopic(peer)];
    await peer.ask("two topics", Metadata, v, named(b.name, a.name));
    await peer.ask("a topic twice", Metadata, v, named(a.name, a.name));
    await peer.ask("after a restart", Metadata, v, named(HISTORY.name));
    await peer.ask("authorized operations", Metadata, v, {
      ...named(b.name, "a/b"),
      includeClusterAuthorizedOperations: true,
      includeTopicAuthorizedOperations: true,
    });
    for (const [label, topics] of Object.entries({ "a null list": null, "an empty list": [] })) {
      await peer.ask(label, Metadata, v, { topics }, (reply) => ({
        ...reply,
        topics: reply.topics.filter(({ name }) => peer.owns(name)),
      }));
    }
  }),

  scenario(
    Metadata,
    "unknown topics, not to be created",
    async (peer, v) => {
      const topic = await createTopic(peer);
      await peer.ask("an unknown topic", Metadata, v, named(UNKNOWN_TOPIC.name, topic.name));
      await peer.ask("illegal names", Metadata, v, named("", ".", "..", "a b", "é", "x".repeat(250)));
      await peer.ask("internal topics", Metadata, v, named("__share_group_state", "__cluster_metadata"));
      await deleteTopic(peer, topic);
      await peer.ask("a deleted topic", Metadata, v, named(topic.name));
    },
    { from: 4 },
  ),

  scenario(Metadata, "topics created on demand", async (peer, v) => {
    const name = peer.newName();
    await peer.ask("the first time", Metadata, v, { ...named(name), allowAutoTopicCreation: true }, errorsIn);
    while ((await peer.call(Metadata, named(name))).topics[0]!.error !== 0) await peer.settle();
    await peer.ask("once it is there", Metadata, v, { ...named(name, "a b"), allowAutoTopicCreation: true });
  }),

  scenario(
    Metadata,
    "by id",
    async (peer, v) => {
      const [a, b] = [await createTopic(peer), await createTopic(peer)];
      const ask = (label: string, ...topics: { name: string | null; topicId: string }[]) =>
        peer.ask(label, Metadata, v, { topics, allowAutoTopicCreation: false, includeTopicAuthorizedOperations: true });
      await ask("a known id", { name: null, topicId: a.id });
      await ask("an id twice", { name: null, topicId: a.id }, { name: null, topicId: a.id });
      await ask("an unknown id", { name: null, topicId: UNKNOWN_TOPIC.id }, { name: null, topicId: a.id });
      await ask("an id with another's name", { name: b.name, topicId: a.id });
      await ask("an id beside a name", { name: "", topicId: a.id }, { name: b.name, topicId: ZERO_UUID });
      await ask("neither", { name: null, topicId: ZERO_UUID });
    },
    { from: 10 },
  ),
];
