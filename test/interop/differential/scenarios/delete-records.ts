import { DeleteRecords } from "../../../../src/protocol/messages/delete-records.ts";
import { Fetch } from "../../../../src/protocol/messages/fetch.ts";
import { ListOffsets } from "../../../../src/protocol/messages/list-offsets.ts";
import { OffsetForLeaderEpoch } from "../../../../src/protocol/messages/offset-for-leader-epoch.ts";
import { Produce } from "../../../../src/protocol/messages/produce.ts";
import type { Peer } from "../peer.ts";
import {
  append,
  batchOf,
  createTopic,
  fetchRequest,
  from,
  newProducer,
  produceRequest,
  T0,
  TIMEOUT_MS,
  type Topic,
  UNKNOWN_TOPIC,
} from "../requests.ts";
import { scenario } from "../scenario.ts";

function before({ name }: Topic, ...offsets: [partitionIndex: number, offset: number][]) {
  return { name, partitions: offsets.map(([partitionIndex, offset]) => ({ partitionIndex, offset })) };
}

function asker(peer: Peer, version: number) {
  return (label: string, ...topics: ReturnType<typeof before>[]) =>
    peer.ask(label, DeleteRecords, version, { topics, timeoutMs: TIMEOUT_MS });
}

/** What readers see around the start offset. */
async function compareStart(peer: Peer, label: string, topic: Topic, startOffset: number): Promise<void> {
  for (const fetchOffset of [startOffset - 1, startOffset]) {
    await peer.ask(
      `${label}: fetch ${fetchOffset}`,
      Fetch,
      Fetch.maxVersion,
      fetchRequest([from(topic, { fetchOffset })]),
    );
  }
  for (const [query, timestamp] of Object.entries({ earliest: -2, latest: -1, "by time": T0 })) {
    const topics = [{ name: topic.name, partitions: [{ partitionIndex: 0, timestamp }] }];
    await peer.ask(`${label}: ${query}`, ListOffsets, 7, { replicaId: -1, topics });
  }
  const topics = [{ topic: topic.name, partitions: [{ partition: 0, leaderEpoch: 0 }] }];
  await peer.ask(`${label}: the epoch`, OffsetForLeaderEpoch, 4, { topics });
}

export default [
  scenario(DeleteRecords, "moving the start", async (peer, v) => {
    const ask = asker(peer, v);
    const topic = await createTopic(peer);
    for (const offset of [0, -1, 1]) await ask(`${offset} of an empty log`, before(topic, [0, offset]));
    const producer = await newProducer(peer);
    const batch = (baseSequence: number) => batchOf(3, { ...producer, baseSequence, afterMs: baseSequence });
    for (const baseSequence of [0, 3, 6]) await append(peer, topic, batch(baseSequence));
    await ask("inside a batch", before(topic, [0, 4]));
    await compareStart(peer, "inside a batch", topic, 4);
    for (const offset of [4, 2, 0, 10, -2]) await ask(`then ${offset}`, before(topic, [0, offset]));
    await ask("all", before(topic, [0, -1]));
    await compareStart(peer, "all", topic, 9);
    await peer.ask("a retry of a deleted batch", Produce, 12, produceRequest(topic, batch(6)));
    await peer.ask("the next batch", Produce, 12, produceRequest(topic, batch(9)));
    await compareStart(peer, "afterwards", topic, 9);
  }),

  scenario(DeleteRecords, "what it asks about", async (peer, v) => {
    const ask = asker(peer, v);
    const topic = await createTopic(peer, { partitions: 2 });
    for (const partition of [0, 1]) await append(peer, topic, batchOf(9), partition);
    await ask("no topics");
    await ask("no partitions", before(topic));
    await ask("unknown partitions", before(topic, [2, 0], [-1, 0], [1, 1]));
    await ask("an unknown topic", before(UNKNOWN_TOPIC, [0, 0]), before(topic, [0, 1]));
    await ask("twice", before(topic, [0, 5], [0, 3]), before(topic, [1, 2]));
    await peer.ask("no time", DeleteRecords, v, { topics: [before(topic, [0, 6])], timeoutMs: 0 });
    for (const policy of ["compact", "compact,delete", ""]) {
      const other = await createTopic(peer, { configs: { "cleanup.policy": policy } });
      await append(peer, other, batchOf(3));
      await ask(`the policy "${policy}"`, before(other, [0, 1]));
    }
  }),
];
