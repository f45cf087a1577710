import { OffsetForLeaderEpoch } from "../../../../src/protocol/messages/offset-for-leader-epoch.ts";
import { HISTORY, historyTopic } from "../history.ts";
import { append, batchOf, createTopic, type Topic, UNKNOWN_TOPIC } from "../requests.ts";
import { scenario } from "../scenario.ts";

function query(topic: Topic, leaderEpoch: number, partitions = [0], currentLeaderEpoch = -1) {
  return {
    topic: topic.name,
    partitions: partitions.map((partition) => ({ partition, leaderEpoch, currentLeaderEpoch })),
  };
}

export default [
  scenario(OffsetForLeaderEpoch, "across a restart", async (peer, v) => {
    const topic = await historyTopic(peer);
    for (const epoch of [-2, -1, 0, 1, 2, 3]) {
      const topics = [query(topic, epoch, HISTORY.partitions)];
      await peer.ask(`the end of epoch ${epoch}`, OffsetForLeaderEpoch, v, { replicaId: -1, topics });
      await peer.ask(`current epoch ${epoch}`, OffsetForLeaderEpoch, v, { topics: [query(topic, 0, [0], epoch)] });
    }
  }),

  scenario(OffsetForLeaderEpoch, "what it asks about", async (peer, v) => {
    const topic = await createTopic(peer, { partitions: 2 });
    await append(peer, topic, batchOf(3));
    const ask = (label: string, ...topics: ReturnType<typeof query>[]) =>
      peer.ask(label, OffsetForLeaderEpoch, v, { replicaId: 7, topics });
    await ask("a new topic", query(topic, 0, [1, 0]));
    await ask("no topics");
    await ask("no partitions", query(topic, 0, []));
    await ask("unknown partitions", query(topic, 0, [2, -1]));
    await ask("an unknown topic", query(UNKNOWN_TOPIC, 0), query(topic, 0));
    await ask("twice", query(topic, 0, [0, 0]), query(topic, 1));
  }),
];
