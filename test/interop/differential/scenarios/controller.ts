import { AlterPartitionReassignments } from "../../../../src/protocol/messages/alter-partition-reassignments.ts";
import { ElectionType, ElectLeaders } from "../../../../src/protocol/messages/elect-leaders.ts";
import { ListPartitionReassignments } from "../../../../src/protocol/messages/list-partition-reassignments.ts";
import { Metadata } from "../../../../src/protocol/messages/metadata.ts";
import { UnregisterBroker } from "../../../../src/protocol/messages/unregister-broker.ts";
import { createTopic, UNKNOWN_TOPIC } from "../requests.ts";
import { scenario } from "../scenario.ts";

export default [
  scenario(ElectLeaders, "with one broker", async (peer, v) => {
    const { name } = await createTopic(peer, { partitions: 2 });
    for (const electionType of v === 0 ? [ElectionType.PREFERRED] : Object.values(ElectionType)) {
      const ask = (label: string, ...topicPartitions: { topic: string; partitions: number[] }[]) =>
        peer.ask(`type ${electionType}, ${label}`, ElectLeaders, v, { electionType, topicPartitions });
      await ask("no topics");
      await ask("no partitions", { topic: name, partitions: [] });
      await ask("not needed", { topic: name, partitions: [1, 0] });
      await ask("a partition twice", { topic: name, partitions: [0, 0] });
      await ask("unknown partitions", { topic: name, partitions: [2, -1] });
      await ask("an unknown topic", { topic: UNKNOWN_TOPIC.name, partitions: [0] });
      await peer.ask(`type ${electionType}, all`, ElectLeaders, v, { electionType, topicPartitions: null }, (reply) =>
        reply.replicaElectionResults.filter(({ topic }) => topic === name),
      );
    }
    const topicPartitions = [{ topic: name, partitions: [0] }];
    if (v > 0) await peer.ask("an unknown type", ElectLeaders, v, { electionType: 2, topicPartitions });
  }),

  scenario(AlterPartitionReassignments, "with one broker", async (peer, v) => {
    const topic = await createTopic(peer);
    const ask = (label: string, replicas: number[] | null, { name = topic.name, partitionIndex = 0, ...more } = {}) =>
      peer.ask(label, AlterPartitionReassignments, v, {
        topics: [{ name, partitions: [{ partitionIndex, replicas }] }],
        ...more,
      });
    await peer.ask("no topics", AlterPartitionReassignments, v, { topics: [] });
    await peer.ask("no partitions", AlterPartitionReassignments, v, { topics: [{ name: topic.name, partitions: [] }] });
    await ask("to where it is", [1]);
    await ask("nothing to cancel", null);
    await ask("no replicas", []);
    await ask("an unknown broker", [2]);
    await ask("a negative broker", [-1]);
    await ask("a broker twice", [1, 1]);
    await ask("an unknown partition", [1], { partitionIndex: 1 });
    await ask("an unknown topic", [1], { name: UNKNOWN_TOPIC.name });
    await ask("cancelling an unknown topic", null, { name: UNKNOWN_TOPIC.name });
    const fixed: object = { allowReplicationFactorChange: false };
    if (v > 0) await ask("a fixed factor, kept", [1], fixed);
    if (v > 0) await ask("a fixed factor, with an unknown broker", [1, 2], fixed);
    await peer.settle();
    await peer.ask("the topic", Metadata, 12, { topics: [topic] });
  }),

  scenario(ListPartitionReassignments, "with none under way", async (peer, v) => {
    const { name } = await createTopic(peer);
    await peer.ask("all", ListPartitionReassignments, v, { topics: null });
    await peer.ask("none", ListPartitionReassignments, v, { topics: [] });
    await peer.ask("known and unknown", ListPartitionReassignments, v, {
      topics: [name, UNKNOWN_TOPIC.name].map((each) => ({ name: each, partitionIndexes: [0, 1, -1] })),
    });
  }),

  scenario(UnregisterBroker, "brokers that are not there", async (peer, v) => {
    for (const brokerId of [2, -1]) await peer.ask(`broker ${brokerId}`, UnregisterBroker, v, { brokerId });
  }),
];
