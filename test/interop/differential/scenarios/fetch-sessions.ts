// Incremental fetch sessions (KIP-227).
import { setTimeout as sleep } from "node:timers/promises";
import { Fetch } from "../../../../src/protocol/messages/fetch.ts";
import type { Peer } from "../peer.ts";
import {
  append,
  batchOf,
  batchOfSize,
  createTopic,
  deleteTopic,
  fetchRequest,
  from,
  TIMEOUT_MS,
  type Topic,
  UNKNOWN_TOPIC,
} from "../requests.ts";
import { scenario } from "../scenario.ts";

type Topics = ReturnType<typeof from>[];

/** Opens a session. `next` sends its next epoch, and `ask` any other. */
async function open(peer: Peer, version: number, topics: Topics, label = "opening") {
  const reply = await peer.ask(label, Fetch, version, fetchRequest(topics, { sessionId: 0, sessionEpoch: 0 }));
  const { sessionId } = reply!;
  let epoch = 1;
  const ask = (label: string, sessionEpoch: number, topics: Topics = [], options = {}, askedVersion = version) =>
    peer.ask(label, Fetch, askedVersion, fetchRequest(topics, { sessionId, sessionEpoch, ...options }));
  return { ask, next: (label: string, topics: Topics = [], options = {}) => ask(label, epoch++, topics, options) };
}

const forget = (topic: Topic, ...partitions: number[]) => ({
  forgottenTopicsData: [{ topic: topic.name, topicId: topic.id, partitions }],
});

const sessions = (title: string, play: (peer: Peer, version: number) => Promise<void>) =>
  scenario(Fetch, `sessions: ${title}`, play, { from: 7 });

export default [
  sessions("only what changed is sent", async (peer, v) => {
    const [a, b] = [await createTopic(peer, { partitions: 3 }), await createTopic(peer)];
    await append(peer, a, batchOf(2));
    const { next } = await open(peer, v, [from(a, {}, { partition: 1 })]);
    await next("records that were not moved past");
    await next("moving past them", [from(a, { fetchOffset: 2 })]);
    await next("idle");
    await append(peer, a, batchOf(1), 1);
    await next("new records");
    await append(peer, a, batchOf(1), 1);
    await next("only the high watermark moved", [from(a, { partition: 1, fetchOffset: 2 })]);
    await next("a partition that has not changed", [from(a, { partition: 1, fetchOffset: 2 })]);
    await next("adding empty partitions", [from(a, { partition: 2 }), from(b)]);
    await next("going back", [from(a, { fetchOffset: 1 })]);
    await next("forgetting", [], forget(a, 0));
    await next("forgetting what it never had", [], forget(UNKNOWN_TOPIC, 0));
    await next("adding and forgetting at once", [from(a)], forget(a, 0));
    await next("adding it back", [from(a, { fetchOffset: 2 })]);
    await next("another isolation level", [], { isolationLevel: 1 });
  }),

  sessions("epochs and ids", async (peer, v) => {
    const topic = await createTopic(peer);
    const first = await open(peer, v, [from(topic)]);
    await first.ask("an epoch ahead", 2);
    await first.ask("the right epoch", 1);
    await first.ask("the same epoch again", 1);
    await first.ask("a negative epoch", -2);
    await first.ask("the right epoch after those", 2);
    await first.ask("replacing it", 0, [from(topic)]);
    await first.ask("the replaced session", 3);

    const second = await open(peer, v, [from(topic)], "opening another");
    await second.ask("closing it", -1, [from(topic)]);
    await second.ask("the closed session", 1);

    for (const sessionId of [0, 12_345]) {
      for (const sessionEpoch of [-1, 0, 1]) {
        const request = fetchRequest([from(topic)], { sessionId, sessionEpoch });
        await peer.ask(`id ${sessionId}, epoch ${sessionEpoch}`, Fetch, v, request);
      }
    }
  }),

  sessions("with no partitions", async (peer, v) => {
    await open(peer, v, [], "opening an empty one");
    const topic = await createTopic(peer);
    const { next } = await open(peer, v, [from(topic)]);
    await next("forgetting the last", [], forget(topic, 0));
    await next("after that", [from(topic)]);
  }),

  sessions("a change between names and ids", async (peer, v) => {
    const { ask } = await open(peer, v, [from(await createTopic(peer))]);
    await ask("the other kind", 1, [], {}, v >= 13 ? 12 : 13);
    await ask("its own kind", 1);
  }),

  sessions("errors are sent every time", async (peer, v) => {
    const topic = await createTopic(peer, { partitions: 2 });
    const { next } = await open(peer, v, [
      from(topic, {}, { partition: 1, fetchOffset: 1 }, { partition: 2 }),
      from(UNKNOWN_TOPIC),
    ]);
    await next("again");
    await next("forgetting the unknown topic", [], forget(UNKNOWN_TOPIC, 0));
    await next("forgetting the unknown partition", [], forget(topic, 2));
    await append(peer, topic, batchOf(1), 1);
    await next("the offset comes into range");
    await next("idle");
    await next("a leader epoch from the future", [from(topic, { currentLeaderEpoch: 5 })]);
    await next("which it remembers");
  }),

  sessions("topics that come and go", async (peer, v) => {
    const [topic, other] = [await createTopic(peer), await createTopic(peer)];
    const { next } = await open(peer, v, [from(topic), from(other)]);
    await deleteTopic(peer, topic);
    await next("deleted");
    await next("still deleted");
    const again = await createTopic(peer, { name: topic.name });
    await append(peer, again, batchOf(1));
    await next("recreated");
    await next("moving to the new id", [from(again)], v >= 13 ? forget(topic, 0) : {});
  }),

  sessions("partitions take turns under a byte limit", async (peer, v) => {
    const topic = await createTopic(peer, { partitions: 3 });
    const { next } = await open(peer, v, [from(topic, {}, { partition: 1 }, { partition: 2 })]);
    for (const partition of [0, 1, 2]) await append(peer, topic, batchOfSize(300), partition);
    for (const turn of [1, 2, 3, 4, 5]) await next(`turn ${turn}`, [], { maxBytes: 300 });
  }),

  sessions("waits", async (peer, v) => {
    const topic = await createTopic(peer, { partitions: 2 });
    const { next } = await open(peer, v, [from(topic, {}, { partition: 1 })]);
    await next("nothing comes", [], { minBytes: 1, maxWaitMs: 50 });
    await Promise.all([
      next("a record comes", [], { minBytes: 1, maxWaitMs: TIMEOUT_MS }),
      sleep(50).then(() => append(peer, topic, batchOf(1), 1)),
    ]);
  }),
];
