import { describe, expect, onTestFinished, test } from "vitest";
import { Errors } from "../../src/protocol/errors.ts";
import { DescribeCluster } from "../../src/protocol/messages/describe-cluster.ts";
import { DescribeTopicPartitions } from "../../src/protocol/messages/describe-topic-partitions.ts";
import { Metadata } from "../../src/protocol/messages/metadata.ts";
import { OPERATIONS_OMITTED } from "../../src/protocol/operations.ts";
import { idOf, newTopic } from "../metadata/fixtures.ts";
import { splitAddress, WireClient } from "../support/wire-client.ts";
import { connectToNewBroker, named, versionsOf } from "./topic-requests.ts";

// What Kafka answers with no authorizer.
const TOPIC_OPERATIONS = 3576;
const CLUSTER_OPERATIONS = 8096;

describe("Metadata", () => {
  test("every version names the broker and the leaders", async () => {
    const { client, create, bootstrap } = await connectToNewBroker({ config: { "node.id": 7 } });
    await create(newTopic("t", 2));
    for (const version of versionsOf(Metadata)) {
      expect(await client.call(Metadata, version, { topics: version === 0 ? [] : null })).toMatchObject({
        brokers: [{ nodeId: 7, ...splitAddress(bootstrap) }],
        controllerId: version === 0 ? -1 : 7,
        topics: [
          {
            error: Errors.NONE,
            name: "t",
            partitions: [0, 1].map((partitionIndex) => ({ partitionIndex, leaderId: 7, isrNodes: [7] })),
            topicAuthorizedOperations: OPERATIONS_OMITTED,
          },
        ],
      });
    }
    expect((await client.call(Metadata, 1, { topics: [] })).topics).toEqual([]);
  });

  test("gives the advertised address and the rack", async () => {
    const config = { "advertised.listeners": "PLAINTEXT://localhost:1234", "broker.rack": "north" };
    const { client } = await connectToNewBroker({ config });
    const { brokers } = await client.call(Metadata, 13, { topics: [] });
    expect(brokers).toMatchObject([{ host: "localhost", port: 1234, rack: "north" }]);
  });

  test("answers once for each name, and tells missing from invalid", async () => {
    const { client, create } = await connectToNewBroker();
    await create(newTopic("t"));
    const response = await client.call(Metadata, 10, {
      topics: named("t", "missing", "t", "../up"),
      allowAutoTopicCreation: false,
      includeTopicAuthorizedOperations: true,
      includeClusterAuthorizedOperations: true,
    });
    expect(response).toMatchObject({
      clusterAuthorizedOperations: CLUSTER_OPERATIONS,
      topics: [
        { name: "t", error: Errors.NONE, topicAuthorizedOperations: TOPIC_OPERATIONS },
        { name: "missing", error: Errors.UNKNOWN_TOPIC_OR_PARTITION },
        { name: "../up", error: Errors.INVALID_TOPIC_EXCEPTION },
      ],
    });
  });

  test("finds topics by id from version 12 on", async () => {
    const { client, create } = await connectToNewBroker();
    const { topicId } = (await create(newTopic("t")))[0]!;
    const topics = [topicId, idOf("missing")].map((topicId) => ({ name: null, topicId }));
    expect((await client.call(Metadata, 12, { topics })).topics).toMatchObject([
      { error: Errors.NONE, name: "t", topicId },
      { error: Errors.UNKNOWN_TOPIC_ID, name: null, topicId: idOf("missing") },
    ]);
    expect((await client.call(Metadata, 11, { topics })).topics).toMatchObject([
      { error: Errors.INVALID_REQUEST },
      { error: Errors.INVALID_REQUEST },
    ]);
  });

  test("clients that race to create a topic on first use all get its leaders", async () => {
    const { bootstrap, counts } = await connectToNewBroker({ config: { "num.partitions": 3 } });
    const replies = await Promise.all(
      Array.from({ length: 8 }, async () => {
        const client = await WireClient.connect(bootstrap);
        onTestFinished(() => client.close());
        return (await client.call(Metadata, 13, { topics: named("new", "not valid", "__consumer_offsets") })).topics;
      }),
    );
    for (const topics of replies) {
      expect(topics).toMatchObject([
        { error: Errors.NONE, topicId: replies[0]![0]!.topicId, partitions: { length: 3 } },
        { error: Errors.INVALID_TOPIC_EXCEPTION },
        { error: Errors.UNKNOWN_TOPIC_OR_PARTITION, isInternal: true },
      ]);
    }
    expect(await counts()).toEqual({ new: 3 });
  });

  test.each([
    { "auto.create.topics.enable": false },
    { "default.replication.factor": 2 },
    { "num.partitions": 3, "max.partitions": 2 },
  ])("creates nothing on first use under %j", async (config) => {
    const { client, counts } = await connectToNewBroker({ config });
    const { topics } = await client.call(Metadata, 1, { topics: named("t") });
    expect(topics).toMatchObject([{ error: Errors.UNKNOWN_TOPIC_OR_PARTITION }]);
    expect(await counts()).toEqual({});
  });
});

