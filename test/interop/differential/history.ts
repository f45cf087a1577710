// A topic that both brokers hold from before a restart. Scenarios read it and leave it as it is.
//
//   partition 0: offsets 0-2 in leader epoch 0, and 3-4 in epoch 2
//   partition 1: offsets 0-2 in epoch 0, from an idempotent producer
//   partition 2: empty
//   partition 3: offsets 0-1 in epoch 2
import { Metadata } from "../../../src/protocol/messages/metadata.ts";
import type { Peer } from "./peer.ts";
import { append, batchOf, createTopic, newProducer, type Topic } from "./requests.ts";

export const HISTORY = { name: "history", epoch: 2, partitions: [0, 1, 2, 3] };

export async function writeBeforeRestart(peer: Peer): Promise<void> {
  const topic = await createTopic(peer, { name: HISTORY.name, partitions: HISTORY.partitions.length });
  await append(peer, topic, batchOf(3));
  await append(peer, topic, batchOf(3, { ...(await newProducer(peer)), baseSequence: 0 }), 1);
}

export async function writeAfterRestart(peer: Peer): Promise<void> {
  await peer.settle();
  const topic = await historyTopic(peer);
  await append(peer, topic, batchOf(2, { afterMs: 100 }));
  await append(peer, topic, batchOf(2), 3);
  // From here on Kafka has producer ids in hand.
  await newProducer(peer);
}

export async function historyTopic(peer: Peer): Promise<Topic> {
  const { topics } = await peer.call(Metadata, { topics: [{ name: HISTORY.name }] });
  return { name: HISTORY.name, id: topics[0]!.topicId };
}
