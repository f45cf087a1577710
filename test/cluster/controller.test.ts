import { expect, test } from "vitest";
import { AlterPartitionReassignments } from "../../src/protocol/messages/alter-partition-reassignments.ts";
import { CreatePartitions } from "../../src/protocol/messages/create-partitions.ts";
import { CreateTopics } from "../../src/protocol/messages/create-topics.ts";
import { DescribeCluster } from "../../src/protocol/messages/describe-cluster.ts";
import { DescribeConfigs } from "../../src/protocol/messages/describe-configs.ts";
import { DescribeTopicPartitions } from "../../src/protocol/messages/describe-topic-partitions.ts";
import { ElectionType, ElectLeaders } from "../../src/protocol/messages/elect-leaders.ts";
import { ListPartitionReassignments } from "../../src/protocol/messages/list-partition-reassignments.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { UnregisterBroker } from "../../src/protocol/messages/unregister-broker.ts";
import { Errors } from "../../src/protocol/errors.ts";
import { newTopic } from "../metadata/fixtures.ts";
import { eventually, Rig } from "./rig.ts";

function reassign(rig: Rig, replicas: number[] | null) {
  return rig
    .at(1)
    .call(AlterPartitionReassignments, 1, { topics: [{ name: "t", partitions: [{ partitionIndex: 0, replicas }] }] });
}

async function moving(rig: Rig, nodeId: number) {
  return (await rig.at(nodeId).call(ListPartitionReassignments, 0, {})).topics.flatMap(({ partitions }) => partitions);
}

test.each([
  [3, 3, "2"],
  [2, 2, "1"],
])(
  "among %i brokers a topic gets %i replicas and a minimum ISR of %s, and serves at once",
  async (brokers, replicationFactor, value) => {
    const rig = await Rig.start({}, brokers);
    const topics = [newTopic("t", 1, { replicationFactor: -1 })];
    const created = await rig.at(2).call(CreateTopics, 7, { topics, validateOnly: false });
    expect(created.topics[0]).toMatchObject({ replicationFactor });
    expect(created.topics[0]!.configs).toContainEqual(expect.objectContaining({ name: "min.insync.replicas", value }));
    expect(await rig.stateOf("t", 1)).toMatchObject({ error: 0, leaderId: 1 });
    await rig.write(1, "t", ["a"]);

    const growth = [{ name: "t", count: 2, assignments: null }];
    await rig.at(1).call(CreatePartitions, 3, { topics: growth, timeoutMs: 30_000, validateOnly: false });
    const seen = await rig.at(2).call(Metadata, 12, { topics: [{ name: "t" }] });
    expect(seen.topics[0]!.partitions.map(({ leaderId }) => leaderId)).toEqual([1, 2]);
    const resources = [{ resourceType: 2, resourceName: "t", configurationKeys: ["min.insync.replicas"] }];
    const { results } = await rig.at(2).call(DescribeConfigs, 4, { resources });
    expect(results[0]!.configs).toMatchObject([{ value }]);
  },
);

test("clients see a dead broker as offline and fenced, and an unclean election ends the wait for it", async () => {
  const rig = await Rig.start();
  await rig.createTopic("t", [1, 2]);
  await rig.write(1, "t", ["kept"]);
  await rig.cluster.kill(2);
  await rig.untilIsr("t", [1]);
  const oldest = await rig.at(1).call(Metadata, 0, { topics: [{ name: "t" }] });
  expect(oldest.topics[0]!.partitions).toMatchObject([{ error: Errors.REPLICA_NOT_AVAILABLE, replicaNodes: [1] }]);
  await rig.write(1, "t", ["lost"]);
  await rig.cluster.kill(1);
  await rig.cluster.restart(2);

  const leaderless = { leaderId: -1, isrNodes: [], offlineReplicas: [1] };
  await eventually(async () =>
    expect(await rig.stateOf("t", 2)).toMatchObject({ ...leaderless, error: Errors.LEADER_NOT_AVAILABLE }),
  );
  const { topics } = await rig.at(2).call(DescribeTopicPartitions, 0, { topics: [] });
  expect(topics[0]!.partitions).toMatchObject([
    { ...leaderless, error: 0, eligibleLeaderReplicas: [1], lastKnownElr: [1] },
  ]);
  const { brokers, controllerId } = await rig.at(2).call(Metadata, 12, { topics: [] });
  expect([brokers.map(({ nodeId }) => nodeId).sort((a, b) => a - b), controllerId]).toEqual([[2, 3], 3]);
  const all = await rig
    .at(2)
    .call(DescribeCluster, 2, { includeClusterAuthorizedOperations: false, includeFencedBrokers: true });
  expect(all.brokers.filter(({ isFenced }) => isFenced)).toMatchObject([{ brokerId: 1 }]);

  await rig.at(2).call(ElectLeaders, 2, { electionType: ElectionType.UNCLEAN, topicPartitions: null });
  await eventually(async () => expect((await rig.fetch(2, "t")).values).toEqual(["kept"]));
});

test("a reassignment takes the records along, waits for a broker that is down, and frees a broker for removal", async () => {
  const rig = await Rig.start();
  await rig.createTopic("t", [1]);
  await rig.write(1, "t", ["a", "b"]);
  await rig.cluster.kill(3);
  await reassign(rig, [3, 2]);
  await rig.untilIsr("t", [1, 2]);
  expect(await moving(rig, 2)).toMatchObject([{ replicas: [3, 2, 1], addingReplicas: [3, 2], removingReplicas: [1] }]);
  expect(await rig.at(2).call(UnregisterBroker, 0, { brokerId: 1 })).toMatchObject({ error: Errors.INVALID_REQUEST });

  await rig.cluster.restart(3);
  await eventually(async () => expect(await moving(rig, 3)).toEqual([]));
  await eventually(async () => expect((await rig.fetch(3, "t")).values).toEqual(["a", "b"]));
  await rig.cluster.kill(1);
  expect(await rig.at(2).call(UnregisterBroker, 0, { brokerId: 1 })).toMatchObject({ error: 0 });
  expect((await rig.at(2).call(Metadata, 12, { topics: [] })).brokers).toHaveLength(2);
  await rig.write(3, "t", ["c"]);
});