test("DescribeCluster agrees with Metadata, and describes only brokers", async () => {
  const { client } = await connectToNewBroker();
  const { clusterId, controllerId, brokers } = await client.call(Metadata, 13, { topics: [] });
  const { nodeId, host, port } = brokers[0]!;
  const request = { includeClusterAuthorizedOperations: true };
  for (const version of versionsOf(DescribeCluster)) {
    expect(await client.call(DescribeCluster, version, request)).toMatchObject({
      error: Errors.NONE,
      clusterId,
      controllerId,
      brokers: [{ brokerId: nodeId, host, port, isFenced: false }],
      clusterAuthorizedOperations: CLUSTER_OPERATIONS,
    });
  }
  const errorFor = async (endpointType: number) =>
    (await client.call(DescribeCluster, 2, { ...request, endpointType })).error;
  expect(await errorFor(2)).toBe(Errors.MISMATCHED_ENDPOINT_TYPE);
  expect(await errorFor(0)).toBe(Errors.UNSUPPORTED_ENDPOINT_TYPE);
});

describe("DescribeTopicPartitions", () => {
  test("pages of any size cover every partition once, in order", async () => {
    const { client, create } = await connectToNewBroker({ config: { "max.request.partition.size.limit": 4 } });
    await create(newTopic("c", 1), newTopic("a", 3), newTopic("b", 2));
    for (const responsePartitionLimit of [0, 1, 2, 3, 4, 2000]) {
      const pages: string[][] = [];
      let cursor: { topicName: string; partitionIndex: number } | null = null;
      do {
        const page = await client.call(DescribeTopicPartitions, 0, { topics: [], responsePartitionLimit, cursor });
        pages.push(page.topics.flatMap(({ name, partitions }) => partitions.map((p) => `${name}${p.partitionIndex}`)));
        cursor = page.nextCursor;
      } while (cursor !== null && pages.length < 10);
      expect(pages.flat()).toEqual(["a0", "a1", "a2", "b0", "b1", "c0"]);
      expect(pages[0]).toHaveLength(Math.max(1, Math.min(4, responsePartitionLimit)));
    }
  });

  test("reports missing topics without creating them, and refuses a stray cursor", async () => {
    const { client, create, counts } = await connectToNewBroker();
    await create(newTopic("t"));
    const errors = async (cursor: { topicName: string; partitionIndex: number } | null) => {
      const { topics } = await client.call(DescribeTopicPartitions, 0, { topics: named("t", "missing"), cursor });
      return topics.map(({ error }) => error);
    };
    expect(await errors(null)).toEqual([Errors.UNKNOWN_TOPIC_OR_PARTITION, Errors.NONE]);
    expect(await errors({ topicName: "other", partitionIndex: 0 })).toEqual(Array(2).fill(Errors.INVALID_REQUEST));
    expect(await errors({ topicName: "t", partitionIndex: -1 })).toEqual(Array(2).fill(Errors.INVALID_REQUEST));
    expect(await counts()).toEqual({ t: 1 });
  });
});
